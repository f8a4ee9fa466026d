package experiment_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
)

func TestFrozenPolicySetsEachTasksTerms(t *testing.T) {
	l := newLab(t, 3)
	plain := l.plan(model("cheap"))
	freeze := func(name string) *calibrate.Frozen {
		frozen := &calibrate.Frozen{
			Name: name, Sheet: plain.Sheet.Digest(), Anchors: []string{"dear"},
			Categories: []string{"code"}, Bands: []string{"low"}, TasksPerCell: 2, Reliability: 0.9,
		}
		for i, budget := range []float64{0.25, 0.75} {
			record, amount := plain.Tasks[i].Record(), schema.Some(usd(budget))
			record.Pressure = "low"
			frozen.Tasks = append(frozen.Tasks, calibrate.FrozenTask{
				Task: record, Limits: schema.Limits{Submissions: 2, Steps: 30, USD: amount},
				Calibration: schema.Calibration{Budget: amount, Weight: schema.Some(0.5)},
			})
		}
		data, err := json.Marshal(frozen)
		l.must(err)
		l.write("frozen.json", string(data))
		return frozen
	}
	frozen, settings := freeze("first"), `policy = "frozen.json"`+model("cheap")
	if got := l.run(settings, &puppet{}); got.Done != 2 || !strings.Contains(string(l.read("run.log")), "not in the frozen policy") {
		t.Fatalf("got %+v", got)
	}
	for _, r := range l.ledger().Rows {
		want := schema.Some(usd(map[string]float64{"t0": 0.25, "t1": 0.75}[r.Task.Name]))
		if r.Limits.USD != want || r.Calibration.Budget != want || r.Task.Pressure != "low" || !strings.Contains(r.Calibration.Policy, frozen.ID().Short()) {
			t.Errorf("got %+v", r)
		}
	}
	if got := l.run(settings, &puppet{}); got.Attempts != 0 {
		t.Errorf("a resume made %d attempts", got.Attempts)
	}

	freeze("second")
	_, err := l.try(t.Context(), settings, experiment.Options{Attempter: &puppet{}})
	wantError(t, err, "calibration.policy")
	l.write("tasks/t0/instruction.md", "Something else.")
	l.write("prices.json", strings.Replace(testSheet, "10000", "5", 1))
	_, err = loadPlan(l.experiment(settings))
	wantError(t, err, `task "t0" has changed`, "frozen under sheet")
}
