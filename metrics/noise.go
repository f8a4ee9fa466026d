package metrics

import (
	"errors"
	"math"

	"github.com/assay-eval/assay/internal/stat"
)

// noise is what a pilot shows of the per-task difference between two policies.
// With r replicates its variance is between + within/r.
type noise struct {
	between, within float64
	replicated      bool      // or else all of the variance is put between tasks
	low, high       float64   // the variance's 95% interval, as multiples of it
	shape           []float64 // the differences, scaled to mean 0 and variance 1; nil if all are equal
	seed            uint64
	tasks           int
	gap             float64 // as Goal.Gap measures it
}

// fit measures the noise in a pilot's pair.
func (s *Sample) fit(m *match, measure Measure) (*noise, error) {
	if m.Tasks < 2 {
		return nil, errors.New("they share fewer than two tasks")
	}
	weights := mapped(m.a, (*cell).weight)
	n := &noise{tasks: m.Tasks, replicated: true, low: 1, high: 1, seed: s.opts.Seed}
	if measure == ByCost {
		if m.Unavailable != "" {
			return nil, errors.New(m.Unavailable)
		}
		j, why := s.costRatioJob(m.a, m.b, nil)
		if why != "" {
			return nil, errors.New(why)
		}
		ratio := j.statistic[0].Value() / j.statistic[1].Value()
		n.gap = 1 - min(ratio, 1/ratio)
	} else {
		n.gap = math.Abs(stat.Mean(m.differences(measure), weights))
	}

	// Unequal weights make each task count for less.
	total := stat.Sum(weights)
	inflation := float64(m.Tasks) * stat.Sum(stat.Product(weights, weights)) / (total * total)
	var means [2][]float64
	var inPilot float64 // the part of the pilot's variance that came from within tasks
	for side, cells := range [][]*cell{m.a, m.b} {
		var within, perReplicate float64
		var ok bool
		means[side], within, perReplicate, ok = decompose(cells, s.influence(cells, measure))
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
	return n, nil
}

// influence returns the value of an attempt whose mean estimates the measure. For
// cost that is its first-order effect on the logarithm of CPSC.
func (s *Sample) influence(cells []*cell, measure Measure) func(*task, *attempt) float64 {
	switch measure {
	case BySolveRate:
		return func(_ *task, a *attempt) float64 { return indicator(a.passed()) }
	case ByScore:
		return func(_ *task, a *attempt) float64 { return a.credit }
	}
	ratio, total := ratioOf(cells, s.variant), stat.Sum(mapped(cells, (*cell).weight))
	charge, rate := stat.Sum(ratio.Num)/total, stat.Sum(ratio.Den)/total
	return func(t *task, a *attempt) float64 {
		return t.charge(a, s.variant).Dollars()/charge - indicator(a.passed())/rate
	}
}

// decompose returns each cell's mean value, the pooled variance within cells, and
// the mean of 1/replicates. It is not ok unless most cells have replicates.
func decompose(cells []*cell, value func(*task, *attempt) float64) (means []float64, within, perReplicate float64, ok bool) {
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
