package replay

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func (s *study) bootstrap() stat.Bootstrap {
	return stat.Bootstrap{Seed: s.opts.Seed, Resamples: s.opts.Resamples, Level: stat.Level(s.opts.Level)}
}

// Resampling expected values leaves out the check's own noise, which a live run on
// as many tasks would have. Intervals of rates count each task as one trial, which
// includes it, and those of costs are widened by its variance.
func (s *study) addIntervals(summaries []Summary, all []series, baseline int, bestModel series, bestReward []float64) {
	var outcomes []stat.Outcomes
	var columns [][]float64
	equal := slices.Repeat([]float64{1}, len(all[0].cost))
	for _, by := range all {
		regret := make([]float64, len(bestReward))
		for at, o := range by.outcomes {
			regret[at] = bestReward[at] - s.reward(by.passed[at], o.meanUSD(ending.cost))
		}
		outcomes = append(outcomes, stat.Outcomes{Weights: equal, Costs: by.cost, Charges: by.cost, Rates: by.passed})
		columns = append(columns, by.cost, regret)
	}
	level := s.bootstrap().Level
	toBaseline := costRatios(all, all[baseline])
	ratios, means := s.bootstrap().RatiosAndMeans(slices.Concat(toBaseline, costRatios(all, bestModel)), columns)
	versus, versusBest := s.compare(all, all[baseline], baseline, ratios[:len(toBaseline)]), s.compare(all, bestModel, -1, ratios[len(toBaseline):])
	perSuccess := s.bootstrap().Costs(outcomes)
	for i, by := range all {
		sum, passes, spent := &summaries[i], by.total.passes(), by.total.cost.Dollars()
		if passes > 0 {
			noise := by.noise(func(e ending) float64 { return e.dollars()/max(spent, math.SmallestNonzeroFloat64) - e.passed()/passes })
			sum.CPSC.RoutingPolicy = schema.Some(metrics.Estimate(perSuccess[i].WidenLog(noise, level)))
		}
		n, regret := float64(sum.Tasks), means[2*i+1]
		sum.PassRate, sum.Versus, sum.VersusBestModel = metrics.Estimate(stat.Wilson(passes/n, n, level.Z())), versus[i], versusBest[i]
		sum.MeanCost = metrics.Estimate(means[2*i].Widen(by.noise(ending.dollars)/(n*n), level))
		sum.MeanCost.Low = max(sum.MeanCost.Low, min(means[2*i].Low, 0))
		regret = stat.Interval{Value: n * regret.Value, Low: n * regret.Low, High: n * regret.High}
		sum.Regret = metrics.Estimate(regret.Widen(by.noise(func(e ending) float64 { return s.reward(e.passed(), e.cost()) }), level))
	}
}

// costRatios returns none if the base costs nothing.
func costRatios(all []series, base series) (ratios []stat.Ratio) {
	if stat.Sum(base.cacheAware) == 0 {
		return nil
	}
	for _, by := range all {
		ratios = append(ratios, stat.Ratio{Num: by.cacheAware, Den: base.cacheAware})
	}
	return ratios
}

// compare sets each series against the base, which may itself be all[baseline], given the
// intervals of their costRatios. It takes two strategies to meet the check's errors independently.
func (s *study) compare(all []series, base series, baseline int, ratios []stat.Interval) []Comparison {
	level := s.bootstrap().Level
	comparisons := make([]Comparison, len(all))
	for i, by := range all {
		var won, lost float64
		for at, passed := range by.passed {
			won, lost = won+float64(passed*(1-base.passed[at])), lost+float64(base.passed[at]*(1-passed))
		}
		if i != baseline {
			comparisons[i].PassRate = metrics.Estimate(stat.PairedScore(won, lost, float64(len(by.passed)), level.Z()))
		}
	}
	logNoise := func(by series) float64 {
		total := stat.Sum(by.cacheAware)
		return by.noise(ending.cacheAwareDollars) / max(total*total, math.SmallestNonzeroFloat64)
	}
	for i, ratio := range ratios {
		if i != baseline {
			ratio = ratio.WidenLog(logNoise(all[i])+logNoise(base), level)
		}
		comparisons[i].CostRatio = schema.Some(metrics.Estimate(ratio))
	}
	return comparisons
}

// addSensitivity scores the same paths again without the violating tasks.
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
		rest[i] = by.only(kept)
	}
	for i, versus := range s.compare(rest, rest[baseline], baseline, s.bootstrap().Ratios(costRatios(rest, rest[baseline]))) {
		summaries[i].Sensitivity = &Sensitivity{Tasks: len(kept), Totals: rest[i].total.totals(), Versus: versus, Flips: flips(summaries[i].Versus, versus)}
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
