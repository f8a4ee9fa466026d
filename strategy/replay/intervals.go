package replay

import (
	"cmp"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func (s *study) bootstrap() stat.Bootstrap {
	return stat.Bootstrap{Seed: s.opts.Seed, Resamples: s.opts.Resamples, Level: stat.Level(s.opts.Level)}
}

func (s *study) addIntervals(summaries []Summary, all []series, baseline int) {
	var outcomes []stat.Outcomes
	var columns [][]float64
	equal := slices.Repeat([]float64{1}, len(all[0].cost))
	for _, by := range all {
		outcomes = append(outcomes, stat.Outcomes{Weights: equal, Costs: by.cost, Charges: by.cost, Rates: by.passed})
		columns = append(columns, by.cost, by.regret)
	}
	perSuccess, means, versus := s.bootstrap().Costs(outcomes), s.bootstrap().Means(columns, nil), s.compare(all, baseline)
	for i := range summaries {
		sum := &summaries[i]
		if sum.Passes > 0 {
			sum.CPSC.RoutingPolicy = schema.Some(metrics.Estimate(perSuccess[i].Interval))
		}
		n, regret := float64(sum.Tasks), means[2*i+1]
		sum.PassRate = metrics.Estimate(stat.Wilson(float64(sum.Passes)/n, n, s.bootstrap().Level.Z()))
		sum.MeanCost, sum.Versus = metrics.Estimate(means[2*i]), versus[i]
		sum.Regret = metrics.Estimate{Value: n * regret.Value, Low: n * regret.Low, High: n * regret.High}
	}
}

func (s *study) compare(all []series, baseline int) []Comparison {
	base := all[baseline]
	comparisons := make([]Comparison, len(all))
	var ratios []stat.Ratio
	for i, by := range all {
		var won, lost float64
		for at, passed := range by.passed {
			won, lost = won+max(passed-base.passed[at], 0), lost+max(base.passed[at]-passed, 0)
		}
		if i != baseline {
			comparisons[i].PassRate = metrics.Estimate(stat.PairedScore(won, lost, float64(len(by.passed)), s.bootstrap().Level.Z()))
		}
		ratios = append(ratios, stat.Ratio{Num: by.cacheAware, Den: base.cacheAware})
	}
	if stat.Sum(base.cacheAware) > 0 {
		for i, ratio := range s.bootstrap().Ratios(ratios) {
			comparisons[i].CostRatio = schema.Some(metrics.Estimate(ratio))
		}
	}
	return comparisons
}

// addSensitivity scores the same episodes again without the violating tasks.
func (s *study) addSensitivity(summaries []Summary, all []series, baseline int) {
	var kept []int
	for at, t := range s.scored {
		if _, violates := slices.BinarySearch(s.violations.Tasks, s.tasks[t].Name); !violates {
			kept = append(kept, at)
		}
	}
	if len(kept) == 0 || len(kept) == len(s.scored) {
		return
	}
	rest := make([]series, len(all))
	for i, by := range all {
		for _, at := range kept {
			rest[i].passed, rest[i].cacheAware = append(rest[i].passed, by.passed[at]), append(rest[i].cacheAware, by.cacheAware[at])
		}
	}
	for i, versus := range s.compare(rest, baseline) {
		sum := &summaries[i]
		sum.Sensitivity = &Sensitivity{Tasks: len(kept), Versus: versus, Flips: flips(sum.Versus, versus)}
		for _, at := range kept {
			sum.Sensitivity.add(totalsOf(sum.Episodes[at]))
		}
	}
}

func flips(with, without Comparison) []string {
	sides := func(e metrics.Estimate, even float64) [3]int {
		return [3]int{cmp.Compare(e.Value, even), max(cmp.Compare(e.Low, even), 0), min(cmp.Compare(e.High, even), 0)}
	}
	names := []string{}
	if sides(with.PassRate, 0) != sides(without.PassRate, 0) {
		names = append(names, "pass_rate_difference")
	}
	a, aOK := with.CostRatio.Get()
	b, bOK := without.CostRatio.Get()
	if aOK && bOK && sides(a, 1) != sides(b, 1) {
		names = append(names, "cost_ratio")
	}
	return names
}
