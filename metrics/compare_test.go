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
