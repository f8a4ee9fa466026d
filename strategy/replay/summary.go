package replay

import (
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// series holds a run's figures task by task, for resampling.
type series struct{ passed, cost, cacheAware, regret []float64 }

func (s *study) reward(t Totals) float64 {
	return float64(t.Passes) - float64(s.gamma()*t.Cost.Dollars())
}

func (s *study) attemptReward(a schema.Attempt) float64 {
	t := Totals{Cost: costOf(a)}
	if a.Passed {
		t.Passes = 1
	}
	return s.reward(t)
}

func (s *study) summarise(runs []*run) []Summary {
	best := make([]float64, len(s.scored))
	for at, t := range s.scored {
		best[at] = math.Inf(-1)
		for _, c := range s.whole.filled.Cells[t] {
			best[at] = max(best[at], s.attemptReward(c.Attempt))
		}
	}
	summaries, all := make([]Summary, len(runs)), make([]series, len(runs))
	for i, r := range runs {
		summaries[i], all[i] = s.summary(r, best)
	}
	baseline := slices.IndexFunc(runs, func(r *run) bool { return r.name == s.opts.Baseline })
	s.addIntervals(summaries, all, baseline)
	s.addSensitivity(summaries, all, baseline)
	versus := s.compare(append(all, s.alone(s.bestModel().Name)), len(all))
	for i := range summaries {
		summaries[i].VersusBestModel = versus[i]
	}
	return summaries
}

func (s *study) bestModel() (best BestModel) {
	for column, model := range s.observed.Models {
		own := BestModel{Name: model.Name}
		for _, t := range s.scored {
			own.add(totalsOf(schema.Episode{Attempts: []schema.Attempt{s.whole.filled.Cells[t][column].Attempt}}))
		}
		if column == 0 || own.Passes > best.Passes || own.Passes == best.Passes && own.Cost.Less(best.Cost) {
			best = own
		}
	}
	return best
}

// alone returns what a comparison reads of one model that is given every task.
func (s *study) alone(model string) (by series) {
	for _, t := range s.scored {
		cell, passed := s.whole.filled.Cells[t][s.columns[model]], 0.0
		if cell.Passed {
			passed = 1
		}
		by.passed, by.cacheAware = append(by.passed, passed), append(by.cacheAware, costOf(cell.Attempt).Dollars())
	}
	return by
}

func (s *study) summary(r *run, bestReward []float64) (Summary, series) {
	n := len(r.episodes)
	sum := Summary{Name: r.name, Tasks: n, Totals: totalsOf(r.episodes...), Episodes: r.episodes, Splits: spread(r.splits)}
	var by series
	costs, sessions := make([]schema.USD, n), make([]int, n)
	var attempts, accurate int
	for at, e := range r.episodes {
		totals, cacheAware := totalsOf(e), e.CacheAware.Or(schema.USD{})
		costs[at], sessions[at] = totals.Cost, len(e.Attempts)
		attempts += len(e.Attempts)
		sum.Overhead, sum.CacheAware = sum.Overhead.Add(e.Overhead), sum.CacheAware.Add(cacheAware)
		if len(e.Attempts) > 0 && s.attemptReward(e.Attempts[len(e.Attempts)-1]) == bestReward[at] {
			accurate++
		}
		by.passed = append(by.passed, float64(totals.Passes))
		by.cost = append(by.cost, totals.Cost.Dollars())
		by.cacheAware = append(by.cacheAware, cacheAware.Dollars())
		by.regret = append(by.regret, bestReward[at]-s.reward(totals))
	}
	slices.SortFunc(costs, schema.USD.Compare)
	slices.Sort(sessions)
	p95 := min(95*n/100, n-1)
	sum.Reward, sum.Accuracy = s.reward(sum.Totals), float64(accurate)/float64(n)
	sum.SessionsMean, sum.SessionsP95 = float64(attempts)/float64(n), sessions[p95]
	sum.CostP95, sum.CostCV = costs[p95], variation(by.cost)
	sum.Context = s.contextCosts(r.episodes, sum.CacheAware)
	sum.Imputed = imputedShare(r, attempts)
	return sum, by
}

// variation is the population standard deviation over the mean.
func variation(xs []float64) schema.Opt[float64] {
	mean := stat.Mean(xs, nil)
	if mean == 0 {
		return schema.Opt[float64]{}
	}
	var squares float64
	for _, x := range xs {
		squares += float64((x - mean) * (x - mean))
	}
	return schema.Some(math.Sqrt(squares/float64(len(xs))) / mean)
}

func imputedShare(r *run, attempts int) ImputedShare {
	share := ImputedShare{Best: r.bounds[0], Worst: r.bounds[1]}
	for _, e := range r.episodes {
		if !e.Measured() {
			share.Tasks++
		}
		for _, a := range e.Attempts {
			if a.ImputedFrom == "" {
				continue
			}
			share.Attempts, share.Cost = share.Attempts+1, share.Cost.Add(costOf(a))
			if a.Passed {
				share.Passes++
			}
		}
	}
	share.MeasuredShare = 1 - float64(share.Attempts)/float64(max(attempts, 1))
	return share
}

func spread(splits []Totals) Spread {
	first := splits[0]
	s := Spread{MinPasses: first.Passes, MaxPasses: first.Passes, MinCost: first.Cost, MaxCost: first.Cost}
	var sum Totals
	for _, t := range splits {
		sum.add(t)
		s.MinPasses, s.MaxPasses = min(s.MinPasses, t.Passes), max(s.MaxPasses, t.Passes)
		s.MinCost = schema.Nanos(min(s.MinCost.Nanos(), t.Cost.Nanos()))
		s.MaxCost = schema.Nanos(max(s.MaxCost.Nanos(), t.Cost.Nanos()))
	}
	s.MeanPasses, s.MeanCost = float64(sum.Passes)/float64(len(splits)), sum.Cost.Scale(1/float64(len(splits)))
	return s
}

func markPareto(summaries []Summary) {
	unbeaten := func(a *Summary, cost func(*Summary) schema.USD) bool {
		for i := range summaries {
			b := &summaries[i]
			if dearer := cost(b).Compare(cost(a)); b.Passes >= a.Passes && dearer <= 0 && (b.Passes > a.Passes || dearer < 0) {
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

func (s *study) strata(summaries []Summary) []Stratum {
	order := s.whole.rank.Order()
	crossovers := s.observed.Crossovers(order)
	members := map[string][]int{}
	for at, t := range s.scored {
		members[crossovers[t]] = append(members[crossovers[t]], at)
	}
	var strata []Stratum
	for _, model := range append(order, "") {
		stratum := Stratum{Model: model, Tasks: len(members[model]), Winners: []string{}}
		for i := 0; i < len(summaries) && stratum.Tasks > 0; i++ {
			var totals Totals
			for _, at := range members[model] {
				totals.add(totalsOf(summaries[i].Episodes[at]))
			}
			switch reward := s.reward(totals); {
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
