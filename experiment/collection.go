package experiment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// Summary says how far a collection got.
type Summary struct {
	// Planned counts cells, or in a ladder or live run, tasks times replicates.
	// Those that are not yet Done are left for the next run.
	Planned, Done int

	Attempts int // made by this collection, the excluded included

	// Spent is what the wall counts, over the whole life of the folder. Unsettled
	// is the part of it that is the worst case of calls whose usage never arrived.
	Spent, Unsettled schema.USD

	// Stopped is why the collection ended early, if it did. It matches
	// [spend.ErrWall] or [ErrAborted], or is the context's or the disk's error.
	Stopped error

	// Broken says why each task that was left out failed its pre-flight check.
	Broken map[string]string
}

// Finished reports whether nothing is left to run.
func (s Summary) Finished() bool { return s.Done == s.Planned }

// ErrAborted is matched by the cause of a collection that stopped on a fault that
// more attempts would only repeat.
var ErrAborted = errors.New("the run was aborted")

// The run gives up when a policy, with no success of that kind in between, has
// had maxFalseStarts attempts that got no reply from its model, or maxBarren cells
// whose every attempt ended in a fault. The cells must span barrenTasks tasks, if
// there are so many, so that one bad task stops no other.
const (
	maxFalseStarts = 5
	maxBarren      = 5
	barrenTasks    = 3
)

// collection is the state that the workers of one collection share.
type collection struct {
	*Run
	workers *semaphore.Weighted
	slots   map[*provider]*semaphore.Weighted

	mu          sync.Mutex
	summary     Summary
	falseStarts map[string]int      // by policy
	barren      map[string][]string // the tasks of such cells, by policy
}

// collect brings the ledger in line with the cells that are wanted, and then
// does the work, which must return only once its attempts have drained.
func (r *Run) collect(ctx context.Context, s scope, work func(*collection)) (Summary, error) {
	r.collecting.Lock()
	defer r.collecting.Unlock()
	changes, err := r.book.reconcile(r.plan, s)
	if err != nil {
		return Summary{}, changed(r.dir, err)
	}
	if err := r.book.amend(changes, r.ledger); err != nil {
		return Summary{}, err
	}
	if n := len(changes.retire[reasonRaised]); n > 0 {
		r.log.Warn("the step cap was raised, so every cell that met the old one is run again whole; "+
			"with few replicates this still favours those cells, and only a new folder does not", "rows", n)
	}
	c := &collection{
		Run: r, workers: semaphore.NewWeighted(int64(r.plan.config.Workers)),
		slots: map[*provider]*semaphore.Weighted{}, falseStarts: map[string]int{}, barren: map[string][]string{},
		summary: Summary{Broken: maps.Clone(r.broken)},
	}
	for _, p := range r.plan.Policies {
		c.slots[p.provider] = semaphore.NewWeighted(int64(p.provider.limit))
	}
	work(c)
	if !c.summary.Finished() {
		c.halted(ctx)
	}
	c.update(func(*Summary) {})
	r.log.Info("the collection ended", "planned", c.summary.Planned, "done", c.summary.Done, "usd", c.summary.Spent, "stopped", c.summary.Stopped)
	return c.summary, nil
}

// update changes the summary and announces it.
func (c *collection) update(change func(*Summary)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.summary)
	totals := c.wall.Totals()
	c.summary.Spent, c.summary.Unsettled = totals.Spent, totals.Unsettled
	if c.progress != nil {
		c.progress(c.summary)
	}
}

func (c *collection) done() { c.update(func(s *Summary) { s.Done++ }) }

// halt starts no more attempts. Those under way go on to their end.
func (c *collection) halt(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.summary.Stopped == nil {
		c.summary.Stopped = cause
	}
}

// halted reports whether no more attempts may start.
func (c *collection) halted(ctx context.Context) bool {
	c.halt(c.wall.Err())
	c.halt(context.Cause(ctx))
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.summary.Stopped != nil
}

// fill returns the row that fills the cell, making attempts until one counts or
// the cell's reruns are used up.
func (c *collection) fill(ctx context.Context, cell Cell) (schema.Row, bool) {
	if row, ok := c.book.filled(cell); ok {
		return row, true
	}
	// The provider's slot comes first, so that waiting for it idles no worker.
	for _, slots := range []*semaphore.Weighted{c.slots[c.plan.policies[cell.Policy].provider], c.workers} {
		if slots.Acquire(ctx, 1) != nil {
			return schema.Row{}, false
		}
		defer slots.Release(1)
	}
	for try := 0; try <= c.plan.reruns && !c.halted(ctx); try++ {
		row, err := c.attempt(ctx, cell, func() { c.started(cell.Policy) })
		c.halt(err)
		c.halt(c.fatal(row))
		c.halt(c.fruitless(row, try == c.plan.reruns))
		c.update(func(s *Summary) { s.Attempts++ })
		if row, ok := c.book.filled(cell); ok {
			return row, true
		}
	}
	return schema.Row{}, false
}

// fruitless stops a run that pays for attempts and can score none, as when its
// judge is set up wrongly or the provider rejects every second call.
func (c *collection) fruitless(row schema.Row, lastTry bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if observed(&row) {
		delete(c.barren, row.Policy)
		return nil
	}
	if !lastTry || row.Stop == schema.StopInterrupted {
		return nil
	}
	tasks := append(c.barren[row.Policy], row.Task.Name)
	c.barren[row.Policy] = tasks
	if len(tasks) < maxBarren || len(slices.Compact(slices.Sorted(slices.Values(tasks)))) < min(barrenTasks, len(c.Tasks())) {
		return nil
	}
	return fmt.Errorf("%w: every attempt at %d cells of %q in a row ended in a fault, the last with %s: %s", ErrAborted, len(tasks), row.Policy, row.Stop, row.Detail)
}

// started ends a run of false starts. A reply to an attempt that is still under
// way does so too: with many workers, the attempts that fail are the first to end.
func (c *collection) started(policy string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.falseStarts[policy] = 0
}

// fatal returns why the run must stop after this attempt, if it must.
func (c *collection) fatal(row schema.Row) error {
	switch row.Stop {
	case schema.StopSpendWall:
		return fmt.Errorf("%w: the next call of %q could go over max_usd, so raise it to go on", spend.ErrWall, row.Policy)
	case schema.StopCredentials:
		return fmt.Errorf("%w: a provider refused the credentials in an attempt of %q: %s", ErrAborted, row.Policy, row.Detail)
	case schema.StopQuota:
		return fmt.Errorf("%w: an account ran out of quota in an attempt of %q: %s", ErrAborted, row.Policy, row.Detail)
	case schema.StopInterrupted:
		return nil
	}
	if observed(&row) || row.Steps.Or(0) > 0 {
		c.started(row.Policy)
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.falseStarts[row.Policy]++; c.falseStarts[row.Policy] < maxFalseStarts {
		return nil
	}
	return fmt.Errorf("%w: %d attempts of %q in a row failed to start, the last with %s: %s", ErrAborted, maxFalseStarts, row.Policy, row.Stop, row.Detail)
}
