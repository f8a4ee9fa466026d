package metrics

import (
	"cmp"
	"errors"
	"math"

	"github.com/assay-eval/assay/internal/stat"
)

// noise is what a pilot shows of the per-task difference between two policies.
// With r replicates its variance is between + within/r.
type noise struct {
	effect          float64 // its mean, if the gap is the target's
	between, within float64
	replicated      bool      // or else all of the variance is put between tasks
	low, high       float64   // the variance's 95% interval, as multiples of it
	shape           []float64 // the differences, scaled to mean 0 and variance 1; nil if all are equal
	seed            uint64
}

// pilotGap returns the gap that a pair shows, as Goal.Gap measures it. It turns
// the pair so that the first has the higher value.
func (s planner) pilotGap(m *match, measure Measure) (float64, error) {
	if m.Tasks < 2 {
		return 0, errors.New("they share fewer than two tasks")
	}
	if measure != ByCost {
		gap := stat.Mean(m.differences(measure), mapped(m.a, (*cell).weight))
		if gap < 0 {
			m.a, m.b = m.b, m.a
		}
		return math.Abs(gap), nil
	}
	j, why := s.costRatioJob(m.a, m.b, nil)
	if why = cmp.Or(m.Unavailable, why); why != "" {
		return 0, errors.New(why)
	}
	ratio := j.statistic[0].Value() / j.statistic[1].Value()
	if ratio < 1 {
		m.a, m.b = m.b, m.a
	}
	return 1 - min(ratio, 1/ratio), nil
}

// fit measures the noise in a pair that pilotGap has turned.
func (s planner) fit(m *match, t Target) *noise {
	weights := mapped(m.a, (*cell).weight)
	n := &noise{replicated: true, low: 1, high: 1, seed: s.opts.Seed}
	var values [2]attemptValue
	values, n.effect = s.tested(m, t)

	// Unequal weights make each task count for less.
	total := stat.Sum(weights)
	inflation := float64(m.Tasks) * stat.Sum(stat.Product(weights, weights)) / (total * total)
	var means [2][]float64
	var inPilot float64 // the part of the pilot's variance that came from within tasks
	for side, cells := range [][]*cell{m.a, m.b} {
		var within, perReplicate float64
		var ok bool
		means[side], within, perReplicate, ok = decompose(cells, values[side])
		n.replicated = n.replicated && ok
		n.within += float64(inflation * within)
		inPilot += float64(inflation * within * perReplicate)
	}
	if !n.replicated {
		n.within, inPilot = 0, 0
	}
	ds := stat.Difference(means[0], means[1])
	se := stat.StandardError(ds, weights)
	n.between = max(0, float64(se*se*float64(m.Tasks))-inPilot)

	centre := stat.Mean(ds, weights)
	residuals := stat.Product(weights, mapped(ds, func(d float64) float64 { return d - centre }))
	if se > slack {
		in := s.opts.bootstrap().Means([][]float64{stat.Product(residuals, residuals)}, nil)[0]
		n.low, n.high = in.Low/in.Value, in.High/in.Value
		n.shape = mapped(residuals, func(x float64) float64 { return x / math.Sqrt(in.Value) })
	}
	return n
}

type attemptValue func(*task, *attempt) float64

// tested returns, for each side of the pair, the value of an attempt that the test
// compares, and the mean difference of those values at the target's gap. For cost
// that is the attempt's share of the test's statistic, the log ratio, once the
// dearer policy's charges are scaled to open that gap.
func (s planner) tested(m *match, t Target) (values [2]attemptValue, effect float64) {
	if t.Measure != ByCost {
		value := func(_ *task, a *attempt) float64 {
			if t.Measure == ByScore {
				return a.credit
			}
			return indicator(a.passed())
		}
		return [2]attemptValue{value, value}, t.Gap
	}
	total, scale := stat.Sum(mapped(m.a, (*cell).weight)), [2]float64{(1 - t.PilotGap) / (1 - t.Gap), 1}
	var charge, rate [2]float64
	for side, cells := range [][]*cell{m.a, m.b} {
		ratio := ratioOf(cells, s.variant)
		charge[side], rate[side] = scale[side]*stat.Sum(ratio.Num)/total, stat.Sum(ratio.Den)/total
	}
	charges, rates := logMean(charge[0], charge[1]), logMean(rate[0], rate[1])
	for side := range values {
		values[side] = func(t *task, a *attempt) float64 {
			return scale[side]*t.charge(a, s.variant).Dollars()/charges - indicator(a.passed())/rates
		}
	}
	return values, -stat.Log(1 - t.Gap)
}

// logMean returns the divisor that turns the difference of two positive numbers
// into the logarithm of their ratio.
func logMean(a, b float64) float64 {
	if math.Abs(a-b) <= slack*a {
		return a
	}
	return (a - b) / stat.Log(a/b)
}

// decompose returns each cell's mean value, the pooled variance within cells, and
// the mean of 1/replicates. It is not ok unless most cells have replicates.
func decompose(cells []*cell, value attemptValue) (means []float64, within, perReplicate float64, ok bool) {
	var variances, freedom []float64
	for _, c := range cells {
		values := mapped(c.scored, func(a *attempt) float64 { return value(c.task, a) })
		means = append(means, stat.Mean(values, nil))
		perReplicate += 1 / float64(len(values)*len(cells))
		if len(values) > 1 {
			variances, freedom = append(variances, stat.Variance(values)), append(freedom, float64(len(values)-1))
		}
	}
	if 2*len(variances) < len(cells) {
		return means, 0, perReplicate, false
	}
	return means, stat.Mean(variances, freedom), perReplicate, true
}
