package calibrate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func scenario(tb testing.TB, r *calibrate.Result, name string) calibrate.Scenario {
	tb.Helper()
	i := slices.IndexFunc(r.Stability.Scenarios, func(s calibrate.Scenario) bool { return strings.HasPrefix(s.Name, name) })
	if i < 0 {
		tb.Fatalf("no scenario %q in\n%s", name, r)
	}
	return r.Stability.Scenarios[i]
}

func standing(s calibrate.Scenario, policy string) calibrate.Standing {
	return s.Standings[slices.IndexFunc(s.Standings, func(s calibrate.Standing) bool { return s.Policy == policy })]
}

func wantScenario(tb testing.TB, s calibrate.Scenario, how calibrate.Identification, verdict calibrate.Verdict, possible ...string) {
	tb.Helper()
	if s.Identification != how || s.Verdict != verdict || !slices.Equal(s.Possible, possible) {
		tb.Errorf("%s: %s, %s, %q; want %s, %s, %q", s.Name, s.Identification, s.Verdict, s.Possible, how, verdict, possible)
	}
}

func TestRankingAndStabilityWorkedByHand(t *testing.T) {
	result, _ := mustCollect(t, scoringPlan(), nil)
	cheap, _ := result.Ranking.Policy("cheap")
	var none metrics.Estimate
	near(t, "reference-budget", cheap.CPSC.ReferenceBudget.Or(none).Value, 0.04+0.10/9)
	near(t, "realized", cheap.CPSC.Realized.Or(none).Value, 0.04+0.01/9)
	near(t, "escalation", cheap.CPSC.Escalation.Or(none).Value, 0.04+(0.01+0.08)/9)
	same(t, "recommended", result.Ranking.Recommendation.Policy, "cheap")

	// The tasks are all alike, so to a plain bootstrap the only uncertainty is that of R_t.
	plain, err := metrics.Score(result.Ranked, schema.RepairLoop(), metrics.Options{Interval: metrics.Studentized})
	if err != nil {
		t.Fatal(err)
	}
	cheap, _ = plain.Policy("cheap")
	if realized, e := cheap.CPSC.Realized.Or(none), cheap.CPSC.Escalation.Or(none); realized.High > realized.Value*1.0001 || e.High < e.Value*1.02 {
		t.Errorf("realized is %v and escalation %v: the interval of R_t was not carried over", realized, e)
	}

	// At B_t = $0.20 cheap is the paper's $0.0622, which is above steady's $0.056.
	doubled := scenario(t, result, "budgets x 2")
	wantScenario(t, doubled, calibrate.ByCoverage, calibrate.Sensitive, "steady")
	near(t, "cheap at doubled budgets", standing(doubled, "cheap").ReferenceBudget.Or(0), 0.04+0.20/9)

	halved := scenario(t, result, "budgets x 0.5")
	wantScenario(t, halved, calibrate.ByTruncation, calibrate.Stable, "cheap")
	same(t, "steady's cost with no success", standing(halved, "steady").ReferenceBudget.OK(), false)

	// At the anchor's rates a success costs either of them more than B_t.
	wantScenario(t, scenario(t, result, "every model at"), calibrate.ByTruncation, calibrate.Sensitive, "")
	wantScenario(t, scenario(t, result, "a secondary anchor"), calibrate.RerunRequired, calibrate.Undetermined)

	same(t, "labels", result.Stability.Labels, []string{"budget-sensitive", "price-sensitive"})
	same(t, "an untested factor", result.Stability.Factors[0], calibrate.Factor{Name: "anchor", Verdict: calibrate.Undetermined})
	var axes []int
	for _, s := range result.Stability.Scenarios {
		axes = append(axes, s.Axis)
	}
	same(t, "axes", slices.Compact(axes), []int{1, 2, 3, 4, 5, 6, 7})
}

