//go:build linux

package namespace

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// turns lets a few jobs run at once, in the order in which they asked. Hundreds
// that shared the processors would all end last, and their attempts would go on
// in step: all busy, and then all waiting for a model.
type turns struct {
	taken   chan struct{}
	longest time.Duration // after which a job goes on without holding others up
}

func newTurns(perCPU int, longest time.Duration) turns {
	return turns{make(chan struct{}, perCPU*runtime.GOMAXPROCS(0)), longest}
}

// take waits for a turn, and returns the function that ends it.
func (t turns) take(ctx context.Context) (end func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case t.taken <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	leave := sync.OnceFunc(func() { <-t.taken })
	overdue := time.AfterFunc(t.longest, leave)
	return func() {
		overdue.Stop()
		leave()
	}, nil
}
