package calibration_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/experiment/internal/pilottest"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

func run(s *pilottest.Suite, out string) calibration.Outcome {
	s.TB.Helper()
	outcome, err := s.Run(s.TB.Context(), out, nil)
	s.Must(err)
	return outcome
}

func rowsOf(s *pilottest.Suite, out string) []schema.Row {
	contents, err := ledger.Read(s.Path(out))
	s.Must(err)
	return contents.Rows
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}

func TestRunCollectsEachPhaseOnceAndLeavesItsFiles(t *testing.T) {
	s := pilottest.New(t, 2)
	result := run(s, "out").Result
	run(s, "out")
	phases := map[string]int{}
	for _, r := range rowsOf(s, "out") {
		phases[r.Phase]++
	}
	if want := map[string]int{"permissive": 12, "confirmation": 4, "scoring": 8}; !cmp.Equal(phases, want) || result.Status != calibrate.Complete || !result.Registered {
		t.Fatalf("rows by phase = %v, want %v:\n%s", phases, want, result)
	}
	stored, err := calibration.ReadResult(s.Path("out"))
	s.Must(err)
	policy, err := calibrate.LoadFrozen(s.Path("out/policy.json"))
	s.Must(err)
	if stored.String() != result.String() || policy.ID() != result.Policy.ID() {
		t.Errorf("the folder holds another result:\n%s", stored)
	}
	if _, err := calibration.ReadResult(s.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("for a folder with no calibration, error = %v", err)
	}
}

func TestOneWallCoversEveryPhaseAndResumingGivesTheSamePolicy(t *testing.T) {
	s := pilottest.New(t, 2)
	run(s, "whole")
	spentOn := func(out string, phase string) (total schema.USD) {
		for _, r := range rowsOf(s, out) {
			if phase == "" || r.Phase == phase {
				total = total.Add(r.Cost.List.Or(schema.USD{}))
			}
		}
		return total
	}
	// Each phase alone fits under this wall, and the three together do not.
	wall := spentOn("whole", "").Sub(schema.Nanos(1000))
	s.Edit("experiment.toml", "max_usd = 100", "max_usd = "+wall.String()[1:])
	outcome := run(s, "parts")
	if !errors.Is(outcome.Stopped, spend.ErrWall) || outcome.Result.Status != calibrate.Incomplete || wall.Less(spentOn("parts", "")) {
		t.Fatalf("stopped by %v, %s, with %v spent under a wall of %v", outcome.Stopped, outcome.Result.Status, spentOn("parts", ""), wall)
	}

	s.Edit("experiment.toml", "max_usd = "+wall.String()[1:], "max_usd = 100")
	for done := false; !done; {
		ctx, cancel := context.WithCancel(t.Context())
		outcome, err := s.Run(ctx, "parts", func(progress experiment.Summary) {
			if progress.Done >= 3 {
				cancel()
			}
		})
		cancel()
		s.Must(err)
		done = outcome.Result.Status != calibrate.Incomplete
	}
	if diff := cmp.Diff(s.Read("whole/policy.json"), s.Read("parts/policy.json")); diff != "" {
		t.Errorf("the policy depends on where the run was stopped:\n%s", diff)
	}
}

func TestChangeAfterCollectionBeganIsRefusedByName(t *testing.T) {
	s := pilottest.New(t, 2)
	run(s, "out")
	before := s.Read("out/ledger.jsonl") + s.Read("out/plan.json") + s.Read("out/sheet.json")
	for _, c := range []struct{ file, from, to, want string }{
		{"plan.toml", "check = 1", "check = 2", "plan.permissive.check was 1 and is 2"},
		{"plan.toml", "[budget]", "[budget]\ncoverage = 0.5", "plan.budget.coverage was 0.75 and is 0.5"},
		{"prices.json", `"input": 1,`, `"input": 2,`, "the price sheet was"},
		{"tasks/t1/instruction.md", "Make", "Create", "tasks.t1 was"},
		{"experiment.toml", "skill = 0.4", "skill = 0.5", "skill"},
	} {
		s.Edit(c.file, c.from, c.to)
		_, err := s.Run(t.Context(), "out", nil)
		if wantError(t, err, c.want); !errors.Is(err, experiment.ErrChanged) {
			t.Errorf("%v does not match ErrChanged", err)
		}
		s.Edit(c.file, c.to, c.from)
	}
	// Comments, line ends and a default that is written out change nothing.
	s.Write("plan.toml", "\ufeff# the pilot\r\n"+strings.ReplaceAll(s.Read("plan.toml"), "\n", "\r\n")+"reliability = 0.90\r\n")
	run(s, "out")
	if s.Read("out/ledger.jsonl")+s.Read("out/plan.json")+s.Read("out/sheet.json") != before {
		t.Error("the folder's evidence changed")
	}
}

func TestPlanMayChangeUntilThereIsARow(t *testing.T) {
	s := pilottest.New(t, 2)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if outcome, err := s.Run(ctx, "out", nil); err != nil || !errors.Is(outcome.Stopped, context.Canceled) {
		t.Fatalf("stopped by %v, error %v", outcome.Stopped, err)
	}
	s.Edit("plan.toml", "check = 1", "check = 2")
	if got := run(s, "out").Result; got.Status != calibrate.Complete || got.Plan.Permissive.Check != 2 {
		t.Error(got)
	}
}

