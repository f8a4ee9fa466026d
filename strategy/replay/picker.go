package replay

import (
	"context"

	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/internal/chance"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A picker stands in, on a fold, for a built-in strategy that makes one attempt by a
// task's draw. The folds of a split share their draws, which are slow to make.
type picker struct {
	fold *fold
	pick func(draw uint64) int // among the fold's models
}

func (p picker) Next(_ context.Context, req strategy.Request) (strategy.Decision, error) {
	if len(req.Attempts) > 0 {
		return strategy.Decision{}, nil
	}
	return strategy.Decision{Model: req.Models[p.pick(chance.Draw(p.fold.seed, req.Task.Name))]}, nil
}

// paths gives what walking the rows would.
func (p picker) paths(rows []row) []path {
	paths, routes, columns, draws := make([]path, len(rows)), p.fold.study.singleRoutes(), p.fold.columns(), p.fold.draws()
	for i := range rows {
		paths[i] = path{&rows[i], &routes[columns[p.pick(draws[rows[i].task])]]}
	}
	return paths
}

func random(_ context.Context, f *fold, _ float64) (strategy.Strategy, error) {
	if f.heldOut == nil { // it may be saved
		return strategy.Random{Seed: f.seed}, nil
	}
	return picker{f, func(draw uint64) int { return int(draw % uint64(len(f.models))) }}, nil
}

func bandit(ctx context.Context, f *fold, _ float64) (strategy.Strategy, error) {
	if f.heldOut == nil {
		return strategy.TrainBandit(ctx, f.history(), strategy.BanditOptions{Gamma: f.study.opts.Gamma, Seed: f.seed})
	}
	arms, columns, gamma := make([]chance.Arm, len(f.models)), f.columns(), f.study.gamma()
	for _, l := range f.lessons() {
		pick := chance.Thompson(arms, gamma, l.draw)
		if c := &l.results[columns[pick]]; c.Known && c.ImputedFrom == 0 {
			arms[pick].Add(c.Passed, recordedCost(c))
		}
	}
	return picker{f, func(draw uint64) int { return chance.Thompson(arms, gamma, draw) }}, nil
}

// A lesson is a task that a bandit learns from.
type lesson struct {
	draw    uint64
	results []ladders.Cell
}

// lessons returns the training tasks in the bandit's order. It shuffles them beforehand,
// since on many tasks a jump about memory costs as much as a choice.
func (f *fold) lessons() []lesson {
	inOrder, draws := make([]lesson, 0, len(f.tasks)), f.draws()
	for r := range f.training {
		inOrder = append(inOrder, lesson{draws[r.task], r.results})
	}
	shuffled := make([]lesson, len(inOrder))
	for place, i := range chance.Order(f.seed, f.seed, len(inOrder)) {
		shuffled[place] = inOrder[i]
	}
	return shuffled
}
