package calibrate_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/schema"
)

func same[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestStandardWorldFreezesThePolicyWorkedByHand(t *testing.T) {
	result, _ := mustCollect(t, pilotPlan(), nil)
	same(t, "status", result.Status, calibrate.Complete)
	same(t, "registered", result.Registered, true)
	a, _ := result.Policy.Task("a")
	same(t, "limits", a.Limits, limits(2, 20, 0.1))
	same(t, "R_t", a.Calibration.Replacement, schema.Some(usd(0.08)))
	same(t, "band", a.Task.Pressure, "medium")
	// Two categories x three bands x two tasks, of which three are filled.
	near(t, "weight", a.Calibration.Weight.Or(0), 1.0/12)
	near(t, "coverage", result.Coverage, 0.25)
	var missing []int
	for _, cell := range result.Cells {
		missing = append(missing, cell.Missing)
	}
	same(t, "tasks missing from each cell", missing, []int{2, 0, 2, 2, 1, 2})
}

func TestAdmissionNeedsTwelveOfSixteen(t *testing.T) {
	plan := pilotPlan()
	plan.Admission.Attempts = 16
	once, twice := passes(0.02, 4), passes(0.02, 2, 2)
	result, in := mustCollect(t, plan, firstOf(
		when("admission//anchor/a", outOf(12, 16, once, twice)...),
		when("admission//anchor/b", outOf(11, 16, once, twice)...),
		when("admission//weak/a", outOf(7, 10, passes(0.001, 3), fails(0.001, 3))...),
	))
	same(t, "a", result.Tasks[0].Anchors[0].Admission, &calibrate.Trial{Attempts: 16, Successes: 12, Needed: 12, Passed: true})
	same(t, "b", result.Tasks[1].Rejection(), calibrate.Rejection{Gate: calibrate.GateCeiling, Reason: "11 of 16 passed, and 12 were needed"})
	// The one-shot attempts give 7 of 10; the permissive ones would give 2 of 4.
	same(t, "a's band", result.Tasks[0].Pressure.Band, "low")
	for _, r := range in.Rows {
		if r.Task.Name == "b" && (r.Phase != calibrate.PhaseAdmission || r.Label() != "anchor") {
			t.Fatalf("money was spent on a rejected task: %s in phase %s", r.Label(), r.Phase)
		}
	}
}

func TestPressureBands(t *testing.T) {
	for _, c := range []struct {
		name           string
		weak, weaker   int // first-submit passes out of 20
		change         func(*calibrate.PressurePlan)
		band           string
		probesDisagree bool
	}{
		{"low starts at 70%", 14, 14, nil, "low", false},
		{"just under", 13, 14, nil, "medium", false},
		{"medium starts at 30%", 6, 6, nil, "medium", false},
		{"high", 5, 6, nil, "high", false},
		{"the primary decides alone", 20, 10, nil, "low", true},
		{"a gap under the limit", 20, 11, nil, "low", false},
		{"the mean decides", 20, 4, func(p *calibrate.PressurePlan) { p.MeanOfFloor = true }, "medium", true},
		{"two bands, at the cut", 10, 10, func(p *calibrate.PressurePlan) { p.Bands = 2 }, "lower", false},
		{"two bands, under it", 9, 10, func(p *calibrate.PressurePlan) { p.Bands = 2 }, "elevated", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := pilotPlan()
			plan.Panel.Floor, plan.Permissive.Floor = []string{"weak", "weaker"}, 20
			if c.change != nil {
				c.change(&plan.Pressure)
			}
			once, twice := passes(0.001, 3), passes(0.001, 3, 3)
			result, _ := mustCollect(t, plan, firstOf(
				when("*/*/weak/a", outOf(c.weak, 20, once, twice)...), when("*/*/weaker/a", outOf(c.weaker, 20, once, twice)...)))
			a := result.Tasks[0]
			same(t, "band", a.Pressure.Band, c.band)
			same(t, "flagged", a.Pressure.Disagree, c.probesDisagree)
			same(t, "weak", len(a.Weak) > 0, c.probesDisagree)
		})
	}
}

