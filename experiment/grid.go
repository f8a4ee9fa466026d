package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/assay-eval/assay/schema"
)

// Collect runs whatever the plan's own collection mode still lacks.
//
// An error means that the collection was refused or could not begin. One that
// began and was cut short says why in its summary.
func (r *Run) Collect(ctx context.Context) (Summary, error) {
	switch r.plan.Mode {
	case Ladder:
		return r.collect(ctx, r.plan.scope(Ladder, router{}), func(c *collection) { c.ladder(ctx) })
	case Adaptive:
		return r.collect(ctx, r.plan.scope(Adaptive, router{}), func(c *collection) { c.adaptive(ctx) })
	case Race:
		return r.runRace(ctx)
	case Live:
		d, err := r.plan.router(r.Meter())
		if err != nil {
			return Summary{}, err
		}
		return r.route(ctx, d)
	}
	return r.collect(ctx, r.plan.scope(Grid, router{}), func(c *collection) { c.grid(ctx, r.plan.Cells()) })
}

// Cells is [Run.Collect] for a list of cells. It runs those that have no row that
// counts, in seeded random order, and skips those of broken tasks.
func (r *Run) Cells(ctx context.Context, cells []Cell) (Summary, error) {
	byKey, byGroup := map[cellKey]bool{}, map[group]Cell{}
	for _, c := range cells {
		first, seen := byGroup[c.key().group]
		switch {
		case r.plan.tasks[c.Task] == nil:
			return Summary{}, fmt.Errorf("the experiment has no task %q", c.Task)
		case r.plan.policies[c.Policy] == nil:
			return Summary{}, fmt.Errorf("the experiment has no policy %q", c.Policy)
		case c.Replicate < 0 || byKey[c.key()]:
			return Summary{}, fmt.Errorf("replicate %d of %q on task %q is negative or listed twice", c.Replicate, c.Policy, c.Task)
		case seen && first.Limits != c.Limits:
			return Summary{}, fmt.Errorf("the replicates of %q on task %q have unequal limits: give each its own phase or cohort", c.Policy, c.Task)
		}
		byKey[c.key()], byGroup[c.key().group] = true, c
	}
	terms := func(row *schema.Row) (Cell, bool) {
		c, ok := byGroup[keyOf(row).group]
		return c, ok
	}
	listed := scope{terms: terms, repeats: func(*schema.Row) bool { return true }}
	return r.collect(ctx, listed, func(c *collection) { c.grid(ctx, cells) })
}

// sound returns the cells whose tasks are not broken.
func (r *Run) sound(cells []Cell) []Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c Cell) bool {
		_, broken := r.broken[c.Task]
		return broken
	})
}

func (c *collection) grid(ctx context.Context, cells []Cell) {
	cells = c.sound(cells)
	missing := shuffled(c.book.missing(cells), c.plan.config.Seed)
	c.begin(len(cells), len(missing), func() workLeft { return workLeft{sure: c.book.missing(missing)} })

	// Cells that have met faults go last, or they could abort every resume
	// before it reached the rest.
	slices.SortStableFunc(missing, func(a, b Cell) int {
		_, faultsA := c.book.past(a)
		_, faultsB := c.book.past(b)
		return cmp.Compare(faultsA, faultsB)
	})

	// Each limited provider has a queue of its own, so that it holds up no other.
	queues := map[*provider][]Cell{}
	for _, cell := range missing {
		p := c.plan.policies[cell.Policy].provider
		queues[p] = append(queues[p], cell)
	}
	var all sync.WaitGroup
	for p, queue := range queues {
		all.Go(func() {
			each(ctx, c, p.limit, queue, func(cell Cell) {
				if _, ok := c.fill(ctx, cell); ok {
					c.done()
				}
			})
		})
	}
	all.Wait()
}

// each does the work for the items in order, so many at a time, until a halt.
func each[T any](ctx context.Context, c *collection, limit int, items []T, work func(T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		if c.halted(ctx) {
			break
		}
		group.Go(func() error {
			work(item)
			return nil
		})
	}
	_ = group.Wait() // faults go through halt
}
