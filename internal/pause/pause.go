// Package pause waits in a way that a context can cut short.
package pause

import (
	"context"
	"time"
)

// For waits for d, or returns the context's cause if that ends first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