func TestPreflightFixesTheSuiteOnce(t *testing.T) {
	s := pilottest.New(t, 3)
	s.Broken = map[string]string{"t2": "its reference solution fails"}
	s.Edit("experiment.toml", "max_usd = 100", "max_usd = 0")
	run(s, "out")
	s.Edit("experiment.toml", "max_usd = 0", "max_usd = 100")

	s.Broken = map[string]string{"t1": "flaky"}
	wantError(t, run(s, "out").Stopped, `task "t1"`, "now fails it: flaky")
	s.Broken = nil
	result := run(s, "out").Result
	if want := (calibrate.Rejection{Gate: calibrate.GateQuality, Reason: "its reference solution fails"}); result.Tasks[2].Rejection() != want || result.Policy == nil {
		t.Error(result)
	}
}

func TestBadPlanIsRefusedBeforeAnythingIsSpent(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"check = 1", "chek = 1", "plan.toml:10: permissive.chek: unknown key"},
		{"check = 1", `usd = "$5"`, "plan.toml:10: permissive.usd"},
		{"check = 1", "usd = nan", "plan.toml: budget.bands: $1.00 is above permissive.usd"},
		{"[0.5, 1]", "[0.2, 0.1]", "plan.toml: budget.bands: must be positive and in rising order"},
		{`floor = ["small"]`, `floor = ["smal"]`, `plan.toml: panel: the experiment has no model called "smal"`},
		{"attempts = 2", "tasks = [\"t9\"]", `plan.toml: confirmation.tasks: there is no task "t9"`},
		{`experiment = "experiment.toml"`, "", "plan.toml: experiment: name the experiment file"},
		{"[panel]", "reprice = [\"partial.json\"]\n[panel]", "partial.json"},
	} {
		s := pilottest.New(t, 2)
		s.Write("partial.json", `{"version": 1, "date": "2027-01-01", "models": {"small": {"input": 1, "output": 1}}}`)
		s.Edit("plan.toml", c.from, c.to)
		_, err := s.Run(t.Context(), "out", nil)
		wantError(t, err, c.want)
		if _, err := os.Stat(s.Path("out")); err == nil {
			t.Errorf("with %q, the folder was made", c.to)
		}
	}
}

func TestAnalyzeExistingRows(t *testing.T) {
	s := pilottest.New(t, 2)
	want := run(s, "out").Result
	s.Write("later.json", strings.ReplaceAll(s.Read("prices.json"), "2026", "2027"))
	config, err := calibration.Load(s.Path("plan.toml"))
	s.Must(err)
	config.Reprice = []string{s.Path("later.json")}
	sheet, err := calibration.ReadSheet(s.Path("out"))
	s.Must(err)
	rows := rowsOf(s, "out")

	// The folder takes more rows, but never fewer once its policy is frozen.
	_, err = calibration.Analyze(config, rows[:5], sheet, s.Path("copy"))
	s.Must(err)
	got, err := calibration.Analyze(config, rows, sheet, s.Path("copy"))
	s.Must(err)
	again, err := calibration.Recompute(s.Path("copy"))
	s.Must(err)
	if got.Policy.ID() != want.Policy.ID() || again.String() != got.String() || !strings.Contains(got.String(), "prices of 2027-01-01") {
		t.Errorf("got\n%s\nand from its folder\n%s", got, again)
	}
	_, err = calibration.Analyze(config, rows[:5], sheet, s.Path("copy"))
	wantError(t, err, "is frozen")
	_, err = calibration.Analyze(config, rows, sheet, s.Path("out"))
	wantError(t, err, "would overwrite")
	_, err = s.Run(t.Context(), "copy", nil)
	wantError(t, err, "rows from elsewhere")

	s.Must(os.Remove(s.Path("out/plan.json")))
	_, err = s.Run(t.Context(), "out", nil)
	wantError(t, err, "rows that no calibration collected")
}

func TestPlanFileV1(t *testing.T) {
	config, err := calibration.Load("testdata/plan-v1.toml")
	if err != nil {
		t.Fatal(err)
	}
	// The file writes every default out, so this also holds the defaults still.
	want := calibrate.DefaultPlan()
	want.Name = "example"
	want.Panel = calibrate.Panel{Anchor: "large", Secondary: []string{"other"}, Floor: []string{"small"}, Candidates: []string{"small", "large"}}
	want.Suite.ConstructRejects = map[string]string{"port-kernel": "not routine work"}
	want.Stability.Workloads = map[string]map[string]float64{"support-desk": {"workflow": 3, "high": 0.5}}
	gotID, _ := config.ID()
	if wantID, _ := want.ID(); gotID != wantID {
		t.Error(cmp.Diff(want, config.Plan))
	}
}

func TestRowsThatChoseThePolicyAreNotScoredUnderIt(t *testing.T) {
	s := pilottest.New(t, 2)
	run(s, "out")
	rows := rowsOf(s, "out")
	for i, r := range rows {
		if r.Phase == calibrate.PhasePermissive {
			rows[i].Phase, rows[i].Cohort = "", "" // as a plain run leaves them
		}
	}
	config, err := calibration.Load(s.Path("plan.toml"))
	s.Must(err)
	result, err := calibration.Analyze(config, rows, nil, s.Path("imported"))
	s.Must(err)
	applied, _, err := result.Policy.Apply(rowsOf(s, "imported"))
	s.Must(err)
	if len(applied) != 8 { // two candidates, tasks and replicates
		t.Errorf("%d rows would be scored, want 8", len(applied))
	}
}
