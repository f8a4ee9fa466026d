package experiment_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

func (l *lab) read(name string) []byte {
	data, err := os.ReadFile(filepath.Join(l.out, name))
	l.must(err)
	return data
}

func (l *lab) score() *metrics.Result {
	l.Helper()
	result, err := metrics.Score(l.ledger().Rows, schema.RepairLoop(), metrics.Options{Resamples: 100})
	l.must(err)
	return result
}

func TestFirstManifestFormatOpens(t *testing.T) {
	l := newLab(t, 1)
	data, err := os.ReadFile("testdata/run-v1.json")
	l.must(err)
	l.write("out/run.json", string(data))
	l.run(model("cheap"), &puppet{})
	if got := l.ledger().Rows[0].Provenance.Run; got != "first" || !bytes.Contains(l.read("run.json"), []byte(`"later":[1]`)) {
		t.Errorf("run %q, manifest %s", got, l.read("run.json"))
	}
}

func TestChangedPortKeyOrWorkersRerunsNothing(t *testing.T) {
	l := newLab(t, 2)
	l.run("workers = 2"+model("cheap", `base_url = "http://127.0.0.1:8001/v1"`, `api_key_env = "A"`), &puppet{})
	moved := filepath.Join(t.TempDir(), "moved")
	l.must(os.Rename(l.dir, moved))
	l.dir, l.out = moved, filepath.Join(moved, "out")
	got := l.run("workers = 9"+model("cheap", `base_url = "http://localhost:8002/v1"`, `api_key_env = "B"`, "concurrency = 1"), &puppet{})
	if got.Attempts != 0 || got.Done != 2 || got.Spent != usd(0.02) {
		t.Errorf("got %+v", got)
	}
}

func TestChangeIsRefusedByFieldAndNothingIsDeleted(t *testing.T) {
	const limits = "[limits]\nsteps = 5\nusd = 1\n"
	cheap := model("cheap")
	for want, change := range map[string]struct{ settings, file, text string }{
		`model.effort was unset and is "high"`: {settings: limits + model("cheap", `effort = "high"`)},
		`model.name was "cheap" and is "dear"`: {settings: limits + model("dear")},
		"model.sampling.temperature":           {settings: limits + model("cheap", "sampling = { temperature = 0.2 }")},
		"model.gateway":                        {settings: limits + model("cheap", `base_url = "https://models.example.com/v1"`)},
		"agent.prompt":                         {settings: limits + "[agent]\nsystem = \"Hurry.\"" + cheap},
		"limits.steps was 5 and is 4":          {settings: "[limits]\nsteps = 4\nusd = 1" + cheap},
		"limits.usd was 1 and is 2":            {settings: "[limits]\nsteps = 5\nusd = 2" + cheap},
		"sandbox.network":                      {settings: limits + "[sandbox]\nnetwork = true" + cheap},
		`task "t0" has other instruction`:      {limits + cheap, "tasks/t0/instruction.md", "Do something else."},
		`task "t0" has other tests`:            {limits + cheap, "tasks/t0/tests/test.sh", "exit 1"},
		"cost $0.01 and would now cost $0.03":  {limits + cheap, "prices.json", strings.Replace(testSheet, "10000", "30000", 1)},
	} {
		l, p := newLab(t, 1), &puppet{}
		l.run(limits+cheap, p)
		before := l.read(ledger.FileName)
		if change.file != "" {
			l.write(change.file, change.text)
		}
		_, previewed := l.plan(change.settings).Preview(l.out)
		_, err := l.try(t.Context(), change.settings, experiment.Options{Attempter: p})
		wantError(t, err, want)
		wantError(t, previewed, want)
		if !errors.Is(err, experiment.ErrChanged) || len(p.jobs) != 1 || !bytes.Equal(before, l.read(ledger.FileName)) {
			t.Errorf("%s: the refusal came too late", want)
		}
	}
}

