package ladders

import (
	"context"
	"math"
	"slices"
)

// lastRung puts the last model on ladders. Nearly all of a search's ladders are of
// that length, and few come near the frontier, so it rules them out in steps:
//
//  1. Counting bits gives the passes of a ladder, and so the cost from which one
//     that is already on the frontier beats it. That is its budget.
//  2. It is out if the least that its last model could cost reaches the budget.
//  3. Its costs are added task by task, until they reach the budget.
//
// A ladder that is left is scored just as shorter ones are, so the bounds change nothing.
type lastRung struct {
	*remainder
	best unbeaten

	// beaten holds, by passes in steps of 1/stepsPerPass, the cost from which best
	// beats a ladder that solves no more.
	beaten []float64
}

const stepsPerPass = 8 // a power of two, so that scaling is exact

func newLastRung(g Grid, shorter unbeaten) *lastRung {
	l := &lastRung{newRemainder(g), shorter, slices.Repeat([]float64{math.Inf(1)}, (len(g.Rows)+1)*stepsPerPass)}
	for _, p := range shorter {
		l.lowerBudgets(p, 0)
	}
	return l
}

// lowerBudgets takes account of a path on the frontier. A ladder that solves just as
// much is beaten only if it costs margin more, which leaves a tie to be broken.
func (l *lastRung) lowerBudgets(p path, margin float64) {
	step := int(p.passes * stepsPerPass)
	if float64(step) == p.passes*stepsPerPass {
		l.beaten[step] = min(l.beaten[step], p.nanos+margin)
		step--
	}
	for ; step >= 0 && l.beaten[step] > p.nanos; step-- {
		l.beaten[step] = p.nanos
	}
}

// finish returns the frontier with every ladder that adds a model to an order in the level.
func (l *lastRung) finish(ctx context.Context, level []unbeaten) (unbeaten, error) {
	var rungs []int
	for _, orders := range level {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rungs = orders[0].rungs(rungs[:0])
		l.after(rungs)
		for i := range orders {
			l.try(&orders[i], rungs)
		}
	}
	return l.best, nil
}

// try offers the frontier an order of those rungs, followed by each other model.
func (l *lastRung) try(order *path, rungs []int) {
	steps := order.passes * stepsPerPass
	if !l.certain { // round up, and past what rounding may have lost
		steps += 1 + slack*float64(len(l.beaten))
	}
	beaten, floors, spent := l.beaten, l.floors[:len(l.gains)], order.nanos
	for model, gain := range l.gains {
		budget := beaten[int(steps+gain*stepsPerPass)] - spent
		if floors[model] >= budget || slices.Contains(rungs, model) {
			continue
		}
		if passes, nanos, ok := l.score(model, budget); ok {
			if p := order.then(model, passes, nanos); l.best.add(p) {
				l.lowerBudgets(p, 1)
			}
		}
	}
}
