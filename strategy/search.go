package strategy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/schema"
)

const (
	defaultLadderModels = 3

	// These bound a search's time and memory. The longest ladders are never stored,
	// and most are ruled out unscored, so there can be many more of them.
	maxModelSets   = 1 << 28
	maxShorterSets = 1 << 20
	maxOrders      = 1 << 20
)

// LadderSearch is a [Trainer] that finds the cheapest [Ladder] that solves
// enough of the history. The search is exact: it covers every order of every set
// of models. It takes up to 1,173 models for three rungs, 184 for four and 20 for
// any number. It reads the records that have a result and a cost, observed or
// imputed, for every model, and scores each ladder by what it is expected to solve
// and cost under the history's [Check]. Of equal ladders it takes the shortest, and
// then that of the cheapest models.
type LadderSearch struct {
	// MaxModels is the most rungs. The default is three.
	MaxModels int

	// Target is the solve rate to reach, up to 1. The default is the best single
	// model's. If no ladder reaches it, the one that solves most is taken.
	Target float64

	// FailureCost, if set and Target is not, takes the ladder that costs least once
	// each unsolved task is charged that much.
	FailureCost schema.USD
}

// ScoredLadder is a ladder with its result on the tasks that it was found on,
// which flatters it.
type ScoredLadder struct {
	Models []string   `json:"models"`
	Tasks  int        `json:"tasks"`
	Passes int        `json:"passes"`
	Cost   schema.USD `json:"cost_usd"`

	// ExpectedPasses is set if a check's errors make it no whole number. Passes is
	// then the nearest.
	ExpectedPasses schema.Opt[float64] `json:"expected_passes,omitzero"`
}

// SolveRate returns the share of its tasks that the ladder is expected to solve.
func (l ScoredLadder) SolveRate() float64 {
	return l.ExpectedPasses.Or(float64(l.Passes)) / float64(l.Tasks)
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
		if ladder.SolveRate() >= rate {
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
	best, _ := frontier.Reaching(s.Aim(frontier))
	return Ladder{Models: best.Models}, nil
}

// Aim returns the solve rate that the search asks of the frontier's ladders.
func (s LadderSearch) Aim(f LadderFrontier) float64 {
	if s.Target > 0 || s.FailureCost.IsZero() || len(f.Ladders) == 0 {
		return cmp.Or(s.Target, f.BestSingle)
	}
	total := func(l ScoredLadder) schema.USD {
		return l.Cost.Add(s.FailureCost.Scale(float64(l.Tasks) * (1 - l.SolveRate())))
	}
	return slices.MinFunc(f.Ladders, func(a, b ScoredLadder) int { return total(a).Compare(total(b)) }).SolveRate()
}

// Frontier returns the whole trade-off between cost and passes.
func (s LadderSearch) Frontier(ctx context.Context, h History) (LadderFrontier, error) {
	depth := min(cmp.Or(s.MaxModels, defaultLadderModels), len(h.Models))
	if err := errors.Join(s.check(len(h.Models), depth), h.Check.Validate(), checkAmount("failure cost", s.FailureCost)); err != nil {
		return LadderFrontier{}, err
	}
	g, err := newGrid(h)
	if err != nil {
		return LadderFrontier{}, err
	}
	var frontier LadderFrontier
	var best unbeaten
	tasks, level := len(g.cells), []unbeaten{{{}}}
	for rung := range depth {
		if rung > 0 && rung == depth-1 {
			best, err = newLastRung(g, best).finish(ctx, level)
		} else {
			level, err = g.extend(ctx, level, &best)
		}
		if err != nil {
			return LadderFrontier{}, err
		}
		if rung == 0 {
			frontier.BestSingle = best[len(best)-1].passes / float64(tasks)
		}
	}
	for _, p := range best {
		frontier.Ladders = append(frontier.Ladders, p.scored(h.Models, tasks))
	}
	return frontier, nil
}

func (s LadderSearch) check(models, depth int) error {
	if s.MaxModels < 0 {
		return fmt.Errorf("a ladder cannot have %d models", s.MaxModels)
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
	return checkShare("target solve rate", s.Target)
}
