package ladders

import (
	"context"
	"fmt"
	"iter"
	"slices"
)

// A total is a weighted sum of attempts.
type total struct{ nanos, passed, passedAndAccepted float64 }

// extend adds one model to each set of a level, and offers each longer ladder to best.
//
// A level holds, for each set of so many models, the orders that are worth keeping as
// the first rungs of a ladder, which pass only what is accepted. Which tasks reach a
// further rung depends on the set and not on its order, so an order that is beaten
// here stays beaten. Under a perfect check only the cheapest is left.
func (g Grid) extend(ctx context.Context, level []unbeaten, best *unbeaten) ([]unbeaten, error) {
	sets := newSetIndex(len(g.Models), len(level[0][0].rungs(nil))+1)
	next, kept := make([]unbeaten, sets.count()), 0
	for orders, past := range g.past(level) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if kept > maxOrders {
			return nil, fmt.Errorf("under this check, ladders of more than %d models pass the limit of %d orders: allow at most %[1]d rungs, or fewer models", len(sets), maxOrders)
		}
		checks := float64(past.tasks * float64(g.CheckCost.Nanos()))
		slices.Sort(past.rungs)
		for model, column := range g.Columns {
			if slices.Contains(past.rungs, model) {
				continue
			}
			sum, longer := past.sums[column], &next[sets.place(past.rungs, model)]
			kept -= len(*longer)
			for i := range orders {
				best.add(orders[i].then(model, sum.passed, sum.nanos)) // a last rung is handed over unchecked
				longer.add(orders[i].then(model, sum.passedAndAccepted, sum.nanos+checks))
			}
			kept += len(*longer)
		}
	}
	return next, nil
}

// A rejection is the tasks that are expected to be rejected on all of some rungs.
type rejection struct {
	rungs []int
	tasks float64
	sums  []total // over them, by column
}

// past yields each set of a level with the tasks that get past it. Several sets share
// a pass over the rows, which may be too many for the processor's cache.
func (g Grid) past(level []unbeaten) iter.Seq2[unbeaten, *rejection] {
	const setsInPass = 16
	return func(yield func(unbeaten, *rejection) bool) {
		found, sums := make([]rejection, setsInPass), table[total](setsInPass, len(g.Rows[0]))
		for sets := range slices.Chunk(level, setsInPass) {
			for i, orders := range sets {
				clear(sums[i])
				found[i] = rejection{rungs: orders[0].rungs(found[i].rungs[:0]), sums: sums[i]}
			}
			for _, row := range g.Rows {
				addRow(found[:len(sets)], row, g.Columns)
			}
			for i, orders := range sets {
				if !yield(orders, &found[i]) {
					return
				}
			}
		}
	}
}

func addRow(rejections []rejection, row []Cell, columns []int) {
	for i := range rejections {
		r, chance := &rejections[i], 1.0
		for _, model := range r.rungs {
			chance = float64(chance * (1 - row[columns[model]].Accepted))
		}
		if chance == 0 {
			continue
		}
		r.tasks += chance
		sums := r.sums[:len(row)]
		for column := range row {
			c, sum := &row[column], &sums[column]
			passed := float64(chance * float64(int64(c.passes())))
			sum.nanos += float64(chance * c.nanos())
			sum.passed += passed
			sum.passedAndAccepted += float64(passed * c.Accepted)
		}
	}
}

// A setIndex numbers the sets of one size, by the combinatorial number system. It
// holds n choose k+1 at [k][n].
type setIndex [][]int

func newSetIndex(models, size int) setIndex {
	index := make(setIndex, size)
	for k := range index {
		index[k] = make([]int, models+1)
		for n := 1; n <= models; n++ {
			if index[k][n] = n; k > 0 {
				index[k][n] = index[k][n-1] + index[k-1][n-1]
			}
		}
	}
	return index
}

func (x setIndex) count() int { return slices.Max(x[len(x)-1]) }

// place returns the number of a sorted set with one more model.
func (x setIndex) place(sorted []int, model int) (place int) {
	lower := 0
	for k, other := range sorted {
		if other < model {
			place, lower = place+x[k][other], lower+1
		} else {
			place += x[k+1][other]
		}
	}
	return place + x[lower][model]
}
