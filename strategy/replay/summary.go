package replay

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// series holds a run's expected figures task by task, for resampling.
type series struct {
	endings                  []ending
	outcomes                 []outcome // parts of endings
	total                    tally
	passed, cost, cacheAware []float64
}

func (s *study) series(paths []path) series {
	n := len(paths)
	by := series{
		endings: make([]ending, 0, n), outcomes: make([]outcome, n),
		passed: make([]float64, n), cost: make([]float64, n), cacheAware: make([]float64, n),
	}
	starts := make([]int, n+1)
	for at := range paths {
		by.endings = s.appendOutcome(by.endings, &paths[at])
		starts[at+1] = len(by.endings)
	}
	for at := range paths {
		o := outcome(by.endings[starts[at]:starts[at+1]])
		t := o.tally()
		by.total.add(t)
		by.outcomes[at], by.passed[at] = o, t.passes()
		by.cost[at], by.cacheAware[at] = t.cost.Dollars(), o.meanUSD(ending.cacheAware).Dollars()
	}
	return by
}

// only returns what compare reads of the tasks at those positions, and their total.
func (by series) only(positions []int) series {
	n := len(positions)
	part := series{outcomes: make([]outcome, n), passed: make([]float64, n), cacheAware: make([]float64, n)}
	for k, at := range positions {
		part.outcomes[k], part.passed[k], part.cacheAware[k] = by.outcomes[at], by.passed[at], by.cacheAware[at]
		part.total.add(by.outcomes[at].tally())
	}
	return part
}

// sum returns the expected total of f over the tasks.
func (by series) sum(f func(ending) float64) (sum float64) {
	for _, o := range by.outcomes {
		sum += o.mean(f)
	}
	return sum
}

// noise returns the variance that the check's errors give the total of f.
func (by series) noise(f func(ending) float64) (variance float64) {
	for _, o := range by.outcomes {
		variance += o.variance(f)
	}
	return variance
}

// alone returns the series of one model that is given every task.
func (s *study) alone(model string) series {
	column := s.columns[model]
	return s.series(s.once(s.key, func([]ladders.Cell) int { return column }))
}

func (s *study) reward(passes float64, cost schema.USD) float64 {
	return passes - float64(s.gamma()*cost.Dollars())
}

func (s *study) attemptReward(c *ladders.Cell) float64 {
	return s.reward(float64(one(c.Passed)), c.Cost)
}

// bestRewards returns the reward of each scored task's best cell.
func (s *study) bestRewards() []float64 {
	best := make([]float64, len(s.scored))
	for at, t := range s.scored {
		best[at] = math.Inf(-1)
		for column := range s.observed.Models {
			best[at] = max(best[at], s.attemptReward(&s.key[t].results[column]))
		}
	}
	return best
}

func (s *study) summarise(runs []*run, all []series, bestModel series, single rival) []Summary {
	best, summaries := s.bestRewards(), make([]Summary, len(runs))
	stat.Share(len(runs), func(i int) {
		r := runs[i]
		summaries[i] = s.summary(r, all[i], best)
		if r.name != oracle {
			summaries[i].BreakEven = s.breakEven(single, r.paths, all[i].total.passes(), summaries[i].CacheAware)
		}
	})
	baseline := slices.IndexFunc(runs, func(r *run) bool { return r.name == s.opts.Baseline })
	s.addIntervals(summaries, all, baseline, bestModel, best)
	s.addSensitivity(summaries, all, baseline)
	return summaries
}

// singleModels returns what each model does when it is given every task.
func (s *study) singleModels() []BestModel {
	singles := make([]BestModel, len(s.observed.Models))
	for column, model := range s.observed.Models {
		singles[column].Name = model.Name
	}
	for _, t := range s.scored {
		for column, c := range s.key[t].results {
			singles[column].add(c.Passed, c.Cost)
		}
	}
	return singles
}

func (s *study) bestModel() BestModel {
	return slices.MinFunc(s.singleModels(), func(a, b BestModel) int { return cmp.Or(b.Passes-a.Passes, a.Cost.Compare(b.Cost)) })
}

func (t *Totals) add(passed bool, cost schema.USD) {
	t.Passes, t.Cost = t.Passes+one(passed), t.Cost.Add(cost)
}

func (s *study) summary(r *run, by series, bestReward []float64) Summary {
	n := len(r.paths)
	sum := Summary{Name: r.name, Tasks: n, Totals: by.total.totals(), Splits: spread(r.splits)}
	var accurate float64
	for at, o := range by.outcomes {
		sum.Overhead = sum.Overhead.Add(o.meanUSD(func(e ending) schema.USD { return e.overhead }))
		sum.CacheAware = sum.CacheAware.Add(o.meanUSD(ending.cacheAware))
		accurate += o.mean(func(e ending) float64 {
			return float64(one(e.made > 0 && s.attemptReward(e.result(e.made-1)) == bestReward[at]))
		})
	}
	if s.check.random() || !s.opts.OmitEpisodes {
		s.addEpisodes(&sum, r, by)
	}
	endings := by.endings
	sum.Reward, sum.Accuracy = s.reward(by.total.passes(), sum.Cost), accurate/float64(n)
	sum.SessionsMean, sum.SessionsP95 = by.sum(ending.sessions)/float64(n), p95(endings, n, ending.sessions).made
	sum.CostP95, sum.CostCV = p95(endings, n, ending.dollars).cost(), variation(by.cost, by.noise(ending.dollars))
	sum.Context = s.contextCosts(endings, sum.CacheAware)
	sum.Imputed = imputedShare(r, endings)
	return sum
}

