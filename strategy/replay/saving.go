package replay

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// scoring returns what package metrics needs to price failures and savings.
func (o Options) scoring() metrics.Options {
	const fewestResamples = 100 // that package accepts
	return metrics.Options{
		Current: o.Current, Volume: o.Volume, FailureCost: o.FailureCost,
		Level: o.Level, Resamples: max(o.Resamples, fewestResamples), Seed: o.Seed,
	}
}

// checkCurrent refuses a name that no evaluated strategy or model has.
func (s *study) checkCurrent() error {
	name := s.opts.Current
	_, isModel := s.columns[name]
	if name == "" || isModel || slices.ContainsFunc(s.recipes, func(r recipe) bool { return r.name == name }) {
		return nil
	}
	return fmt.Errorf("Options.Current is %q, which is neither a model nor a strategy: the models are %s, and the built-in strategies %s",
		name, strings.Join(slices.Sorted(maps.Keys(s.columns)), ", "), strings.Join(Names(), ", "))
}

func (s *study) prospect(name string, by series) metrics.Prospect {
	p := metrics.Prospect{Name: name, Tasks: make(map[string]metrics.TaskProspect, len(s.scored))}
	p.StandIn = slices.ContainsFunc(s.observed.Models, func(m metrics.MatrixModel) bool { return m.Name == name && m.Model.StandIn })
	for at, o := range by.outcomes {
		p.Tasks[s.tasks[s.scored[at]].Name] = metrics.TaskProspect{
			Weight: 1, Cost: by.cacheAware[at], Solved: by.passed[at],
			CostSD: math.Sqrt(o.variance(ending.cacheAwareDollars)), SolvedSD: math.Sqrt(o.variance(ending.passed)),
		}
	}
	return p
}

// advise adds the recommendation and the savings. The field is the strategies, the
// current model and the single model that is the best buy. All holds the series of
// r.Strategies, in order.
func (s *study) advise(r *Result, all []series, single string) (err error) {
	if s.opts.Current == "" && s.opts.FailureCost.IsZero() {
		return nil
	}
	var field []metrics.Prospect
	for _, model := range slices.Compact([]string{s.opts.Current, single}) {
		_, isModel := s.columns[model]
		if _, isStrategy := r.Strategy(model); isModel && !isStrategy {
			field = append(field, s.prospect(model, s.alone(model)))
		}
	}
	for i := 1; i < len(r.Strategies); i++ { // the oracle is no choice
		field = append(field, s.prospect(r.Strategies[i].Name, all[i]))
	}
	var choice metrics.Choice
	if !s.opts.FailureCost.IsZero() {
		if r.Recommendation, err = s.recommend(r, field); err != nil {
			return err
		}
		choice = metrics.Choice{Name: r.Recommendation.Policy, Among: len(r.Strategies) - 1 + len(s.columns) - 1}
	} else if r.Ladders != nil { // it was picked out of fold, so these tasks do not flatter it
		choice = metrics.Choice{Name: bestLadder, Among: 1}
	}
	if s.opts.Current == "" {
		return nil
	}
	r.Savings, err = metrics.NewSavings(field, choice, s.opts.scoring())
	if _, isModel := s.columns[s.opts.Current]; isModel && err == nil {
		settleAliases(r, field)
	}
	return err
}

// settleAliases makes the saving exactly zero for a strategy that is only another
// name for the current model. A cascade that never had to climb is not one, since
// on other tasks it would.
func settleAliases(r *Result, field []metrics.Prospect) {
	savings, oneModel := r.Savings, []string{alwaysCheap, alwaysFrontier, bestSingleName}
	if r.Ladders != nil && slices.Equal(r.Ladders.Best.Models, []string{savings.Current}) {
		oneModel = append(oneModel, bestLadder)
	}
	tasks := map[string]map[string]metrics.TaskProspect{}
	for _, p := range field {
		tasks[p.Name] = p.Tasks
	}
	for i := range savings.Policies {
		p := &savings.Policies[i]
		if slices.Contains(oneModel, p.Policy) && maps.Equal(tasks[p.Policy], tasks[savings.Current]) {
			none := schema.Some(metrics.Estimate{})
			p.Monthly, p.Spend, p.Unsolved = none, none, none
			if savings.Choice != nil && savings.Choice.Policy == p.Policy {
				savings.Sentence, savings.Choice = savings.Current+" is itself the best ladder, so there is no move to make.", nil
			}
		}
	}
}

// recommend counts once the strategies that did the same on every task, under the
// first of their names. Otherwise no winner with a twin could be told apart.
func (s *study) recommend(r *Result, field []metrics.Prospect) (*metrics.Recommendation, error) {
	var distinct []metrics.Prospect
	for _, p := range field {
		twin := slices.IndexFunc(distinct, func(q metrics.Prospect) bool { return maps.Equal(p.Tasks, q.Tasks) })
		if twin < 0 {
			distinct = append(distinct, p)
		} else if p.Name == s.opts.Current {
			distinct[twin] = p
		}
	}
	best, err := metrics.BestBuy(distinct, s.opts.scoring())
	if sum, ok := r.Strategy(best.Policy); ok {
		best.CPSC = sum.CPSC.RoutingPolicy
	}
	return &best, err
}
