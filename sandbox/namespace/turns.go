//go:build linux

package namespace

import (
	"context"
	"sync"
	"time"
)

// longestTurn keeps the fork of a large tree from holding others up.
const longestTurn = 250 * time.Millisecond

// turns lets a few sandboxes start at once, in the order in which they asked.
// Hundreds that shared the processors would all be ready last, and then go on
// in step, all busy or all waiting for a model.
type turns chan struct{}

// take waits for a turn, and returns the function that ends it.
func (t turns) take(ctx context.Context) (end func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	leave := sync.OnceFunc(func() { <-t })
	overdue := time.AfterFunc(longestTurn, leave)
	return func() {
		overdue.Stop()
		leave()
	}, nil
}
