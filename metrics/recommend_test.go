package metrics_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// tasksOf repeats a task's outcomes.
func tasksOf(n int, outcomes string) string { return strings.Repeat(outcomes+" ", n) }

func TestRecommendsTheCheapestAboveTheFloor(t *testing.T) {
	rows := slices.Concat(runs("flaky", 0.1, tasksOf(10, "PF")), runs("good", 1, tasksOf(10, "PP")), runs("dear", 9, tasksOf(10, "PP")))
	r := mustScore(t, rows, metrics.Options{})
	// Ten tasks allow 30.85% to fail (Clopper and Pearson), at eight times the mean cost.
	within(t, "top", r.Recommendation.CPSC.Or(metrics.Estimate{}).High, 1+8*0.3085/0.6915)
	mentions(t, r.Recommendation, "Use good: it costs $1.00 per success (95% interval $1.00 to $4.",
		") with 100% solved, and is the cheapest of 2 eligible policies in 100% of resamples.")
	equal(t, "first", []any{r.Policies[0].Name, r.Policies[0].Ineligible}, []any{"flaky", "below the 90% floor"})
	equal(t, "with no floor", mustScore(t, rows, metrics.Options{Floor: schema.Some(0.0)}).Recommendation.Policy, "flaky")

	none := mustScore(t, slices.Concat(runs("a", 0.1, "P F"), runs("b", 1, "PP PF")), metrics.Options{}).Recommendation
	equal(t, "verdict", none.Verdict, metrics.NoneEligible)
	mentions(t, none, "most reliable is b, with 75%", "cheapest is a, at $0.200")
}

func TestCannotTell(t *testing.T) {
	// Each is cheaper on two of four tasks, a by a little more. So a wins the
	// resamples that hold two or more of its tasks: 11 in 16.
	a := edited(runs("a", 1, "P P P P"), func(i int, r *schema.Row) { r.Cost.List = someUSD([]float64{0.4, 0.4, 1.5, 1.5}[i]) })
	r := mustScore(t, slices.Concat(a, runs("b", 1, "P P P P"), runs("c", 90, "P P P P")), metrics.Options{Interval: metrics.Studentized})
	rec := r.Recommendation
	equal(t, "answer", []any{rec.Verdict, rec.Policy, rec.Tied}, []any{metrics.CannotTell, "a", []string{"b"}})
	mentions(t, rec, "Cannot tell a apart from b: the first leads at $0.950", "but the lead is within the margin of error.")
	if p := rec.ProbCheapest.Or(0); math.Abs(p-11.0/16) > 0.02 {
		t.Errorf("P(cheapest) = %v, want about 11/16", p)
	}
	equal(t, "extended", []any{len(r.Extensions), r.Extensions[1].Policy, r.Extensions[1].Attempts}, []any{2, "b", 4 * 19})

	twins := mustScore(t, slices.Concat(runs("a", 1, "P P P"), runs("b", 1, "P P P")), metrics.Options{})
	equal(t, "twins", []any{twins.Recommendation.Verdict, twins.Policies[1].Rank, twins.Policies[1].ProbCheapest.Or(0)}, []any{metrics.CannotTell, 1, 0.5})
	equal(t, "one task", mustScore(t, slices.Concat(runs("a", 1, "P"), runs("b", 9, "P")), metrics.Options{}).Recommendation.Verdict, metrics.CannotTell)
}

func TestAFreePolicyWins(t *testing.T) {
	rec := mustScore(t, slices.Concat(runs("free", 0, "P P P"), runs("paid", 1, "P P P")), metrics.Options{}).Recommendation
	equal(t, "answer", []any{rec.Verdict, rec.Policy, valueOf(rec.CPSC)}, []any{metrics.Recommended, "free", 0.0})
}

func TestEasyTasksAloneDoNotWin(t *testing.T) {
	full := edited(runs("full", 1, tasksOf(10, "P")), func(i int, r *schema.Row) { r.Cost.List = someUSD(1 + 100*float64(i/9)) })
	r := mustScore(t, slices.Concat(full, runs("few", 2, "P P")), metrics.Options{})
	equal(t, "winner", r.Recommendation.Policy, "full")
	mentions(t, named(t, r, "few").Ineligible, "20% of the basket")
	mentions(t, r.Recommendation, "too few tasks to judge: few.")

	// It skipped only the dear task, but is dearer on all that they share.
	rec := mustScore(t, slices.Concat(full, runs("most", 2, tasksOf(9, "P"))), metrics.Options{}).Recommendation
	equal(t, "answer", []any{rec.Verdict, rec.Tied}, []any{metrics.CannotTell, []string{"full"}})
}

