package metrics_test

import (
	"math"
	"slices"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func TestCompareAlignsByTask(t *testing.T) {
	rows := slices.Concat(runs("a", 1, "PP PP PF PF PP -"), runs("b", 3, "FF PF PF PP - PP"))
	c := mustCompare(t, rows, schema.RepairLoop(), metrics.Options{}, "b")
	pair := c.Pairs[0]
	equal(t, "alignment", []any{pair.A, pair.Tasks, pair.OnlyA, pair.OnlyB}, []any{"a", 4, []string{"t04"}, []string{"t05"}})
	// The differences are 1, 1/2, 0 and -1/2, and six of eight sign patterns sum as far from 0.
	d := pair.SolveRate
	equal(t, "difference", []any{d.Difference.Value, d.Wins, d.Ties, d.Losses, d.P, d.Exact}, []any{0.25, 2, 1, 1, 0.75, true})
	equal(t, "cost ratio", []float64{pair.Cost.Ratio.Value, pair.Cost.LogRatio.Value}, []float64{(1 / 0.75) / (3 / 0.5), math.Log(2.0 / 9)})
	equal(t, "correlation", pair.Correlation.Or(0), -0.25/math.Sqrt(0.25*0.5))
	mentions(t, c, "a has no scored attempt there: t05")
}

func TestALeaderGoesByTheIntervalAlone(t *testing.T) {
	for want, ratio := range map[string]metrics.Estimate{
		"": {Value: 0.75, Low: 0.536, High: 1.06}, "a": {Value: 0.75, Low: 0.6, High: 0.99}, "b": {Value: 2, Low: 1.01, High: math.Inf(1)},
	} {
		pair := metrics.Pair{A: "a", B: "b", Cost: &metrics.CostRatio{Ratio: ratio, Significance: metrics.Significance{Holm: 0.036}}}
		leader, settled := pair.Leader(metrics.ByCost)
		equal(t, "cost", []any{leader, settled}, []any{want, want != ""})
		_, settled = pair.Leader(metrics.BySolveRate)
		equal(t, "a measure that the pair lacks", settled, false)
	}
	for want, b := range map[string]string{"a": tasksOf(12, "F"), "": tasksOf(11, "P") + "F"} {
		pair := mustCompare(t, slices.Concat(runs("a", 1, tasksOf(12, "P")), runs("b", 1, b)), schema.RepairLoop(), metrics.Options{}, "a").Pairs[0]
		leader, _ := pair.Leader(metrics.BySolveRate)
		equal(t, "solve rate", leader, want)
	}
}

// The rival's price rises through the point at which the two can be told apart.
func TestALeaderAgreesWithTheRecommendation(t *testing.T) {
	opts, seen := metrics.Options{Floor: schema.Some(0.0), Resamples: 400}, map[bool]bool{}
	for price := 1.0; price < 4; price *= 1.05 {
		rows := slices.Concat(runs("a", 1, tasksOf(5, "PP PF PP")), runs("b", price, tasksOf(5, "PF PP PF")))
		result, err := metrics.Score(rows, schema.RepairLoop(), opts)
		if err != nil {
			t.Fatal(err)
		}
		for _, against := range []string{"a", "b"} {
			_, settled := mustCompare(t, rows, schema.RepairLoop(), opts, against).Pairs[0].Leader(metrics.ByCost)
			equal(t, "settled", settled, result.Recommendation.Verdict == metrics.Recommended)
			seen[settled] = true
		}
	}
	equal(t, "verdicts seen", len(seen), 2)
}

func TestAgreementIsNotCertainty(t *testing.T) {
	rows := slices.Concat(runs("a", 1, tasksOf(20, "PP")), runs("b", 1, tasksOf(20, "PP")))
	bound := 3.841458820694124 / 23.841458820694124 // z² / (n + z²)
	pair := mustCompare(t, rows, schema.RepairLoop(), metrics.Options{}, "").Pairs[0]
	equal(t, "solve rate", pair.SolveRate.Difference, metrics.Estimate{Low: -bound, High: bound})
	equal(t, "score", pair.Score.Difference, pair.SolveRate.Difference)
}

func TestFamiliesAndTiers(t *testing.T) {
	rows := slices.Concat(runs("top", 9, tasksOf(12, "P")), runs("near", 1, tasksOf(11, "P")+"F"), runs("low", 1, tasksOf(3, "P")+tasksOf(9, "F")))
	holm := func(c *metrics.Comparison) map[string]float64 {
		ps := map[string]float64{}
		for _, p := range c.Pairs {
			ps[p.A+"-"+p.B] = p.SolveRate.Holm
		}
		return ps
	}
	all := mustCompare(t, rows, schema.RepairLoop(), metrics.Options{}, "")
	equal(t, "all pairs", holm(all), map[string]float64{"top-near": 1, "top-low": 3 * 2.0 / 512, "near-low": 2 * 2.0 / 256})
	equal(t, "tiers", all.Tiers, [][]string{{"top", "near"}, {"low"}})
	equal(t, "cheapest tier", all.CostTiers[0], []string{"near"})
	against := mustCompare(t, rows, schema.RepairLoop(), metrics.Options{}, "top")
	equal(t, "against one", holm(against), map[string]float64{"near-top": 1, "low-top": 2 * 2.0 / 512})
	equal(t, "tiers", against.Tiers, nil)
}

func TestRubricProtocolComparesScores(t *testing.T) {
	rows := slices.Concat(scoredRuns("a", 1, 0.9, 0.8, 0.7, 0.9, 0.8, 0.7, 0.6), scoredRuns("b", 1, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.5))
	c := mustCompare(t, rows, schema.RubricGraded(), metrics.Options{}, "")
	d := c.Pairs[0].Score
	equal(t, "score", []float64{d.Difference.Value, d.P}, []float64{0.4, 2.0 / 128})
	if d.Difference.Low < 0.1 || d.Difference.High > 0.8 {
		t.Errorf("interval = %v, which is beyond the tasks' own differences", d.Difference)
	}
	equal(t, "tiers", c.Tiers, [][]string{{"a"}, {"b"}})
	mentions(t, c.Pairs[0].Unavailable, "no verified successes")
}

func TestCompareSaysWhatItCannot(t *testing.T) {
	rows := slices.Concat(runs("a", 1, "P -"), runs("b", 1, "- P"))
	equal(t, "disjoint", mustCompare(t, rows, schema.RepairLoop(), metrics.Options{}, "").Pairs[0].Unavailable, "no shared tasks")
	_, err := metrics.Compare(rows, schema.RepairLoop(), metrics.Options{}, metrics.Family{Against: "c"})
	mentions(t, err, `no policy "c"`, `"a" and "b"`)
	_, err = metrics.Compare(rows[:1], schema.RepairLoop(), metrics.Options{}, metrics.Family{})
	mentions(t, err, "two policies")
}
