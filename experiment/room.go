package experiment

import (
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/assay-eval/assay/sandbox"
)

// A room holds the attempts of one sandbox provider to what the host's limits allow.
// Beyond that, an attempt that was paid for could fail for want of a file or a process.
type room struct {
	places  *semaphore.Weighted
	warning string
}

// newRoom returns nil if the provider knows of no limit.
func newRoom(provider sandbox.Provider) *room {
	bounded, ok := provider.(sandbox.Bounded)
	if !ok {
		return nil
	}
	n, limit := bounded.Capacity()
	n = max(n, 1)
	return &room{
		places:  semaphore.NewWeighted(int64(n)),
		warning: fmt.Sprintf("this host has room for %d attempts at once, so the others wait: %s; raise that to use every worker", n, limit),
	}
}

// enterRoom waits until the host has room for another sandbox of the kind.
func (l *Local) enterRoom(ctx context.Context, kind string) (leave func(), err error) {
	l.mu.Lock()
	r := l.rooms[kind]
	l.mu.Unlock()
	if r == nil {
		return func() {}, nil
	}
	if !r.places.TryAcquire(1) {
		if _, given := l.warned.LoadOrStore(r, true); !given {
			l.log().Warn(r.warning, "code", "host_limit")
		}
		if r.places.Acquire(ctx, 1) != nil {
			return nil, context.Cause(ctx)
		}
	}
	return func() { r.places.Release(1) }, nil
}

// warm readies the host for an attempt that cannot start yet, if it is to run here.
func (r *Run) warm(ctx context.Context) {
	l, ok := r.attempter.(*Local)
	c := &r.plan.config.Sandbox
	if !ok || c.Network {
		return
	}
	l.mu.Lock()
	provider := l.providers[c.Kind]
	l.mu.Unlock()
	if warmer, ok := provider.(sandbox.Warmer); ok {
		warmer.Warm(ctx)
	}
}
