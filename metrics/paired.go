package metrics

import (
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// differences returns A's mean minus B's on each shared task.
func (m *match) differences(measure Measure) []float64 {
	return gaps(mapped(m.a, measure.of), mapped(m.b, measure.of))
}

func gaps(a, b []float64) []float64 {
	ds := stat.Difference(a, b)
	for i, d := range ds {
		if math.Abs(d) < slack { // equal means, summed in another order
			ds[i] = 0
		}
	}
	return ds
}

// perSlice remembers f of each slice of cells. A policy brings the same slice to each
// of its pairs in which no task is unmatched.
func perSlice[V any](f func([]*cell) V) func([]*cell) V {
	type slice struct {
		first **cell
		len   int
	}
	known := map[slice]V{}
	return func(cells []*cell) V {
		if len(cells) == 0 {
			return f(cells)
		}
		v, ok := known[slice{&cells[0], len(cells)}]
		if !ok {
			v = f(cells)
			known[slice{&cells[0], len(cells)}] = v
		}
		return v
	}
}

// compareOutcomes fills in the solve rates and scores of matches on the same tasks.
func (s comparer) compareOutcomes(group []*match) {
	weights := mapped(group[0].a, (*cell).weight)
	var all, partial []*Difference
	var weighted, partialColumns [][]float64
	add := func(ds []float64) *Difference {
		d := &Difference{Difference: Estimate(stat.PairedRates(ds, weights, s.opts.level()))}
		for _, x := range ds {
			d.Wins, d.Losses = d.Wins+int(indicator(x > 0)), d.Losses+int(indicator(x < 0))
		}
		d.Ties = len(ds) - d.Wins - d.Losses
		if !group[0].untested {
			all, weighted = append(all, d), append(weighted, stat.Product(ds, weights))
		}
		return d
	}
	ratesOf := perSlice(func(cells []*cell) []float64 { return mapped(cells, (*cell).rate) })
	scoresOf := perSlice(func(cells []*cell) []float64 { return mapped(cells, (*cell).credit) })
	for _, m := range group {
		rates, scores := gaps(ratesOf(m.a), ratesOf(m.b)), gaps(scoresOf(m.a), scoresOf(m.b))
		m.SolveRate, m.Score = add(rates), add(scores)
		m.Correlation = correlation(scoresOf(m.a), scoresOf(m.b))
		// Differences that do not vary would bootstrap to an interval of no width.
		if !slices.Equal(rates, scores) && slices.Max(scores)-slices.Min(scores) > slack && s.opts.Interval != NoIntervals {
			partial, partialColumns = append(partial, m.Score), append(partialColumns, scores)
		}
	}
	for i, in := range s.opts.bootstrap().Means(partialColumns, weights) {
		partial[i].Difference = Estimate(in)
	}
	for i, test := range stat.SignFlips(weighted, s.opts.Seed) {
		all[i].P, all[i].Exact = test.P, test.Exact
	}
}

// compareCosts fills in the cost ratios of matches on the same tasks.
func (s comparer) compareCosts(group []*match) {
	var jobs []ratioJob
	var costs []*CostRatio
	outcomes := perSlice(func(cells []*cell) stat.Outcomes { return outcomesOf(cells, s.variant) })
	for _, m := range group {
		if m.Unavailable != "" {
			continue
		}
		j, why := s.ratioJobOf([2]stat.Outcomes{outcomes(m.a), outcomes(m.b)}, m.a, m.b, func(e Estimate) {
			m.Cost.Ratio, m.Cost.LogRatio = e, Estimate{stat.Log(e.Value), stat.Log(e.Low), stat.Log(e.High)}
		})
		if m.Unavailable = why; why == "" {
			m.Cost = new(CostRatio)
			jobs, costs = append(jobs, j), append(costs, m.Cost)
		}
	}
	if resample(jobs, s.pairIntervals); group[0].untested {
		return
	}
	pairs := mapped(jobs, func(j ratioJob) [2]stat.Outcomes { return j.statistic })
	for i, test := range stat.Swaps(mapped(pairs, ratiosOf), s.opts.Seed) {
		costs[i].P = test.P
	}
	if s.opts.Interval != NoIntervals && group[0].Tasks > 1 {
		for i, share := range s.opts.bootstrap().Below(pairs, s.opts.method() == Cautious) {
			costs[i].ProbCheaper = schema.Some(share)
		}
	}
}