func TestRaisedWallReplicatesAndModelsContinue(t *testing.T) {
	l := newLab(t, 4)
	// A call reserves 5 cents and costs 1, so the fourth does not fit in 7.
	got := l.run("workers = 1\nmax_usd = 0.07"+model("cheap"), &puppet{})
	if got.Done != 3 || got.Spent != usd(0.03) || !errors.Is(got.Stopped, spend.ErrWall) {
		t.Fatalf("got %+v", got)
	}
	if got = l.run("workers = 1\nmax_usd = 0.07"+model("cheap"), &puppet{}); got.Done != 3 || got.Spent != usd(0.03) {
		t.Fatalf("a restart moved the wall: %+v", got)
	}
	l.write("prices.json", strings.Replace(testSheet, `"free"`, `"new"`, 1))
	got = l.run("max_usd = 1\nreplicates = 2"+model("cheap")+model("new"), &puppet{})
	if !got.Finished() || got.Attempts != 13 || got.Spent != usd(0.08) || got.Stopped != nil {
		t.Errorf("got %+v", got)
	}
	result := l.score()
	if p, _ := result.Policy("cheap"); p.Attempts != 8 || p.Successes != 8 || strings.Contains(strings.Join(result.Warnings, ""), "sheets") {
		t.Errorf("got %+v, with warnings %q", p, result.Warnings)
	}
}

func TestRaisedStepCapRerunsWholeCells(t *testing.T) {
	l := newLab(t, 2)
	p := &puppet{stop: func(j experiment.Job) schema.Stop {
		if j.Task.Name == "t0" && j.Model.Model.Name == "cheap" && j.Replicate == 1 && j.Limits.Steps < 9 {
			return schema.StopStepCap
		}
		return schema.StopPassed
	}}
	models := model("cheap") + model("dear")
	l.run("replicates = 3\n[limits]\nsteps = 5"+models, p)
	before := l.scored()
	p.jobs = nil
	got := l.run("replicates = 3\n[limits]\nsteps = 9"+models, p)
	for _, j := range p.jobs {
		if j.Task.Name != "t0" || j.Model.Model.Name != "cheap" {
			t.Errorf("%s was run again on %s", j.Model.Model.Name, j.Task.Name)
		}
	}
	if diff := cmp.Diff(before, l.scored()); diff != "" || got.Attempts != 3 || got.Spent != usd(0.33) {
		t.Errorf("got %+v\n%s", got, diff)
	}
	for _, r := range l.ledger().Rows {
		if (r.Void == "") != (r.Limits.Steps == 9) {
			t.Errorf("a row has the cap %d and is void for %q", r.Limits.Steps, r.Void)
		}
	}
	if p, _ := l.score().Policy("cheap"); p.Attempts != 6 || p.Successes != 6 {
		t.Errorf("got %+v", p)
	}
	if got := l.run("replicates = 3\n[limits]\nsteps = 9"+models, p); got.Attempts != 0 {
		t.Errorf("a third run made %d attempts", got.Attempts)
	}
}

func TestSettingsMayChangeWhileOnlyFaultsAreOnRecord(t *testing.T) {
	l := newLab(t, 1)
	l.run(model("cheap"), always(schema.StopModelMismatch))
	l.write("tasks/t0/instruction.md", "Make the file.")
	if got := l.run("[limits]\nsteps = 7"+model("cheap", `resolved = "cheap-0501"`), &puppet{}); !got.Finished() {
		t.Fatalf("got %+v", got)
	}
	if p := l.score().Policies[0]; p.Successes != 1 {
		t.Errorf("got %+v", l.score())
	}
}