func TestTaxonomyIsViableOnlyWithAnAgreedTaskInEachBand(t *testing.T) {
	plan := pilotPlan()
	plan.Panel.Floor, plan.Pressure.RejectUnstable = []string{"weak", "weaker"}, true
	once, twice := passes(0.001, 3), passes(0.001, 3, 3)
	// a: both 100%. b: both 50%. c: 0% against 50%.
	result, _ := mustCollect(t, plan, firstOf(when("*/*/weak/a", once), when("*/*/weaker/a", once), when("*/*/weak/c", twice)))
	same(t, "taxonomies", result.Taxonomies, []calibrate.Taxonomy{
		{Bands: []string{"lower", "elevated"}, Tasks: []int{2, 1}},
		{Bands: []string{"low", "medium", "high"}, Tasks: []int{1, 1, 1}},
	})
	same(t, "gate", result.Tasks[2].Rejection().Gate, calibrate.GatePressure)

	result, _ = mustCollect(t, pilotPlan(), firstOf(when("*/*/weak/a", once), when("*/*/weak/c", twice)))
	same(t, "viable with one probe", result.Taxonomies[1].Viable, true)
}

// There are 18 anchor successes and 12 of the probe. Four of the probes', all
// on task a, come at the third submission after 15 steps.
func TestCapsAboveTheSmallestCandidate(t *testing.T) {
	slow := when("permissive//weak/a", passes(0.001, 5, 5, 5))
	for _, c := range []struct {
		name            string
		change          func(*calibrate.CapsPlan)
		k, steps        int
		keptK, keptStep []int
	}{
		// With headroom, the successes need 6 (4 of them), 8 (18), 12 (4) and 30 (4) steps.
		{"the paper's rule", func(*calibrate.CapsPlan) {}, 4, 40, []int{26, 30, 30}, []int{22, 26, 30}},
		{"no headroom", func(p *calibrate.CapsPlan) { p.StepHeadroom = 1 }, 4, 20, []int{26, 30, 30}, []int{26, 30, 30}},
		{"the anchor alone", func(p *calibrate.CapsPlan) { p.AnchorOnly = true }, 2, 10, []int{18, 18, 18}, []int{18, 18, 18}},
		// 26/30 is 0.867. The guard is then chosen among those 26, and 22/26 is 0.846.
		{"a lower target", func(p *calibrate.CapsPlan) { p.Capture = 0.85 }, 2, 20, []int{26, 30, 30}, []int{22, 26, 26}},
		{"inclusive", func(p *calibrate.CapsPlan) { p.Submissions, p.Steps = []int{2, 3, 4}, []int{29, 30, 31} }, 3, 30, []int{26, 30, 30}, []int{26, 30, 30}},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := pilotPlan()
			c.change(&plan.Caps)
			result, _ := mustCollect(t, plan, slow)
			same(t, "caps", []int{result.SubmissionCap.Value, result.StepGuards[0].Value}, []int{c.k, c.steps})
			same(t, "kept by each K", result.SubmissionCap.Kept, c.keptK)
			same(t, "kept by each guard", result.StepGuards[0].Kept, c.keptStep)
		})
	}
}

func TestCapStopsAtItsHardMaximum(t *testing.T) {
	result, _ := mustCollect(t, pilotPlan(), when("permissive//weak/a", passes(0.001, 1, 1, 1, 1, 1, 1, 1)))
	same(t, "K", *result.SubmissionCap, calibrate.Cap{Value: 6, Successes: 30, Candidates: []int{2, 4, 6}, Kept: []int{26, 26, 26}})
	if !strings.Contains(strings.Join(result.Warnings, "\n"), "the maximum, 6, is used") {
		t.Errorf("warnings = %q", result.Warnings)
	}
}

func TestOnlyALargeCellGetsItsOwnStepGuard(t *testing.T) {
	plan := pilotPlan()
	plan.Caps.CellSuccesses = 20 // code/medium has 20 successes, workflow/medium 10
	result, _ := mustCollect(t, plan, when("*/*/anchor/c", passes(0.005, 16)))
	a, _ := result.Policy.Task("a")
	c, _ := result.Policy.Task("c")
	same(t, "guards", []int{a.Limits.Steps, c.Limits.Steps}, []int{20, 40})
}

