package report

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/replay"
)

const (
	bestLadder   = "best-ladder"
	priceCascade = "price-cascade"
)

// routing is the replay of ladders. A replay takes one replicate of each task, so
// the page replays each round of replicates, and scores all the episodes as the
// ranking scores attempts. A model then has the same figures in both.
type routing struct {
	*replay.Result // of the first round: the rank, and the ladders found

	rounds     int
	sample     *metrics.Sample         // of the strategies' episodes
	strategies metrics.Result          // only its Policies
	attempts   map[string]attemptCount // by strategy
	searches   []search
}

type attemptCount struct{ all, imputed int }

// A search aims at the solve rate of one ladder of the frontier, out of fold.
type search struct {
	models []string
	target float64

	// Its episodes may be many times the rows, so they are only counted.
	byTask []passCount // in the order of the ranking's tasks
	metrics.Policy
}

type passCount struct {
	episodes, passes int32
	cost             schema.USD
}

func (f *findings) replay(ctx context.Context, opts Options) (*routing, error) {
	rounds := f.sample.Rounds()
	first, err := replay.EvaluateAttempts(ctx, rounds[0], f.routingOptions(opts))
	if err != nil {
		return nil, err
	}
	r := &routing{Result: first, attempts: map[string]attemptCount{}, searches: searches(first, len(f.score.Tasks))}
	rounds[0] = nil // the result's own

	// The episodes are weighed as the ranking's tasks are.
	basket := &metrics.Basket{Weights: make(map[string]float64, len(f.score.Tasks))}
	for _, t := range f.score.Tasks {
		basket.Weights[t.Name] = t.Weight
	}
	like := opts.Scoring
	r.sample, err = metrics.CollectEpisodeStream(func(yield func(schema.Episode) bool) {
		for round := range r.play(ctx, rounds) {
			if !r.add(round, f.score.Tasks, yield) {
				return
			}
		}
	}, metrics.Options{
		Basket: basket, Interval: like.Interval, Level: like.Level, Resamples: like.Resamples, Seed: like.Seed, Rules: like.Rules,
	})
	if err != nil {
		return nil, err
	}
	r.strategies.Policies = r.sample.Ranking()
	stat.Share(len(r.searches), func(i int) { r.searches[i].score(f.score.Tasks, stat.Level(f.score.Level)) })
	return r, nil
}

// add yields a round's episodes, and meanwhile counts those of the searches.
func (r *routing) add(round *replay.Round, tasks []metrics.Task, yield func(schema.Episode) bool) (more bool) {
	var counting sync.WaitGroup
	defer counting.Wait()
	counting.Go(func() { stat.Share(len(r.searches), func(i int) { r.searches[i].count(round, tasks) }) })
	for e := range round.Episodes() {
		if r.count(&e); !yield(e) {
			return false
		}
	}
	r.rounds++
	return true
}

// play replays a few rounds at a time, and yields them in order. It skips one that lacks
// a model, as when only some were given more replicates: that would replay another ladder.
func (r *routing) play(ctx context.Context, rounds []*metrics.Attempts) iter.Seq[*replay.Round] {
	var sweep replay.Sweep
	for _, s := range r.searches {
		sweep = replay.Sweep{Strategy: bestLadder, Thresholds: append(sweep.Thresholds, s.target)}
	}
	return func(yield func(*replay.Round) bool) {
		for some := range slices.Chunk(rounds, runtime.GOMAXPROCS(0)) {
			played := make([]*replay.Round, len(some))
			var wg sync.WaitGroup
			for i, attempts := range some {
				wg.Go(func() { played[i], _ = r.Again(ctx, attempts, sweep) })
			}
			wg.Wait()
			for _, round := range played {
				if ctx.Err() != nil || round != nil && len(round.Rank) >= len(r.Rank) && !yield(round) {
					return
				}
			}
		}
	}
}

