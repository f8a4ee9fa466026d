package metrics

import (
	"math"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// replacementSlopes returns, for each task, how much the logarithm of the cells'
// escalation CPSC rises for each dollar of R_t.
func replacementSlopes(cells []*cell) []float64 {
	total := stat.Sum(ratioOf(cells, Escalation).Num)
	return mapped(cells, func(c *cell) float64 {
		if total == 0 {
			return 0
		}
		return c.weight() * (1 - c.rate()) / total
	})
}

// withReplacementError widens the interval of a cost, or of a ratio of costs,
// by the uncertainty of each R_t. Those come from separate attempts, so their
// effects add in quadrature, to each other and to the distance from the value to
// each bound on the log scale (the method of variance estimates recovery).
// R_t has a 95% interval, which is scaled to the level.
func withReplacementError(e Estimate, cells []*cell, slopes []float64, level stat.Level) Estimate {
	var down, up float64
	for i, c := range cells {
		r := c.task.Replacement.Or(schema.USD{})
		below := max(0, r.Sub(c.task.ReplacementLow.Or(r)).Dollars())
		above := max(0, c.task.ReplacementHigh.Or(r).Sub(r).Dollars())
		if c.task.ReplacementLow.OK() && !c.task.ReplacementHigh.OK() {
			above = math.Inf(1) // its confirmation could not bound it
		}
		if slopes[i] < 0 {
			below, above = above, below
		}
		if slopes[i] != 0 {
			below, above = slopes[i]*below, slopes[i]*above
			down, up = down+float64(below*below), up+float64(above*above)
		}
	}
	widened := func(bound, squares float64) float64 {
		sampling, replacement := stat.Log(bound/e.Value), stat.Log(1+float64(level.Z()/stat.Z95*math.Sqrt(squares)))
		return stat.Exp(math.Sqrt(float64(sampling*sampling) + float64(replacement*replacement)))
	}
	if down > 0 {
		e.Low = e.Value / widened(e.Low, down)
	}
	if up > 0 {
		e.High = e.Value * widened(e.High, up)
	}
	return e
}
