package strategy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/internal/ladders"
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
	if err := errors.Join(checkShare("target solve rate", s.Target), h.Check.Validate(), checkAmount("failure cost", s.FailureCost)); err != nil {
		return LadderFrontier{}, err
	}
	grid, err := gridOf(h)
	if err != nil {
		return LadderFrontier{}, err
	}
	found, bestSingle, err := grid.Frontier(ctx, s.MaxModels)
	frontier := LadderFrontier{BestSingle: bestSingle}
	for _, ladder := range found {
		frontier.Ladders = append(frontier.Ladders, ScoredLadder(ladder))
	}
	return frontier, err
}

// gridOf returns the complete part of a history.
func gridOf(h History) (ladders.Grid, error) {
	g := ladders.Grid{Models: h.Models, CheckCost: h.Check.Cost}
	for column := range h.Models {
		g.Columns = append(g.Columns, column)
	}
	columns, results := h.columns(), make([]*schema.Attempt, len(h.Models))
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
		row := make([]ladders.Cell, len(results))
		for column, a := range results {
			row[column] = ladders.Cell{Cost: a.Cost.Or(schema.USD{}), Accepted: h.Check.Accepts(*a), Passed: a.Passed}
			if cost := row[column].Cost; cost.Nanos() < 0 {
				return g, checkAmount(fmt.Sprintf("cost of %s on %s", a.Model, record.Task.Name), cost)
			}
		}
		g.Rows = append(g.Rows, row)
	}
	return g, nil
}
