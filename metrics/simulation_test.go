package metrics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// A population holds the rows of each task. Suites are drawn from it with
// replacement, so its own figures are the truth.
type population [][]schema.Row

func populationOf(rows []schema.Row, policies ...string) population {
	var p population
	index := map[string]int{}
	for _, policy := range policies {
		for _, row := range rows {
			if row.Label() != policy {
				continue
			}
			if _, ok := index[row.Task.Name]; !ok {
				index[row.Task.Name], p = len(p), append(p, nil)
			}
			row.Origin = schema.Origin{}
			p[index[row.Task.Name]] = append(p[index[row.Task.Name]], row)
		}
	}
	return p
}

func (p population) suite(random *rand.Rand, tasks int) []schema.Row {
	rows := make([]schema.Row, 0, tasks*len(p[0]))
	for t := range tasks {
		name := fmt.Sprint("t", t)
		for _, row := range p[random.IntN(len(p))] {
			row.Task.Name = name
			rows = append(rows, row)
		}
	}
	return rows
}

// strongest are the eight models of the SWE-bench matrix that solve the most.
var strongest = []string{
	"claude-opus-4-5-20251101", "gemini-3-pro-preview-20251118", "sonnet-4-5-20250929", "gpt-5.1-2025-11-13",
	"gpt-5", "claude-sonnet-4-20250514", "minimax-m2", "deepseek-v3.2-reasoner",
}

// delivered returns the share of suites of a design in which Compare finds a gap.
func delivered(t *testing.T, measure metrics.Measure, suites int, suite func() []schema.Row) float64 {
	found := 0
	for seed := range suites {
		rows := suite()
		if measure != metrics.ByCost { // spare the test of costs
			edited(rows, func(_ int, r *schema.Row) { r.Cost = schema.Cost{} })
		}
		pair := mustCompare(t, rows, schema.RepairLoop(), metrics.Options{Interval: metrics.NoIntervals, Seed: uint64(seed)}, "").Pairs[0]
		if measure == metrics.BySolveRate && pair.SolveRate.P <= 0.05 || pair.Cost != nil && pair.Cost.P <= 0.05 {
			found++
		}
	}
	return float64(found) / float64(suites)
}

func checkPower(t *testing.T, o *metrics.Outlook, d metrics.Design, suites int, suite func() []schema.Row) {
	t.Helper()
	got := delivered(t, o.Target.Measure, suites, suite)
	t.Logf("%s, %s and %s, gap %.3f: %d tasks x %d promise %.1f%% and deliver %.1f%%",
		o.Target.Measure, o.Target.A, o.Target.B, o.Target.Gap, d.Tasks, d.Replicates, 100*d.Power, 100*got)
	if math.Abs(got-d.Power) > 0.05 {
		t.Errorf("delivered power = %.3f, want within 0.05 of %.3f", got, d.Power)
	}
}

func TestReferencePower(t *testing.T) {
	rows := referenceRows(t, "swebench/bash-only.csv", "")
	for _, c := range []struct {
		measure metrics.Measure
		a, b    int
	}{
		{metrics.BySolveRate, 0, 4}, {metrics.BySolveRate, 0, 7}, {metrics.BySolveRate, 2, 6},
		{metrics.ByCost, 0, 1}, {metrics.ByCost, 2, 3}, {metrics.ByCost, 4, 5}, {metrics.ByCost, 3, 7},
		{metrics.ByCost, 0, 4}, {metrics.ByCost, 6, 7},
	} {
		o := mustPlan(t, rows, metrics.Goal{A: strongest[c.a], B: strongest[c.b], Measure: c.measure})
		p, random, d := populationOf(rows, o.Target.A, o.Target.B), rand.New(rand.NewPCG(2, 0)), o.Designs[0]
		checkPower(t, o, d, 500, func() []schema.Row { return p.suite(random, d.Tasks) })
	}
}