func TestBudgetBands(t *testing.T) {
	at := func(dollars float64) course { return passes(dollars/4, 4) }
	never := fails(0.001, 1)
	for _, c := range []struct {
		name            string
		proposal, check []course
		keep            bool
		want            float64 // zero for a rejection
		increases       int
	}{
		{"three of four, inclusively", []course{at(0.04), at(0.1), at(0.1), at(0.4)}, []course{at(0.1)}, false, 0.1, 0},
		{"a failure stays in the denominator", []course{at(0.04), at(0.04), never, at(0.16)}, []course{at(0.1)}, false, 0.2, 0},
		{"the check raises it one band", []course{at(0.04)}, []course{at(0.04), at(0.08)}, false, 0.1, 1},
		{"never two", []course{at(0.04)}, []course{at(0.04), at(0.16)}, false, 0, 1},
		{"kept and flagged on request", []course{at(0.04)}, []course{at(0.04), at(0.16)}, true, 0.1, 1},
		{"no band above the highest", []course{at(0.4)}, []course{at(0.4), at(0.8)}, false, 0, 0},
		{"no band covers it", []course{at(0.04), at(0.04), never, at(0.8)}, []course{at(0.04)}, true, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := pilotPlan()
			plan.Suite.KeepFailed = c.keep
			result, _ := mustCollect(t, plan, firstOf(when("*/proposal/*/a", c.proposal...), when("*/check/*/a", c.check...)))
			frozen, _ := result.Policy.Task("a")
			same(t, "B_t", frozen.Calibration.Budget.Or(schema.USD{}), usd(c.want))
			same(t, "increases", result.Tasks[0].Anchors[0].Budget.Increases, c.increases)
			same(t, "rejected", result.Tasks[0].Rejection().Gate == calibrate.GateBudget, c.want == 0)
		})
	}
}

func TestBudgetCountsOnlySuccessesWithinTheFrozenCaps(t *testing.T) {
	plan := pilotPlan()
	plan.Caps.Capture = 0.9 // 28 of 30 pass within two submissions
	late := passes(0.001, 1, 1, 1)
	result, _ := mustCollect(t, plan, when("*/proposal/*/a", late, late, passes(0.02, 4), passes(0.02, 4)))
	same(t, "proposal successes by band", result.Tasks[0].Anchors[0].Budget.Proposal, []int{0, 2, 2, 2})
}

func TestConfirmation(t *testing.T) {
	sixOfEight := when("confirmation/*/*/a", outOf(6, 8, passes(0.02, 4), fails(0.02, 2, 2))...)
	result, _ := mustCollect(t, pilotPlan(), sixOfEight)
	a := result.Tasks[0].Anchors[0]
	same(t, "at the coverage target", a.Confirmation, &calibrate.Trial{Attempts: 8, Successes: 6, Needed: 6, Passed: true})
	// R_t is 8 x $0.08 / 6. The cost never varies, so its interval is $0.08 over
	// Wilson's bounds for 6 of 8, 0.928521 and 0.409275.
	near(t, "R_t", a.Replacement.Value.Dollars(), 0.64/6)
	near(t, "low", a.Replacement.Low.Dollars(), 0.08/0.9285208)
	near(t, "high", a.Replacement.High.Dollars(), 0.08/0.4092754)

	plan := pilotPlan()
	plan.Confirmation.Successes = 7
	result, _ = mustCollect(t, plan, sixOfEight)
	same(t, "gate at 7 of 8", result.Tasks[0].Rejection().Gate, calibrate.GateConfirmation)
	same(t, "tasks left", len(result.Policy.Tasks), 2)
}

func TestFunnel(t *testing.T) {
	plan := pilotPlan()
	plan.Suite.Patterns = 9
	plan.Suite.ConstructRejects = map[string]string{"deleted": "needs a specialist"}
	_, in := mustCollect(t, plan, when("*/proposal/*/b", fails(0.01, 1)))
	in.Unsound = map[string]string{"c": "its reference solution fails"}
	result, err := calibrate.Analyze(plan, in)
	if err != nil {
		t.Fatal(err)
	}
	same(t, "funnel", result.Funnel, []calibrate.Stage{
		{Name: "patterns", Remaining: 9},
		{Name: "authored", Remaining: 4},
		{Name: "construct", Remaining: 3, Rejected: map[string]string{"deleted": "needs a specialist"}},
		{Name: "quality", Remaining: 2, Rejected: map[string]string{"c": "its reference solution fails"}},
		{Name: "pressure", Remaining: 2},
		{Name: "budget", Remaining: 1, Rejected: map[string]string{"b": "only 0 of 4 proposal attempts passed within the highest band"}},
		{Name: "confirmation", Remaining: 1},
	})
	near(t, "coverage, with the emptied category still declared", result.Coverage, 1.0/12)
}

