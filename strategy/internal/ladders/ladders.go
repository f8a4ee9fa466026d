// Package ladders finds the ladders that no other beats on both passes and cost.
//
// It is the search behind strategy.LadderSearch. It stands apart so that a replay,
// which searches fifty folds of the same tasks, can hand it their results as they are.
package ladders

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/assay-eval/assay/schema"
)

const (
	defaultRungs = 3

	// These bound a search's time and memory. The longest ladders are never stored,
	// and most are ruled out unscored, so there can be many more of them.
	maxModelSets   = 1 << 28
	maxShorterSets = 1 << 20
	maxOrders      = 1 << 20
)

// ErrTooLittleHistory is strategy.ErrTooLittleHistory.
var ErrTooLittleHistory = errors.New("too few tasks to learn from")

// A Grid holds the tasks on which every model has a result and a cost. A search only
// reads it, so grids may share rows.
type Grid struct {
	Rows      [][]Cell // by task, then column
	Models    []string // cheapest first
	Columns   []int    // of each model
	CheckCost schema.USD
}

// A Cell is one attempt.
type Cell struct {
	Cost     schema.USD // not negative
	Accepted float64    // the chance that the check accepts it
	Passed   bool

	// These are for the owner of the rows, who keeps incomplete ones too. They fit in
	// space that is spare, and a search ignores them.
	Known, Costed bool
	ImputedFrom   int32 // the column whose result implies this one, plus one; or zero
}

func (c *Cell) nanos() float64 { return float64(c.Cost.Nanos()) }

func (c *Cell) passes() (n uint64) {
	if c.Passed {
		n = 1
	}
	return n
}

// Scored converts to a strategy.ScoredLadder.
type Scored struct {
	Models         []string
	Tasks, Passes  int
	Cost           schema.USD
	ExpectedPasses schema.Opt[float64]
}

// Frontier returns the unbeaten ladders of up to so many rungs, or of three, cheapest
// first. It also returns the best single model's solve rate.
func (g Grid) Frontier(ctx context.Context, rungs int) (found []Scored, bestSingle float64, err error) {
	depth := min(cmp.Or(rungs, defaultRungs), len(g.Models))
	if err := g.check(depth); err != nil {
		return nil, 0, err
	}
	var best unbeaten
	level := []unbeaten{{{}}}
	for rung := range depth {
		if rung > 0 && rung == depth-1 {
			best, err = newLastRung(g, best).finish(ctx, level)
		} else {
			level, err = g.extend(ctx, level, &best)
		}
		if err != nil {
			return nil, 0, err
		}
		if rung == 0 {
			bestSingle = best[len(best)-1].passes / float64(len(g.Rows))
		}
	}
	for _, p := range best {
		found = append(found, p.scored(g.Models, len(g.Rows)))
	}
	return found, bestSingle, nil
}

func (g Grid) check(depth int) error {
	models := len(g.Models)
	if depth < 0 {
		return fmt.Errorf("a ladder cannot have %d models", depth)
	}
	if models == 0 {
		return fmt.Errorf("%w: the history has no models", ErrTooLittleHistory)
	}
	sets, shorter := int64(1), int64(0)
	for size := 1; size <= depth; size++ {
		sets = sets * int64(models-size+1) / int64(size)
		if shorter > maxShorterSets || sets > maxModelSets {
			return fmt.Errorf("ladders of %d from %d models are too many to search: allow at most %d rungs, or fewer models", depth, models, size-1)
		}
		shorter += sets
	}
	if len(g.Rows) == 0 {
		return fmt.Errorf("%w: none has a result and a cost for every model", ErrTooLittleHistory)
	}
	return nil
}
