package experiment_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
)

func TestAdaptiveRunsTheFrontierOnTheTail(t *testing.T) {
	fails := []string{"t1 cheap", "t2 cheap", "t2 mid"}
	stop := func(job experiment.Job) schema.Stop {
		if slices.Contains(fails, job.Task.Name+" "+job.Model.Model.Name) {
			return schema.StopSubmissionCap
		}
		return schema.StopPassed
	}
	for setting, want := range map[string]string{"": "t1 t2", `tail = "all-failed"`: "t2", `tail = "disputed"`: "t1", "full = 1": "t0 t1 t2"} {
		l, settings := newLab(t, 3), "[collect]\nmode = \"adaptive\"\n"+setting+model("dear")+model("cheap", "replicates = 2")+model("mid")
		got := l.run(settings, &puppet{stop: stop})
		var tail []string
		for _, cell := range l.scored() {
			if task, ok := strings.CutSuffix(cell, " dear 0"); ok {
				tail = append(tail, task)
			}
		}
		if strings.Join(tail, " ") != want || !got.Finished() || l.countOf("cheap") != 6 || l.countOf("mid") != 3 {
			t.Errorf("with %q the rows are %q: %+v", setting, l.scored(), got)
		}
		if again := l.run(settings, &puppet{}); again.Attempts != 0 {
			t.Errorf("with %q a second run made %d attempts", setting, again.Attempts)
		}
	}
}

func TestEachModelHasItsOwnReplicates(t *testing.T) {
	l := newLab(t, 2)
	l.run("replicates = 3"+model("cheap")+model("dear", "replicates = 1"), &puppet{})
	if l.countOf("cheap") != 6 || l.countOf("dear") != 2 {
		t.Errorf("the rows are %q", l.scored())
	}
	for settings, want := range map[string]string{
		"[collect]\nmode = \"ladder\"" + model("cheap", "replicates = 2"): "repeat all models together",
		model("cheap", "replicates = 0"):                                  "from 1 to",
		"[collect]\nmode = \"adaptive\"" + model("cheap"):                 "beside the frontier",
	} {
		_, err := loadPlan(l.experiment(settings))
		wantError(t, err, want)
	}
}
