package remote

import (
	"errors"
	"fmt"
	"sync"

	"github.com/assay-eval/assay/schema"
)

// ErrMaxUSD is wrapped by the error of a request that Config.MaxUSD refuses.
var ErrMaxUSD = errors.New("the next embedding could pass the spending limit")

// A budget holds each request's worst case until its cost is known, so that
// requests in flight cannot overspend together.
type budget struct {
	limit schema.Opt[schema.USD]

	mu    sync.Mutex
	taken schema.USD
}

func (b *budget) reserve(worst schema.USD) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if limit, ok := b.limit.Get(); ok && limit.Less(b.taken.Add(worst)) {
		return fmt.Errorf("%w of %v", ErrMaxUSD, limit)
	}
	b.taken = b.taken.Add(worst)
	return nil
}

func (b *budget) settle(reserved, billed schema.USD) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taken = b.taken.Sub(reserved).Add(billed)
}
