package strategy

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// grid is the complete part of a history.
type grid struct {
	cells      [][]gridCell // by task, then model
	models     int
	checkNanos float64
}

// A gridCell is an attempt, or a weighted sum of attempts.
type gridCell struct{ nanos, passed, passedAndAccepted, rejected float64 }

func newGrid(h History) (grid, error) {
	g := grid{models: len(h.Models), checkNanos: float64(h.Check.Cost.Nanos())}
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
		cells := make([]gridCell, len(results))
		for model, result := range results {
			accepted, cost := h.Check.Accepts(*result), result.Cost.Or(schema.USD{})
			if cost.Nanos() < 0 {
				return g, checkAmount(fmt.Sprintf("cost of %s on %s", result.Model, record.Task.Name), cost)
			}
			cells[model] = gridCell{nanos: float64(cost.Nanos()), rejected: 1 - accepted}
			if result.Passed {
				cells[model].passed, cells[model].passedAndAccepted = 1, accepted
			}
		}
		g.cells = append(g.cells, cells)
	}
	if len(g.cells) == 0 {
		return g, fmt.Errorf("%w: none has a result and a cost for every model", ErrTooLittleHistory)
	}
	return g, nil
}

// extend adds one model to each set of a level, and offers each longer ladder to best.
//
// A level holds, for each set of so many models, the orders that are worth keeping as
// the first rungs of a ladder, which pass only what is accepted. Which tasks reach a
// further rung depends on the set and not on its order, so an order that is beaten
// here stays beaten. Under a perfect check only the cheapest is left.
func (g grid) extend(ctx context.Context, level []unbeaten, best *unbeaten) ([]unbeaten, error) {
	below := level[0][0].rungs(nil)
	sets := newSetIndex(g.models, len(below)+1)
	next, sums, kept := make([]unbeaten, sets.count()), make([]gridCell, g.models), 0
	for _, orders := range level {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if kept > maxOrders {
			return nil, fmt.Errorf("under this check, ladders of more than %d models pass the limit of %d orders: allow at most %[1]d rungs, or fewer models", len(sets), maxOrders)
		}
		below = orders[0].rungs(below[:0])
		checks := float64(g.after(below, sums) * g.checkNanos)
		slices.Sort(below)
		for model, sum := range sums {
			if slices.Contains(below, model) {
				continue
			}
			longer := &next[sets.place(below, model)]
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

// after returns how many tasks are expected to be rejected on all those rungs, and
// sets each model's sums over them.
func (g grid) after(rungs []int, sums []gridCell) (tasks float64) {
	clear(sums)
	for _, row := range g.cells {
		chance := 1.0
		for _, model := range rungs {
			chance = float64(chance * row[model].rejected)
		}
		if chance == 0 {
			continue
		}
		tasks += chance
		row = row[:len(sums)]
		for model := range sums {
			c, sum := &row[model], &sums[model]
			sum.nanos += float64(chance * c.nanos)
			sum.passed += float64(chance * c.passed)
			sum.passedAndAccepted += float64(chance * c.passedAndAccepted)
		}
	}
	return tasks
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