func TestOverfilledCellSharesItsWeight(t *testing.T) {
	plan := pilotPlan()
	plan.Suite.TasksPerCell = 1
	result, _ := mustCollect(t, plan, nil)
	for i, want := range []float64{1.0 / 12, 1.0 / 12, 1.0 / 6} {
		near(t, "weight", result.Policy.Tasks[i].Calibration.Weight.Or(0), want)
	}
}

func TestNoSeparationStopsBeforeConfirmation(t *testing.T) {
	// The probe is twenty times cheaper, which is price and not separation.
	result, in := mustCollect(t, scoringPlan(), when("*/*/weak", passes(0.001, 4)))
	same(t, "status", result.Status, calibrate.Stopped)
	same(t, "the last gate applied", result.Funnel[len(result.Funnel)-1].Name, "pressure")
	if result.Policy != nil || !strings.Contains(result.Reason, "no separation") || len(in.Rows) != 30 {
		t.Errorf("policy %v, reason %q, %d rows", result.Policy, result.Reason, len(in.Rows))
	}
}

func TestSeparationSignals(t *testing.T) {
	result, _ := mustCollect(t, pilotPlan(), when("*/*/weak", passes(0.001, 3), passes(0.001, 3, 3), fails(0.001, 3, 3), fails(0.001, 3)))
	// Of the probes' 18 steps on a task, 6 follow a rejection. The anchor is never rejected.
	for i, want := range []float64{0.25, 0.5, 6.0 / 18, 1.0 / 3} {
		near(t, result.Separation[i].Name, result.Separation[i].Shares["weak"], want)
	}
	same(t, "feedback use needs two policies", result.Separation[3].Separates, false)
}

func TestEveryTaskRejectedStops(t *testing.T) {
	result, _ := mustCollect(t, pilotPlan(), when("*/*/anchor", fails(0.01, 1)))
	same(t, "status", result.Status, calibrate.Stopped)
	result, _ = mustCollect(t, pilotPlan(), firstOf(when("*/*/anchor", fails(0.01, 1)), when("*/*/weak", fails(0.01, 1, 1))))
	if !strings.Contains(result.Reason, "no permissive attempt passed") {
		t.Errorf("reason = %q", result.Reason)
	}
}

func TestCorrelations(t *testing.T) {
	// Pressure is 0, 0.5, 0.5. Budgets double from task to task, and sizes are 1, 2, 3.
	result, _ := mustCollect(t, pilotPlan(), firstOf(
		when("*/*/weak/a", passes(0.001, 3)), when("*/*/anchor/a", passes(0.01, 4)), when("*/*/anchor/c", passes(0.04, 4))))
	for i, want := range []float64{math.Sqrt(3) / 2, math.Sqrt(3) / 2, 1} {
		c := result.Correlations[i]
		near(t, c.X+" and "+c.Y, c.R.Or(0), want)
	}
	result, _ = mustCollect(t, pilotPlan(), nil)
	same(t, "defined for a constant budget", result.Correlations[2].R.OK(), false)
}

func TestAllowances(t *testing.T) {
	plan := calibrate.DefaultPlan()
	plan.Panel = calibrate.Panel{Anchor: "anchor", Floor: []string{"weak", "weaker"}}
	plan.Admission.Attempts, plan.Confirmation.Tasks = 0, []string{"a", "b", "c"}
	// The paper's pilot has 72 permissive and 24 confirmation trajectories.
	same(t, "allowances", plan.Allowances(6), []calibrate.Allowance{
		{Phase: "permissive", Attempts: 72, USD: usd(360)}, {Phase: "confirmation", Attempts: 24, USD: usd(48)},
	})
}
