package spend

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/assay-eval/assay/internal/journal"
	"github.com/assay-eval/assay/schema"
)

// Wall is a limit on spend, and the [Meter] that holds it. What it counts is never
// below what a provider that keeps to its prices can have billed. It is safe for
// concurrent use.
type Wall struct {
	limit schema.USD
	log   *journal.Writer // nil for a wall in memory
	own   *Account
	lost  []*replayed

	mu      sync.Mutex
	totals  Totals
	held    schema.USD // the worst cases of the calls in flight
	calls   int        // in flight
	waiting []*claim   // in order of arrival, so that a large claim cannot starve
	closed  error
}

// Totals is what a wall has counted, in this process and earlier ones.
type Totals struct {
	Spent      schema.USD
	Unsettled  schema.USD // the part of Spent that is the worst case of calls with no usage
	Unreserved schema.USD // the part of Spent that came through [Account.Book]

	// Margin is the most that a call has cost beyond its worst case, or that its
	// output has beyond its limit. Every later call reserves it on top.
	Margin schema.USD
}

// NoLimit returns the limit of a wall that only counts.
func NoLimit() schema.USD { return schema.Nanos(math.MaxInt64) }

// New returns a wall that lasts as long as the process. It need not be closed.
func New(limit schema.USD) *Wall {
	w := &Wall{limit: limit}
	w.own = w.Account("calls-"+rand.Text()[:12], nil)
	return w
}

// Reserve implements [Meter].
func (w *Wall) Reserve(ctx context.Context, worst schema.USD) (Settle, error) {
	return w.own.Reserve(ctx, worst)
}

// claim is a wish to hold money.
type claim struct {
	worst   schema.USD
	held    schema.USD // with the margin
	granted bool
	answer  chan error
}

// Totals returns the spend so far, leaving out calls in flight.
func (w *Wall) Totals() Totals {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.totals
}

// Shut refuses every call from now on with the cause. Calls in flight settle.
func (w *Wall) Shut(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed == nil {
		w.closed = cause
	}
	w.serve()
}

// Err returns why the wall is shut, or nil.
func (w *Wall) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.closed
}

// Close releases the journal.
func (w *Wall) Close() error {
	if w.log == nil {
		return nil
	}
	return w.log.Close()
}

// hold sets money aside, waiting while only other calls' holds are in the way.
func (w *Wall) hold(ctx context.Context, worst schema.USD) (schema.USD, error) {
	if err := context.Cause(ctx); err != nil {
		return schema.USD{}, err
	}
	c := &claim{worst: worst, answer: make(chan error, 1)}
	w.mu.Lock()
	w.waiting = append(w.waiting, c)
	w.serve()
	w.mu.Unlock()
	select {
	case err := <-c.answer:
		return c.held, err
	case <-ctx.Done():
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = slices.DeleteFunc(w.waiting, func(other *claim) bool { return other == c })
	if c.granted { // meanwhile
		w.held, w.calls = w.held.Sub(worst), w.calls-1
	}
	w.serve()
	return schema.USD{}, context.Cause(ctx)
}

// count adds to the totals, and frees no hold.
func (w *Wall) count(s settlement) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.totals.add(s)
	w.serve()
}

// release turns a hold into spend.
func (w *Wall) release(worst schema.USD, s settlement) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held, w.calls = w.held.Sub(worst), w.calls-1
	w.totals.add(s)
	w.serve()
}

func (t *Totals) add(s settlement) {
	t.Spent = t.Spent.Add(s.charge)
	t.Unsettled = t.Unsettled.Add(s.call.Unsettled)
	t.Margin = larger(t.Margin, s.over)
	if s.unreserved {
		t.Unreserved = t.Unreserved.Add(s.charge)
	}
}

// serve answers claims from the front of the queue until one has to wait.
func (w *Wall) serve() {
	for len(w.waiting) > 0 {
		c := w.waiting[0]
		need := c.worst.Add(w.totals.Margin)
		switch {
		case w.closed != nil:
			c.answer <- w.closed
		case w.limit.Less(w.totals.Spent.Add(need)):
			c.answer <- fmt.Errorf("%w: %v of %v is spent, and the next call could cost %v", ErrWall, w.totals.Spent, w.limit, need)
		case w.limit.Less(w.totals.Spent.Add(w.held).Add(w.totals.Margin.Scale(float64(w.calls))).Add(need)):
			return // a margin that has just grown holds for the calls in flight too
		default:
			c.held, c.granted = need, true
			w.held, w.calls = w.held.Add(c.worst), w.calls+1
			c.answer <- nil
		}
		w.waiting = w.waiting[1:]
	}
}