func TestRepricingMovesCandidatesBudgetsAndReplacementCostsTogether(t *testing.T) {
	all := sheetAt("2027-01-01", func(string) float64 { return 2 })
	anchorOnly := sheetAt("2028-01-01", func(model string) float64 { return map[bool]float64{true: 2, false: 1}[model == "anchor"] })
	result, _ := mustCollect(t, scoringPlan(), nil, all, anchorOnly)

	s := scenario(t, result, "prices of 2027")
	same(t, "B_t", s.Tasks[0].Calibration.Budget, schema.Some(usd(0.2)))
	same(t, "R_t", s.Tasks[0].Calibration.Replacement, schema.Some(usd(0.16)))
	near(t, "reference-budget", standing(s, "cheap").ReferenceBudget.Or(0), 2*(0.04+0.10/9))
	near(t, "escalation", standing(s, "cheap").Escalation.Or(0), 2*0.05)
	same(t, "verdict", s.Verdict, calibrate.Stable)

	// No candidate's price moves, and still the recommendation does.
	wantScenario(t, scenario(t, result, "prices of 2028"), calibrate.ByCoverage, calibrate.Sensitive, "steady")
}

func TestCheaperPricesAfterADollarCapInferNothing(t *testing.T) {
	// steady's tenth attempt is stopped at $0.12, and would pass one step later.
	w := when("scoring/*/steady", outOf(9, 10, passes(0.014, 4), passes(0.03, 5))...)
	cheaper := sheetAt("2027-01-01", func(model string) float64 { return map[bool]float64{true: 0.75, false: 1}[model == "steady"] })
	result, _ := mustCollect(t, scoringPlan(), w, cheaper)
	s := scenario(t, result, "prices of 2027")
	wantScenario(t, s, calibrate.PartiallyCensored, calibrate.Undetermined, "cheap", "steady")
	steady := standing(s, "steady")
	same(t, "has a point estimate", steady.ReferenceBudget.OK(), false)
	near(t, "worst", steady.Bounds.WorstCost.Or(0), 0.042+0.10/9)
	near(t, "best", steady.Bounds.BestCost.Or(0), (9*0.042+0.09)/10)
}

func TestPermissiveScoringObservesWhatTheFrozenPolicyCensors(t *testing.T) {
	// cheap needs a third submission twice in ten, so under K = 2 it is not eligible.
	w := when("scoring/*/cheap", outOf(8, 10, passes(0.01, 4), passes(0.01, 1, 1, 2))...)
	frozen, _ := mustCollect(t, scoringPlan(), w)
	wantScenario(t, scenario(t, frozen, "submission cap 4"), calibrate.PartiallyCensored, calibrate.Undetermined, "cheap", "steady")

	plan := scoringPlan()
	plan.Scoring.Permissive = true
	permissive, _ := mustCollect(t, plan, w)
	wantScenario(t, scenario(t, permissive, "submission cap 4"), calibrate.ByCoverage, calibrate.Sensitive, "cheap")
	same(t, "the headline", permissive.Ranking.Policies[0].CPSC, frozen.Ranking.Policies[0].CPSC)
	same(t, "cap-sensitive", slices.Contains(permissive.Stability.Labels, "cap-sensitive"), true)
}

func TestACellWithNoObservedAttemptNeedsARerun(t *testing.T) {
	result, _ := mustCollect(t, scoringPlan(), when("scoring/*/cheap/a", passes(0.001, 1, 1, 1)))
	wantScenario(t, scenario(t, result, "submission cap 4"), calibrate.RerunRequired, calibrate.Undetermined, "cheap", "steady")
}

