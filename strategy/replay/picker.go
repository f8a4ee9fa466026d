package replay

import (
	"github.com/assay-eval/assay/strategy/internal/chance"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A picker stands in, on a fold, for a built-in strategy that makes one attempt by a
// task's draw. It returns a place among the fold's models. The folds of a split share
// their draws, which are slow to make.
type picker func(draw uint64) int

// paths gives what walking the strategy over the rows would.
func (pick picker) paths(f *fold, rows []row) []path {
	paths, routes, columns, draws := make([]path, len(rows)), f.study.singleRoutes(), f.columns(), f.draws()
	for i := range rows {
		paths[i] = path{&rows[i], &routes[columns[pick(draws[rows[i].task])]]}
	}
	return paths
}

// pickAtRandom is strategy.Random.
func pickAtRandom(f *fold) picker {
	return func(draw uint64) int { return int(draw % uint64(len(f.models))) }
}

// pickAsBandit is strategy.TrainBandit on the fold's history.
func pickAsBandit(f *fold) picker {
	arms, columns, gamma := make([]chance.Arm, len(f.models)), f.columns(), f.study.gamma()
	for _, l := range f.lessons() {
		pick := chance.Thompson(arms, gamma, l.draw)
		if c := &l.results[columns[pick]]; c.Known && c.ImputedFrom == 0 {
			arms[pick].Add(c.Passed, recordedCost(c))
		}
	}
	return func(draw uint64) int { return chance.Thompson(arms, gamma, draw) }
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
