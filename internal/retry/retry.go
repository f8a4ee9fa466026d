// Package retry is the one loop that tries a failed operation again.
package retry

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/assay-eval/assay/internal/pause"
)

// Policy says which failures are tried again, how often and how soon.
type Policy struct {
	Tries int // the first included

	// Backoff is the first wait. Each later one doubles, up to Doublings times,
	// less up to half at random.
	Backoff   time.Duration
	Doublings int

	// Transient reports whether another try may succeed, and the least wait that
	// the other side asked for.
	Transient func(error) (asked time.Duration, again bool)

	// Waiting, if set, is told of each failure that is about to be tried again.
	Waiting func(try int, wait time.Duration, err error)
}

// Do returns the last try's error, or the context's cause if it ends a wait.
func (p Policy) Do(ctx context.Context, operation func() error) error {
	for try := 1; ; try++ {
		err := operation()
		if err == nil || try >= p.Tries {
			return err
		}
		asked, again := p.Transient(err)
		if !again {
			return err
		}
		wait := p.wait(try, asked)
		if p.Waiting != nil {
			p.Waiting(try, wait, err)
		}
		if err := pause.For(ctx, wait); err != nil {
			return err
		}
	}
}

func (p Policy) wait(try int, asked time.Duration) time.Duration {
	wait := max(p.Backoff, 0) << min(try-1, p.Doublings)
	// Jitter keeps workers that failed together from returning together.
	jitter := rand.N(wait/2 + 1)
	if asked > wait-jitter {
		return asked + jitter
	}
	return wait - jitter
}
