package calibrate_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/schema"
)

func firstIn(rows []schema.Row, phase string) *schema.Row {
	return &rows[slices.IndexFunc(rows, func(r schema.Row) bool { return r.Phase == phase })]
}

func TestRowsThatMayNotBeUsedAreRefused(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name   string
		change func(selection, confirmation *schema.Row)
		want   string
	}{
		{"relabelled", func(s, c *schema.Row) { c.ID = s.ID }, "took part in selection"},
		{"the same trajectory", func(s, c *schema.Row) { s.Trajectory, c.Trajectory = "t/1.json", "t/1.json" }, "took part in selection"},
		{"the same start", func(s, c *schema.Row) { s.Started, c.Started = noon, noon }, "took part in selection"},
		{"made too early", func(s, c *schema.Row) { s.Started, c.Started = noon, noon.Add(-time.Hour) }, "began before"},
		{"under permissive limits", func(s, c *schema.Row) { c.Limits = s.Limits }, "needs fresh attempts under exactly those"},
		{"under a raised budget", func(_, c *schema.Row) { c.Limits = limits(2, 20, 0.2) }, "the frozen limits are 2 submissions, 20 steps and $0.10"},
		{"another identity", func(s, _ *schema.Row) { s.PolicyID = schema.Digest(nil) }, "never pooled"},
		{"a revised task", func(s, c *schema.Row) { s.Task.Digest, c.Task.Digest = schema.Digest(nil), schema.Digest([]byte("x")) }, "revised task"},
		{"other prices", func(s, _ *schema.Row) { s.Cost.Sheet = schema.Digest(nil) }, "not at the same prices"},
		{"no price", func(s, _ *schema.Row) { s.Cost.List, s.Cost.Unpriced = schema.Opt[schema.USD]{}, "no rate" }, "no cost (no rate)"},
		{"a duplicate", func(s, _ *schema.Row) { s.Replicate++ }, "two scored rows"},
		{"no step count", func(s, _ *schema.Row) { s.Steps = schema.Opt[int]{} }, "how many submissions and steps"},
		{"collected under tight limits", func(s, _ *schema.Row) { *s, _ = calibrate.Truncate(*s, limits(8, 3, 2)) }, "rerun required"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, in := mustCollect(t, pilotPlan(), nil)
			c.change(firstIn(in.Rows, calibrate.PhasePermissive), firstIn(in.Rows, calibrate.PhaseConfirmation))
			_, err := calibrate.Analyze(pilotPlan(), in)
			wantError(t, err, c.want)
		})
	}
}

func TestPlanChangedAfterCollectionIsRefused(t *testing.T) {
	_, in := mustCollect(t, pilotPlan(), nil)
	plan := pilotPlan()
	plan.Budget.Coverage = 0.5
	_, err := calibrate.Analyze(plan, in)
	wantError(t, err, "a plan cannot change once collection has begun")
}

func TestExcludedRowIsAskedForAgainAndNothingIsDecidedEarly(t *testing.T) {
	_, in := mustCollect(t, pilotPlan(), nil)
	lost := firstIn(in.Rows, calibrate.PhasePermissive)
	lost.Passed, lost.Stop = false, schema.StopProviderFault
	result, err := calibrate.Analyze(pilotPlan(), in)
	if err != nil {
		t.Fatal(err)
	}
	if result.Status != calibrate.Incomplete || result.SubmissionCap != nil || len(result.Pending) != 1 || result.Pending[0].Replicate != lost.Replicate {
		t.Errorf("status %s, cap %v, pending %+v", result.Status, result.SubmissionCap, result.Pending)
	}
}

func TestCollectingUntilConfirmedGainsNothing(t *testing.T) {
	_, in := mustCollect(t, pilotPlan(), when("confirmation/*/*/a", outOf(5, 8, passes(0.02, 4), fails(0.02, 1))...))
	for i := range 20 {
		extra := *firstIn(in.Rows, calibrate.PhaseConfirmation)
		extra.ID, extra.Replicate = "", 100+i
		in.Rows = append(in.Rows, extra)
	}
	result, err := calibrate.Analyze(pilotPlan(), in)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "gate", result.Tasks[0].Rejection().Gate, calibrate.GateConfirmation)
	same(t, "warnings", result.Warnings, []string{"left out 20 rows beyond the plan's sample sizes"})
}

