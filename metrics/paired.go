package metrics

import (
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// differences returns A's mean minus B's on each shared task.
func (m *match) differences(measure Measure) []float64 {
	ds := stat.Difference(mapped(m.a, measure.of), mapped(m.b, measure.of))
	for i, d := range ds {
		if math.Abs(d) < slack { // equal means, summed in another order
			ds[i] = 0
		}
	}
	return ds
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
		all, weighted = append(all, d), append(weighted, stat.Product(ds, weights))
		return d
	}
	for _, m := range group {
		rates, scores := m.differences(BySolveRate), m.differences(ByScore)
		m.SolveRate, m.Score = add(rates), add(scores)
		m.Correlation = correlation(mapped(m.a, (*cell).credit), mapped(m.b, (*cell).credit))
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
	for _, m := range group {
		if m.Unavailable != "" {
			continue
		}
		j, why := s.costRatioJob(m.a, m.b, func(e Estimate) {
			m.Cost.Ratio, m.Cost.LogRatio = e, Estimate{stat.Log(e.Value), stat.Log(e.Low), stat.Log(e.High)}
		})
		if m.Unavailable = why; why == "" {
			m.Cost = new(CostRatio)
			jobs, costs = append(jobs, j), append(costs, m.Cost)
		}
	}
	resample(jobs, s.pairIntervals)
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