func TestFolderHasOneWriter(t *testing.T) {
	l, opts := newLab(t, 1), experiment.Options{Attempter: &puppet{}}
	run, err := experiment.Open(t.Context(), l.plan(model("cheap")), l.out, opts)
	l.must(err)
	defer run.Close()
	if _, err := l.try(t.Context(), model("cheap"), opts); !errors.Is(err, ledger.ErrLocked) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherFoldersSheetIsNotOverwritten(t *testing.T) {
	l := newLab(t, 1)
	l.write("out/"+experiment.SheetFile, "mine")
	_, err := l.try(t.Context(), model("cheap"), experiment.Options{Attempter: &puppet{}})
	if wantError(t, err, "not a run's folder"); string(l.read(experiment.SheetFile)) != "mine" {
		t.Error("the file was overwritten")
	}
}

func TestDeletingEitherRecordFreesNoMoney(t *testing.T) {
	for _, name := range []string{"spend.jsonl", ledger.FileName} {
		l := newLab(t, 3)
		l.run(model("cheap"), &puppet{})
		l.must(os.Remove(filepath.Join(l.out, name)))
		if got := l.run("replicates = 2\nmax_usd = 0.07"+model("cheap"), &puppet{}); got.Spent != usd(0.03) || got.Finished() {
			t.Errorf("without %s: %+v", name, got)
		}
	}
}

// labelRecorder is a back end that notes its labels, and starts nothing.
type labelRecorder struct{ swept, started string }

func (r *labelRecorder) Start(_ context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	r.started = spec.Run
	return nil, errors.New("no room")
}

func (r *labelRecorder) Sweep(_ context.Context, run string) error {
	r.swept = run
	return nil
}

func TestStartSweepsOnlyItsOwnSandboxes(t *testing.T) {
	l := newLab(t, 1)
	start := func() (r labelRecorder) {
		_, err := l.try(t.Context(), "preflight = false\nmodels = [{ provider = \"scripted\", model = \"cheap\" }]", experiment.Options{
			Backends: experiment.Backends{Sandboxes: func(context.Context, string) (sandbox.Provider, error) { return &r, nil }},
		})
		l.must(err)
		return r
	}
	first, second := start(), start()
	if r := l.ledger().Rows[0]; r.Stop != schema.StopSandboxFault || r.Detail == "" {
		t.Errorf("got %+v", r)
	}
	l.must(os.CopyFS(l.out+"-copy", os.DirFS(l.out)))
	l.out += "-copy"
	if copied := start(); first.started == "" || second.swept != first.started || copied.swept == first.started {
		t.Errorf("first %+v, resumed %+v, copied %+v", first, second, copied)
	}
}

func TestRaisedStepCapRetiresNothingThatWouldNotRunAgain(t *testing.T) {
	const low, high = "\n[limits]\nsteps = 5", "\n[limits]\nsteps = 9"
	both := model("cheap") + model("dear")
	for name, settings := range map[string][2]string{
		"a removed model":  {low + both, high + model("cheap")},
		"grid to ladder":   {low + both, ladder + high + both},
		"grid to live":     {low + both, cascade + high + both},
		"live to grid":     {cascade + low + both, high + both},
		"another strategy": {cascade + low + both, strings.Replace(cascade, "price-cascade", "always-cheap", 1) + high + both},
	} {
		l := newLab(t, 1)
		l.run(settings[0], always(schema.StopStepCap))
		before := l.read(ledger.FileName)
		_, previewed := l.plan(settings[1]).Preview(l.out)
		_, err := l.try(t.Context(), settings[1], experiment.Options{Attempter: &puppet{}})
		wantError(t, previewed, "limits.steps was 5 and is 9")
		if !errors.Is(err, experiment.ErrChanged) || !bytes.Equal(before, l.read(ledger.FileName)) {
			t.Errorf("%s: got %v, and the cells %q", name, err, l.scored())
		}
	}
	for _, mode := range []string{ladder, cascade} {
		l := newLab(t, 1)
		l.run(mode+low+both, always(schema.StopStepCap))
		if got := l.run(mode+high+both, &puppet{}); !got.Finished() || !slices.Equal(l.scored(), []string{"t0 cheap 0"}) {
			t.Errorf("%s: got %+v, and the cells %q", mode, got, l.scored())
		}
	}
}

func TestChangedImageIsReported(t *testing.T) {
	l := newLab(t, 1)
	for i, image := range []string{"old", "old", "new"} {
		l.run(fmt.Sprint("replicates = ", i+1, model("cheap")), attempterFunc(func(ctx context.Context, j experiment.Job, m spend.Meter) (experiment.Result, error) {
			result, err := (&puppet{}).Attempt(ctx, j, m)
			result.Row.Task.Image = schema.Digest([]byte(image))
			return result, err
		}))
		if warned := bytes.Contains(l.read("run.log"), []byte("another image")); warned != (image == "new") {
			t.Errorf("run %d: warned is %t", i, warned)
		}
	}
}