// addEpisodes draws the run's episodes, for the summary to keep or, under a random check, to total.
func (s *study) addEpisodes(sum *Summary, r *run, by series) {
	var drawn Totals
	for episode := range s.episodes(r) {
		drawn.add(episode.Passed(), episode.Cost().Or(schema.USD{}))
		if !s.opts.OmitEpisodes {
			episode.Attempts = append([]schema.Attempt{}, episode.Attempts...)
			sum.Episodes = append(sum.Episodes, episode)
		}
	}
	if s.check.random() {
		sum.ExpectedPasses, sum.Drawn = schema.Some(by.total.passes()), schema.Some(drawn)
	}
}

// p95 returns the ending that has 95% of the tasks before it, in order of f.
func p95(endings []ending, tasks int, f func(ending) float64) ending {
	type place struct {
		key    float64
		ending int
	}
	order := make([]place, len(endings))
	for i, e := range endings {
		order[i] = place{f(e), i}
	}
	slices.SortFunc(order, func(a, b place) int {
		if a.key == b.key {
			return a.ending - b.ending
		}
		return cmp.Compare(a.key, b.key)
	})
	before := float64(95*tasks/100) + 1e-6 // the excess is more than rounding can add to the chances
	for _, p := range order {
		if before -= endings[p.ending].chance; before < 0 {
			return endings[p.ending]
		}
	}
	return endings[order[len(order)-1].ending]
}

// variation is the population standard deviation over the mean. Within is the sum
// of each x's own variance.
func variation(xs []float64, within float64) schema.Opt[float64] {
	mean := stat.Mean(xs, nil)
	if mean == 0 {
		return schema.Opt[float64]{}
	}
	squares := within
	for _, x := range xs {
		squares += float64((x - mean) * (x - mean))
	}
	return schema.Some(math.Sqrt(squares/float64(len(xs))) / mean)
}

func imputedShare(r *run, endings []ending) ImputedShare {
	share := ImputedShare{Best: r.bounds[0].totals(), Worst: r.bounds[1].totals()}
	var tasks, attempts, imputed, passes float64
	for _, e := range endings {
		attempts += float64(e.chance * e.sessions())
		measured := true
		for i := range e.made {
			a := e.result(i)
			if a.ImputedFrom == 0 {
				continue
			}
			measured, imputed, share.Cost = false, imputed+e.chance, share.Cost.Add(a.Cost.Scale(e.chance))
			if a.Passed && i == e.made-1 {
				passes += e.chance
			}
		}
		if !measured {
			tasks += e.chance
		}
	}
	share.Tasks, share.Attempts, share.Passes = rounded(tasks), rounded(imputed), rounded(passes)
	share.MeasuredShare = 1 - imputed/max(attempts, 1)
	return share
}

func spread(splits []tally) Spread {
	first := splits[0].totals()
	s := Spread{MinPasses: first.Passes, MaxPasses: first.Passes, MinCost: first.Cost, MaxCost: first.Cost}
	var sum tally
	for _, split := range splits {
		sum.add(split)
		t := split.totals()
		s.MinPasses, s.MaxPasses = min(s.MinPasses, t.Passes), max(s.MaxPasses, t.Passes)
		s.MinCost = schema.Nanos(min(s.MinCost.Nanos(), t.Cost.Nanos()))
		s.MaxCost = schema.Nanos(max(s.MaxCost.Nanos(), t.Cost.Nanos()))
	}
	s.MeanPasses, s.MeanCost = sum.passes()/float64(len(splits)), sum.cost.Scale(1/float64(len(splits)))
	return s
}

func markPareto(summaries []Summary) {
	unbeaten := func(a *Summary, cost func(*Summary) schema.USD) bool {
		for i := range summaries {
			b := &summaries[i]
			more, dearer := cmp.Compare(b.PassRate.Value, a.PassRate.Value), cost(b).Compare(cost(a))
			if more >= 0 && dearer <= 0 && (more > 0 || dearer < 0) {
				return false
			}
		}
		return true
	}
	for i := range summaries {
		a := &summaries[i]
		a.Pareto = unbeaten(a, func(s *Summary) schema.USD { return s.CacheAware })
		a.ParetoPlain = unbeaten(a, func(s *Summary) schema.USD { return s.Cost })
	}
}

func (s *study) strata(summaries []Summary, all []series) []Stratum {
	order := s.whole.rank().Order()
	crossovers := s.observed.Crossovers(order)
	members := map[string][]int{}
	for at, t := range s.scored {
		members[crossovers[t]] = append(members[crossovers[t]], at)
	}
	var strata []Stratum
	for _, model := range append(order, "") {
		stratum := Stratum{Model: model, Tasks: len(members[model]), Winners: []string{}}
		for i := 0; i < len(summaries) && stratum.Tasks > 0; i++ {
			var total tally
			for _, at := range members[model] {
				total.add(all[i].outcomes[at].tally())
			}
			switch reward := s.reward(total.passes(), total.cost); {
			case i == 0 || reward > stratum.Reward:
				stratum.Winners, stratum.Reward = []string{summaries[i].Name}, reward
			case reward == stratum.Reward:
				stratum.Winners = append(stratum.Winners, summaries[i].Name)
			}
		}
		strata = append(strata, stratum)
	}
	return strata
}
