package experiment

import (
	"context"
	"sync"

	"github.com/assay-eval/assay/schema"
)

// A firstReply lets one attempt of a policy run at a time until its model has
// answered. A wrong setting then wastes one call, and what the reply shows, such as
// a dated name or an ignored output limit, holds for all the others.
type firstReply struct {
	turn    chan struct{}
	arrived chan struct{}
	once    sync.Once

	meanwhile func(context.Context) // runs beside each wait, until that ends
}

func newFirstReply(meanwhile func(context.Context)) *firstReply {
	return &firstReply{turn: make(chan struct{}, 1), arrived: make(chan struct{}), meanwhile: meanwhile}
}

func (f *firstReply) arrive() { f.once.Do(func() { close(f.arrived) }) }

func (f *firstReply) awaited() bool {
	select {
	case <-f.arrived:
		return false
	default:
		return true
	}
}

// wait returns once the reply has arrived, it is the caller's turn to ask for it,
// or ctx has ended. The caller calls leave after its attempts.
func (f *firstReply) wait(ctx context.Context) (leave func()) {
	select {
	case f.turn <- struct{}{}:
		return func() { <-f.turn }
	case <-f.arrived:
		return func() {}
	default:
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go f.meanwhile(waiting)
	select {
	case f.turn <- struct{}{}:
		return func() { <-f.turn }
	case <-f.arrived:
	case <-ctx.Done():
	}
	return func() {}
}

// An admission starts work only if what it may cost fits under the wall, beside the
// work under way. It reserves nothing at the wall, so the work's own calls can.
type admission struct {
	run      *Run
	freed    *sync.Cond
	underWay int
	promised schema.USD
}

func newAdmission(r *Run) *admission { return &admission{run: r, freed: sync.NewCond(new(sync.Mutex))} }

// enter waits for a worker and for room. It refuses, with a nil leave, only once
// nothing is under way, when the spend is what a single worker would have seen.
func (a *admission) enter(cost schema.USD) (leave func()) {
	a.freed.L.Lock()
	defer a.freed.L.Unlock()
	for !a.fits(cost) || a.underWay >= a.run.plan.config.Workers {
		if a.underWay == 0 {
			return nil
		}
		a.freed.Wait()
	}
	a.underWay, a.promised = a.underWay+1, a.promised.Add(cost)
	return func() {
		a.freed.L.Lock()
		defer a.freed.L.Unlock()
		a.underWay, a.promised = a.underWay-1, a.promised.Sub(cost)
		a.freed.Broadcast()
	}
}

func (a *admission) fits(cost schema.USD) bool {
	limit, limited := a.run.plan.MaxUSD.Get()
	return !limited || !limit.Less(a.run.wall.Totals().Spent.Add(a.promised).Add(cost))
}