func TestNoTwoPhasesShareAReplicateNumber(t *testing.T) {
	plan := scoringPlan()
	plan.Admission.Attempts, plan.Panel.Candidates = 16, []string{"anchor", "weak"}
	_, in := mustCollect(t, plan, nil)
	seen := map[[3]any]bool{}
	for _, r := range in.Rows {
		key := [3]any{r.Label(), r.Task.Name, r.Replicate}
		if seen[key] {
			t.Fatalf("%v was run twice, so a seeded model would repeat itself", key)
		}
		seen[key] = true
	}
}

func TestRowsOfAnOrdinaryRunAreSplitByReplicate(t *testing.T) {
	_, in := mustCollect(t, pilotPlan(), when("*/check/*/a", passes(0.04, 4)))
	rows := slices.DeleteFunc(in.Rows, func(r schema.Row) bool { return r.Phase != calibrate.PhasePermissive })
	for i := range rows {
		rows[i].Phase, rows[i].Cohort, rows[i].Calibration = "", "", nil
	}
	result, err := calibrate.Analyze(pilotPlan(), calibrate.Evidence{Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	same(t, "B_t", result.Tasks[0].Anchors[0].Budget.Value, schema.Some(usd(0.2)))
	same(t, "registered", result.Registered, false)
	same(t, "next", result.Pending[0].Phase, calibrate.PhaseConfirmation)

	plan := pilotPlan()
	plan.Panel = calibrate.Panel{Anchor: "ancor", Floor: []string{"week"}}
	_, err = calibrate.Analyze(plan, calibrate.Evidence{Rows: rows})
	wantError(t, err, "no scored row belongs to the plan's panel", "18 of anchor")
}

func TestRowOrderChangesNoByteAndInputIsUntouched(t *testing.T) {
	plan := scoringPlan()
	plan.Panel.Secondary = []string{"second"}
	result, in := mustCollect(t, plan, nil)
	want, _ := json.Marshal(result)
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		shuffled := in
		shuffled.Rows = slices.Clone(in.Rows)
		random.Shuffle(len(in.Rows), reflect.Swapper(shuffled.Rows))
		again, err := calibrate.Analyze(plan, shuffled)
		if got, _ := json.Marshal(again); err != nil || string(got) != string(want) {
			t.Fatalf("the result changed with the order of the rows (error %v)", err)
		}
	}
	_, fresh := mustCollect(t, plan, nil)
	same(t, "rows", in.Rows, fresh.Rows)
}

func TestValidateNamesEveryKeyAtFault(t *testing.T) {
	plan := pilotPlan()
	plan.Panel.Floor = []string{"anchor"}
	plan.Caps.Submissions, plan.Caps.Steps = []int{4, 2}, []int{500}
	plan.Budget.Coverage, plan.Caps.Capture, plan.Budget.Bands = 75, math.NaN(), nil
	plan.Pressure.Bands, plan.Confirmation.Successes = 4, 9
	plan.Stability.BudgetMultipliers = []float64{0}
	err := plan.Validate()
	wantError(t, err, `"anchor" is named twice`, "caps.submissions: must be positive and in rising order", "above permissive.steps = 80",
		"budget.coverage: is 75", "caps.capture", "budget.bands", "pressure.bands", "confirmation.successes", "budget_multipliers")
	same(t, "faults", strings.Count(err.Error(), "\n")+1, 9)

	plan = pilotPlan()
	plan.Confirmation.Tasks, plan.Suite.Categories = []string{"z"}, []string{"code"}
	plan.Stability.Workloads = map[string]map[string]float64{"mine": {"cod": 2}}
	_, err = calibrate.Analyze(plan, calibrate.Evidence{Tasks: tasks})
	wantError(t, err, `there is no task "z"`, `lacks "workflow"`, `"cod" is not a task`)
}

func TestReviewThatNobodyMadeIsNotInTheFunnel(t *testing.T) {
	for reviewers, want := range map[int]string{0: "quality", 1: "construct"} {
		plan := pilotPlan()
		plan.Suite.Reviewers = reviewers
		if result, _ := mustCollect(t, plan, nil); result.Funnel[1].Name != want {
			t.Errorf("with %d reviewers, the funnel is %v", reviewers, result.Funnel)
		}
	}
}