func TestSecondaryAnchor(t *testing.T) {
	plan := scoringPlan()
	plan.Panel.Secondary = []string{"second"}
	// second needs $0.16, cannot do b, and can do c, which the primary cannot.
	result, _ := mustCollect(t, plan, firstOf(
		when("*/*/second/b", fails(0.01, 1)), when("*/*/second", passes(0.04, 4)), when("*/*/anchor/c", fails(0.01, 1))))

	kept := scenario(t, result, "anchor second, on the same suite")
	wantScenario(t, kept, calibrate.ByCoverage, calibrate.Sensitive, "steady")
	near(t, "with $0.20 on a and the highest band on b", standing(kept, "cheap").ReferenceBudget.Or(0), 0.04+0.35/9)

	own := scenario(t, result, "anchor second, on its own suite")
	same(t, "composition", own.Notes, []string{"drops b at the budget gate", "adds c"})
	near(t, "escalation to second", standing(own, "cheap").Escalation.Or(0), 0.04+(0.01+0.16)/9)
	same(t, "label", result.Stability.Labels[0], "anchor-sensitive")
	same(t, "tasks ranked", len(result.Ranking.Tasks), 2)
}

func TestFailureConventionSensitivity(t *testing.T) {
	// cheap's failures cost $0.09, so escalation gives 0.04 + 0.17/9 = 0.0589.
	w := when("scoring/*/cheap", outOf(9, 10, passes(0.01, 4), fails(0.01, 9))...)
	result, _ := mustCollect(t, scoringPlan(), w)
	wantScenario(t, scenario(t, result, "realized"), calibrate.ByTruncation, calibrate.Stable, "cheap")
	wantScenario(t, scenario(t, result, "escalation"), calibrate.ByTruncation, calibrate.Sensitive, "steady")

	plan := scoringPlan()
	plan.Confirmation.Tasks = []string{"a", "c"}
	result, _ = mustCollect(t, plan, w)
	wantScenario(t, scenario(t, result, "escalation"), calibrate.RerunRequired, calibrate.Undetermined)
}

func TestWorkloadAndWeakTaskSensitivity(t *testing.T) {
	plan := scoringPlan()
	plan.Confirmation.Tasks = []string{"b", "c"}
	plan.Stability.Workloads = map[string]map[string]float64{"no-a": {"a": 0}, "mostly-code": {"code": 9}}
	// cheap always passes, for $0.02 on a, $0.06 on b and $0.08 on c: $0.0533 in the mean.
	result, _ := mustCollect(t, plan, firstOf(
		when("*/*/cheap/a", passes(0.005, 4)), when("*/*/cheap/b", passes(0.015, 4)), when("*/*/cheap/c", passes(0.02, 4))))
	for name, want := range map[string]float64{
		"double weight on workflow": 0.24 / 4, "double weight on code": 0.24 / 5,
		"workload no-a": 0.07, "workload mostly-code": 0.8 / 19, "without weak": 0.07,
	} {
		s := scenario(t, result, name)
		near(t, name, standing(s, "cheap").ReferenceBudget.Or(0), want)
		same(t, name+" is sensitive", s.Verdict == calibrate.Sensitive, want > 0.056)
	}
}

func TestExtensionIsAppliedOnce(t *testing.T) {
	plan := scoringPlan()
	plan.Scoring.ExtendTo = 20
	result, _ := mustCollect(t, plan, nil)
	cheap, _ := result.Ranking.Policy("cheap")
	steady, _ := result.Ranking.Policy("steady")
	// Three tasks cannot tell $0.051 from $0.056, and they still cannot afterwards.
	same(t, "extended", result.Extended, []string{"cheap", "steady"})
	same(t, "attempts", []int{cheap.Attempts, steady.Attempts}, []int{60, 60})
	same(t, "warnings", result.Warnings, nil)
}

func BenchmarkAnalyze(b *testing.B) {
	plan := calibrate.DefaultPlan()
	plan.Panel = calibrate.Panel{Anchor: "anchor", Secondary: []string{"second"}, Floor: []string{"weak", "weaker"}, Candidates: []string{"cheap", "steady"}}
	_, in := mustCollect(b, plan, nil)
	for b.Loop() {
		if _, err := calibrate.Analyze(plan, in); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(len(in.Rows)), "rows")
}