func TestExtensionRule(t *testing.T) {
	for outcomes, want := range map[string]int{"PPPPPPPFFF": 0, "PPPPPPPPFF": 10, "PPPPPPPPPF": 10, "PPPPPPPPPP": 0, "PPPPPPPPPFPPPPPPPPPF": 0} {
		got := 0
		for _, x := range mustScore(t, runs("m", 1, outcomes), metrics.Options{}).Extensions {
			got += x.Cells["t00"]
		}
		equal(t, outcomes, got, want)
	}
	rows := slices.Concat(runs("cheap", 1, tasksOf(3, "PPPPP")), runs("dear", 5, tasksOf(3, "PPPPF")))
	equal(t, "a dearer policy cannot matter", mustScore(t, rows, metrics.Options{}).Extensions, nil)
}

func TestExclusionsAreShownBothWays(t *testing.T) {
	rows := slices.Concat(runs("shaky", 1, "PX PW PX PP"), runs("steady", 2, "PP PP PP PP"))
	rows[1].Cost = schema.Cost{} // charged the policy's mean
	r := mustScore(t, rows, metrics.Options{})
	equal(t, "winner", r.Recommendation.Policy, "shaky")
	equal(t, "causes", r.Policies[0].Exclusions, map[string]int{"provider_fault": 2, "wall_clock": 1})
	alt := r.ExcludedAsFailures
	equal(t, "as failures", []any{alt.Winner, alt.Changed, alt.Policies[0].SolveRate.Or(0), alt.Policies[0].CPSC.Or(0)}, []any{"steady", true, 0.625, 1.6})
	mentions(t, r, "2 met a fault of the provider", "the winner changes to steady")
}

func TestSuspectTasks(t *testing.T) {
	rows := slices.Concat(runs("cheap", 1, "P P P F"), runs("dear", 2, "P P P P"))
	r := mustScore(t, rows, metrics.Options{Suspect: []string{"t03", "gone"}})
	equal(t, "without t03", []any{r.Recommendation.Policy, r.WithoutSuspects.Winner, r.WithoutSuspects.Changed}, []any{"dear", "cheap", true})
	mentions(t, r.Warnings, "gone")
	mentions(t, mustScore(t, rows, metrics.Options{Suspect: []string{"t00"}}), "Without 1 suspect task (t00), the winner is still dear.")
	mentions(t, mustScore(t, rows, metrics.Options{Suspect: []string{"t00", "t01", "t02", "t03"}}), "the answer changes")
	equal(t, "left out for good", mustScore(t, rows, metrics.Options{Without: []string{"t03"}}).Recommendation.Policy, "cheap")
}

func TestStandInsAreLabelled(t *testing.T) {
	rows := edited(slices.Concat(runs("a", 1, "P P"), runs("b", 2, "P P")), func(_ int, r *schema.Row) { r.Model.StandIn = true })
	r := mustScore(t, rows, metrics.Options{})
	for _, text := range []any{r, r.Recommendation, mustCompare(t, rows, schema.RepairLoop(), metrics.Options{}, ""), mustPlan(t, rows, metrics.Goal{})} {
		mentions(t, text, "a (stand-in)")
	}
	rows = edited(runs("stand-in-a", 1, "P P"), func(_ int, r *schema.Row) { r.Model.StandIn = true })
	mentions(t, mustScore(t, rows, metrics.Options{}).Recommendation, "Use stand-in-a: ")
}

func TestTheAnswerNamesAnUnpricedRival(t *testing.T) {
	rows := slices.Concat(runs("cheap", 1, "P P P"), runs("weak", 1, "P F F"), runs("dear", 9, "P P P"))
	rows[0].Cost, rows[3].Cost = schema.Cost{}, schema.Cost{}
	mentions(t, mustScore(t, rows, metrics.Options{}).Recommendation, "Use dear", "; reliable enough, but unpriced: cheap.")
}
