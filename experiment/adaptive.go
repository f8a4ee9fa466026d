package experiment

import (
	"cmp"
	"context"
	"slices"
)

// Tail says on which tasks an [Adaptive] collection runs its frontier models. It
// goes by the first replicate of each of the other models.
type Tail string

// The tails.
const (
	AnyFailed Tail = "any-failed"
	AllFailed Tail = "all-failed"
	Disputed  Tail = "disputed" // one passed and one failed
)

func (t Tail) holds(passed, failed int) bool {
	switch t {
	case AllFailed:
		return passed == 0
	case Disputed:
		return passed > 0 && failed > 0
	}
	return failed > 0
}

// chooseFrontier makes the dearest policy the frontier if no block says which is.
func (p *Plan) chooseFrontier(f *faults) {
	if !slices.ContainsFunc(p.Policies, func(p *Policy) bool { return p.frontier }) {
		names := p.cheapestFirst()
		p.policies[names[len(names)-1]].frontier = true
	}
	cheap := 0
	for _, policy := range p.Policies {
		if !policy.frontier {
			cheap++
		}
	}
	f.check(cheap > 0, "collect.mode", `"adaptive" needs a model to run on every task, beside the frontier`)
	f.check(cheap != 1 || p.config.Collect.Tail != Disputed, "collect.tail", `"disputed" needs two models beside the frontier`)
}

// A screening is one task of an adaptive collection.
type screening struct {
	cheap, frontier []Cell
	tail            Tail
	full            bool // the frontier runs, whatever the others do
}

// screenings returns the adaptive collection's work in seeded random order.
func (p *Plan) screenings(tasks []string) []screening {
	full := p.fullSubset(tasks)
	var all []screening
	for _, first := range p.draws(tasks, 1) {
		s := screening{tail: cmp.Or(p.config.Collect.Tail, AnyFailed), full: full[first.Task]}
		cheap, frontier := "adaptive", "adaptive-tail"
		if s.full {
			cheap, frontier = "adaptive-full", "adaptive-full"
		}
		for _, policy := range p.Policies {
			if policy.frontier {
				s.frontier = policy.appendCells(s.frontier, first.labelled(collectionLabel, frontier))
			} else {
				s.cheap = policy.appendCells(s.cheap, first.labelled(collectionLabel, cheap))
			}
		}
		all = append(all, s)
	}
	return all
}

// needsFrontier reports whether the task is known to need its frontier cells, and
// whether it still may.
func (s screening) needsFrontier(b *book) (does, may bool) {
	if s.full {
		return true, true
	}
	passed, failed := 0, 0
	for _, cell := range s.cheap {
		if cell.Replicate > 0 {
			continue
		}
		switch row, ok := b.filled(cell); {
		case !ok:
			return false, true
		case row.Passed:
			passed++
		default:
			failed++
		}
	}
	does = s.tail.holds(passed, failed)
	return does, does
}

func (s screening) left(b *book) workLeft {
	left := workLeft{sure: b.missing(s.cheap)}
	switch does, may := s.needsFrontier(b); {
	case does:
		left.sure = append(left.sure, b.missing(s.frontier)...)
	case may:
		left.maybe = b.missing(s.frontier)
	}
	return left
}

// adaptive finishes one task after another, so that a run which stops early has
// whole tasks, and the frontier's cost is known from the start.
func (c *collection) adaptive(ctx context.Context) {
	all := c.plan.screenings(c.Tasks())
	planned := len(all)
	all = slices.DeleteFunc(all, func(s screening) bool { return s.left(c.book).none() })
	// As in a grid, tasks that have met faults go last.
	slices.SortStableFunc(all, func(a, b screening) int { return cmp.Compare(a.faults(c.book), b.faults(c.book)) })
	c.begin(planned, len(all), func() workLeft { return leftOf(all, c.book) })

	each(ctx, c, c.plan.config.Workers, all, func(s screening) {
		c.fillAll(ctx, s.cheap)
		if does, _ := s.needsFrontier(c.book); does {
			c.fillAll(ctx, s.frontier)
		}
		if s.left(c.book).none() {
			c.done()
		}
	})
}

func (s screening) faults(b *book) (total int) {
	for _, cell := range s.left(b).sure {
		_, faults := b.past(cell)
		total += faults
	}
	return total
}

// fillAll fills the cells side by side.
func (c *collection) fillAll(ctx context.Context, cells []Cell) {
	each(ctx, c, c.plan.config.Workers, c.book.missing(cells), func(cell Cell) { c.fill(ctx, cell) })
}
