package strategy

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/assay-eval/assay/schema"
)

const (
	defaultLadderModels = 3

	// maxModelSets bounds a search's time and memory.
	maxModelSets = 1 << 20
)

// LadderSearch is a [Trainer] that finds the cheapest [Ladder] that solves
// enough of the history. The search is exact: it covers every order of every set
// of models, and refuses more than 1,048,576 sets. It reads the records that
// have a result and a cost, observed or imputed, for every model.
type LadderSearch struct {
	// MaxModels is the most rungs. The default is three.
	MaxModels int

	// Target is the solve rate to reach, up to 1. The default is the best single
	// model's. If no ladder reaches it, the one that solves most is taken.
	Target float64
}

// ScoredLadder is a ladder with its result on the tasks that it was found on,
// which flatters it.
type ScoredLadder struct {
	Models []string   `json:"models"`
	Tasks  int        `json:"tasks"`
	Passes int        `json:"passes"`
	Cost   schema.USD `json:"cost_usd"`
}

// LadderFrontier is what a [LadderSearch] found.
type LadderFrontier struct {
	// Ladders are those that no other beats on both passes and cost, cheapest first.
	Ladders []ScoredLadder

	// BestSingle is the best single model's solve rate.
	BestSingle float64
}

// Reaching returns the cheapest ladder with at least that solve rate, or else
// the one that solves most, and false.
func (f LadderFrontier) Reaching(rate float64) (ladder ScoredLadder, reached bool) {
	for _, ladder = range f.Ladders {
		if float64(ladder.Passes)/float64(ladder.Tasks) >= rate {
			return ladder, true
		}
	}
	return ladder, false
}

// Train implements [Trainer]. The strategy is a [Ladder].
func (s LadderSearch) Train(ctx context.Context, h History) (Strategy, error) {
	frontier, err := s.Frontier(ctx, h)
	if err != nil {
		return nil, err
	}
	best, _ := frontier.Reaching(cmp.Or(s.Target, frontier.BestSingle))
	return Ladder{Models: best.Models}, nil
}

// Frontier returns the whole trade-off between cost and passes.
func (s LadderSearch) Frontier(ctx context.Context, h History) (LadderFrontier, error) {
	depth := min(cmp.Or(s.MaxModels, defaultLadderModels), len(h.Models))
	if err := s.check(len(h.Models), depth); err != nil {
		return LadderFrontier{}, err
	}
	g := newGrid(h)
	if g.tasks == 0 {
		return LadderFrontier{}, fmt.Errorf("%w: none has a result and a cost for every model", ErrTooLittleHistory)
	}
	var frontier LadderFrontier
	cheapest := make([]*path, g.tasks+1) // by passes
	level := []path{{}}
	for range depth {
		var err error
		if level, err = g.extend(ctx, level); err != nil {
			return LadderFrontier{}, err
		}
		for _, p := range level {
			if len(p.rungs) == 1 {
				frontier.BestSingle = max(frontier.BestSingle, float64(p.passes)/float64(g.tasks))
			}
			if known := cheapest[p.passes]; known == nil || p.cost.Less(known.cost) {
				cheapest[p.passes] = &p
			}
		}
	}
	for _, p := range slices.Backward(cheapest) {
		if n := len(frontier.Ladders); p != nil && (n == 0 || p.cost.Less(frontier.Ladders[n-1].Cost)) {
			frontier.Ladders = append(frontier.Ladders, p.scored(h.Models, g.tasks))
		}
	}
	slices.Reverse(frontier.Ladders)
	return frontier, nil
}

func (s LadderSearch) check(models, depth int) error {
	if s.MaxModels < 0 {
		return fmt.Errorf("a ladder cannot have %d models", s.MaxModels)
	}
	if models == 0 {
		return fmt.Errorf("%w: the history has no models", ErrTooLittleHistory)
	}
	for size, sets, total := 1, 1, 0; size <= depth; size++ {
		sets = sets * (models - size + 1) / size
		if total += sets; total > maxModelSets {
			return fmt.Errorf("ladders of %d from %d models pass the limit of %d sets: allow at most %d rungs, or fewer models", depth, models, maxModelSets, size-1)
		}
	}
	return checkShare("target solve rate", s.Target)
}

// A path is the cheapest known order of a set of models.
type path struct {
	rungs  []int
	passes int
	cost   schema.USD
}

func (p path) scored(models []string, tasks int) ScoredLadder {
	ladder := ScoredLadder{Tasks: tasks, Passes: p.passes, Cost: p.cost}
	for _, rung := range p.rungs {
		ladder.Models = append(ladder.Models, models[rung])
	}
	return ladder
}

// grid is the complete part of a history.
type grid struct {
	tasks  int
	costs  [][]schema.USD // by task, then model
	passed [][]uint64     // by model, a bit for each task
}

func newGrid(h History) grid {
	g := grid{passed: make([][]uint64, len(h.Models))}
	for model := range g.passed {
		g.passed[model] = make([]uint64, len(h.Records)/64+1)
	}
	columns := h.columns()
	results := make([]*schema.Attempt, len(h.Models))
	for _, record := range h.Records {
		clear(results)
		for i := range record.Results {
			if column, ok := columns.of(&record, i); ok && record.Results[i].Cost.OK() {
				results[column] = &record.Results[i]
			}
		}
		if slices.Contains(results, nil) {
			continue
		}
		costs := make([]schema.USD, len(results))
		for model, result := range results {
			costs[model], _ = result.Cost.Get()
			if result.Passed {
				g.passed[model][g.tasks/64] |= 1 << (g.tasks % 64)
			}
		}
		g.costs = append(g.costs, costs)
		g.tasks++
	}
	return g
}

// extend adds one rung to each path. What a rung costs and solves depends on the
// set of models below it and not on their order, so only the cheapest order of
// each set is kept.
func (g grid) extend(ctx context.Context, level []path) ([]path, error) {
	var next []path
	place := map[string]int{}
	for _, p := range level {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		solved, costs := g.after(p)
		for model, passed := range g.passed {
			if slices.Contains(p.rungs, model) {
				continue
			}
			longer := path{rungs: append(slices.Clip(p.rungs), model), cost: p.cost.Add(costs[model])}
			for word := range solved {
				longer.passes += bits.OnesCount64(solved[word] | passed[word])
			}
			key := setKey(longer.rungs)
			if at, ok := place[key]; !ok {
				place[key] = len(next)
				next = append(next, longer)
			} else if longer.cost.Less(next[at].cost) {
				next[at] = longer
			}
		}
	}
	return next, nil
}

// after returns the tasks that a path solves, and each model's cost on the rest.
func (g grid) after(p path) (solved []uint64, costs []schema.USD) {
	solved, costs = make([]uint64, len(g.passed[0])), make([]schema.USD, len(g.passed))
	for _, model := range p.rungs {
		for word, passed := range g.passed[model] {
			solved[word] |= passed
		}
	}
	for task, row := range g.costs {
		if solved[task/64]>>(task%64)&1 == 0 {
			for model, cost := range row {
				costs[model] = costs[model].Add(cost)
			}
		}
	}
	return solved, costs
}

func setKey(rungs []int) string {
	sorted := slices.Clone(rungs)
	slices.Sort(sorted)
	key := make([]byte, 0, 16)
	for _, model := range sorted {
		key = binary.AppendUvarint(key, uint64(model))
	}
	return string(key)
}