func (f *findings) routingOptions(opts Options) replay.Options {
	o := opts.Routing
	if o.Protocol == (schema.Protocol{}) {
		o.Protocol = f.protocol
		o.Protocol.Cost, o.Protocol.Missing = f.score.CostBasis, schema.ImputeCell
	}
	if o.Only == nil {
		o.Only = []string{"always-cheap", "always-frontier", priceCascade, bestLadder}
	}
	o.FailureCost = cmp.Or(o.FailureCost, opts.Scoring.FailureCost)
	// The page shows neither further splits nor the replay's own intervals.
	o.Seed, o.Splits, o.Resamples = cmp.Or(o.Seed, opts.Scoring.Seed), 1, 1
	o.OmitEpisodes = true
	return o
}

// searches leaves out the frontier's single models, which the ranking has.
func searches(r *replay.Result, tasks int) (found []search) {
	if r.Ladders == nil {
		return nil
	}
	for _, p := range r.Ladders.Frontier {
		if len(p.Models) > 1 && p.Passes > 0 {
			found = append(found, search{models: p.Models, target: min(1, p.SolveRate()), byTask: make([]passCount, tasks)})
		}
	}
	return found
}

// count makes an episode one of the round under way, at the ranking's plain costs.
func (r *routing) count(e *schema.Episode) {
	e.Replicate, e.CacheAware = r.rounds, schema.Opt[schema.USD]{}
	count := r.attempts[e.Strategy]
	for i := range e.Attempts {
		if count.all++; e.Attempts[i].ImputedFrom != "" {
			count.imputed++
		}
	}
	r.attempts[e.Strategy] = count
}

// count relies on the episodes and the ranking's tasks both being in order of name.
func (s *search) count(round *replay.Round, tasks []metrics.Task) {
	place := 0
	for e := range round.Swept(s.target) {
		for tasks[place].Name != e.Task {
			place++
		}
		t := &s.byTask[place]
		if t.episodes++; e.Passed() {
			t.passes++
		}
		t.cost = t.cost.Add(e.Cost().Or(schema.USD{})) // a replay scores only tasks whose costs are all known
	}
}

// score fills in those of the policy's figures that the page shows.
func (s *search) score(tasks []metrics.Task, level stat.Level) {
	weights, rates, costs := make([]float64, 0, len(tasks)), make([]float64, 0, len(tasks)), make([]float64, 0, len(tasks))
	var spend schema.USD
	for i, t := range s.byTask {
		if n := float64(t.episodes); n > 0 {
			weights, rates, costs = append(weights, tasks[i].Weight), append(rates, float64(t.passes)/n), append(costs, t.cost.Dollars()/n)
			s.Attempts, s.Successes, spend = s.Attempts+int(t.episodes), s.Successes+int(t.passes), spend.Add(t.cost)
		}
	}
	s.byTask, s.Spend = nil, schema.Some(spend)
	s.SolveRate = schema.Some(metrics.Estimate(stat.ClusteredRate(rates, weights, s.Attempts, level)))
	if s.Successes > 0 {
		s.CPSC.RoutingPolicy = schema.Some(metrics.Estimate{Value: stat.Mean(costs, weights) / stat.Mean(rates, weights)})
	}
}

// shown reports whether the page gives a strategy's figures. One that stands for a
// single model must agree with the ranking, which it does not if the folds chose
// different models, or if tasks were imputed or left out.
func (f *findings) shown(strategy metrics.Policy) (model string, ok bool) {
	r := f.routing
	switch {
	case strategy.Name == "always-cheap":
		model = r.Models[0]
	case strategy.Name == "always-frontier":
		model = r.Models[len(r.Models)-1]
	case strategy.Name == bestLadder && len(r.Ladders.Best.Models) == 1:
		model = r.Ladders.Best.Models[0]
	default:
		return "", true
	}
	ranked, _ := f.score.Policy(model)
	return model, ranked.Successes == strategy.Successes && ranked.Attempts == strategy.Attempts && ranked.Spend == strategy.Spend
}
