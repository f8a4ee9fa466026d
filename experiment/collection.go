package experiment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// Summary says how far a collection got.
type Summary struct {
	// Planned counts cells; in a ladder or live run, tasks times replicates; and in an
	// adaptive one, tasks. Those that are not yet Done are left for the next run. A race
	// plans only for the policies that are StillIn, and in the end for nothing more.
	Planned, Done int
	StillIn       []string

	Attempts int // made by this collection, the excluded included

	// Spent is what the wall counts, over the whole life of the folder. Unsettled
	// is the part of it that is the worst case of calls whose usage never arrived.
	Spent, Unsettled schema.USD

	// Unreserved is the part of Spent that an [Attempter] reported without having
	// reserved it, and that the wall could therefore not hold.
	Unreserved schema.USD

	// Projected is what Spent is likely to be once nothing is left, and TimeLeft how
	// long that will take at the pace so far. Only Options.Progress is given them.
	Projected Estimate
	TimeLeft  schema.Opt[time.Duration]

	// MaxUSD is where the wall will stop the run, whatever is Projected. Only
	// Options.Progress is given it.
	MaxUSD schema.Opt[schema.USD]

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

// errOtherModel halts a run at once, until the attempt's row says more.
var errOtherModel = fmt.Errorf("%w: a call was answered by another model or upstream than the one expected", ErrAborted)

// The run gives up when a policy, with no success of that kind in between, has
// had maxFalseStarts attempts that got no reply from its model, or maxFaultyCells cells
// whose every attempt ended in a fault. The cells must span minFaultyTasks tasks, if
// there are so many, so that one bad task stops no other.
const (
	maxFalseStarts = 5
	maxFaultyCells = 5
	minFaultyTasks = 3
)

// collection is the state that the workers of one collection share.
type collection struct {
	*Run
	workers  *semaphore.Weighted
	slots    map[*provider]*semaphore.Weighted
	admitted *admission     // for what attempts may spend without reserving
	retired  map[int]string // the stale rows that it replaces

	mu          sync.Mutex
	summary     Summary
	projector   projector
	saved       time.Time           // when its count was last stored
	falseStarts map[string]int      // by policy
	faultyCells map[string][]string // the tasks of such cells, by policy
}

// collect brings the ledger in line with the cells that are wanted, and then
// does the work, which must return only once its attempts have drained.
func (r *Run) collect(ctx context.Context, s scope, work func(*collection)) (Summary, error) {
	r.collecting.Lock()
	defer r.collecting.Unlock()
	changes, err := r.amend(s)
	if err != nil {
		return Summary{}, err
	}
	c := &collection{
		Run: r, workers: semaphore.NewWeighted(int64(r.plan.config.Workers)),
		slots: map[*provider]*semaphore.Weighted{}, falseStarts: map[string]int{}, faultyCells: map[string][]string{},
		admitted: newAdmission(r), summary: Summary{Broken: maps.Clone(r.broken)},
		retired: changes.stale, projector: projector{underWay: map[string]tally{}},
	}
	for _, p := range r.plan.Policies {
		c.slots[p.provider] = semaphore.NewWeighted(int64(p.provider.limit))
	}
	work(c)
	c.halt(r.carryPins())
	if !c.summary.Finished() {
		c.halted(ctx)
	} else if s.race == nil {
		c.halt(r.endRace())
	}
	c.update(func(*Summary) { c.saveProgress(true) })
	r.log.Info("the collection ended", "planned", c.summary.Planned, "done", c.summary.Done, "usd", c.summary.Spent, "stopped", c.summary.Stopped)
	return c.summary, nil
}

// amend retires and carries the rows that the scope calls for, and stores its terms.
func (r *Run) amend(s scope) (amendments, error) {
	changes, err := r.book.reconcile(s)
	if err != nil {
		return changes, changed(r.dir, err)
	}
	if err := r.checkRefreshable(changes.stale); err != nil {
		return changes, err
	}
	if err := r.book.amend(changes, r.ledger); err != nil {
		r.wall.Shut(err) // the book is ahead of the ledger
		return changes, err
	}
	if n := len(changes.retire[reasonRaised]); n > 0 {
		r.log.Warn("the step cap was raised, so every cell that met the old one is run again whole; "+
			"with few replicates this still favours those cells, and only a new folder does not", "code", "step_cap_raised", "rows", n)
	}
	if len(changes.stale) == 0 && s.race == nil {
		return changes, nil // Open has stored all the terms
	}
	r.manifestMu.Lock()
	defer r.manifestMu.Unlock()
	r.manifest = r.manifest.under(r.plan)
	if s.race != nil {
		r.manifest.Race, r.manifest.Racing = s.race, true
	}
	return changes, r.manifest.write(r.dir)
}

// update changes the summary and announces it.
func (c *collection) update(change func(*Summary)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.summary)
	totals := c.wall.Totals()
	c.summary.Spent, c.summary.Unsettled, c.summary.Unreserved = totals.Spent, totals.Unsettled, totals.Unreserved
	c.saveProgress(false)
	if c.progress != nil {
		c.progress(c.project())
	}
}

func (c *collection) done() { c.update(func(s *Summary) { s.Done++ }) }

// halt starts no more attempts. Those under way go on to their end.
func (c *collection) halt(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.summary.Stopped == nil || cause != nil && errors.Is(c.summary.Stopped, errOtherModel) {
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
	defer c.replies[cell.Policy].wait(ctx)()
	// The provider's slot comes first, so that waiting for it idles no worker.
	for _, slots := range []*semaphore.Weighted{c.slots[c.plan.policies[cell.Policy].provider], c.workers} {
		if slots.Acquire(ctx, 1) != nil {
			return schema.Row{}, false
		}
		defer slots.Release(1)
	}
	for try := 0; try <= c.plan.reruns && !c.halted(ctx); try++ {
		c.try(ctx, cell, try == c.plan.reruns)
		if row, ok := c.book.filled(cell); ok {
			return row, true
		}
	}
	return schema.Row{}, false
}

// try makes one attempt, if the most that any has spent without reserving fits
// under the wall once more.
func (c *collection) try(ctx context.Context, cell Cell, last bool) {
	unreserved := c.book.mostUnreserved()
	leave := c.admitted.enter(unreserved)
	if leave == nil {
		c.halt(c.noRoom(unreserved))
		return
	}
	defer leave()
	if c.halted(ctx) {
		return
	}
	pay, end := c.track(cell.Policy)
	row, err := c.attempt(ctx, cell, func(call schema.Call) {
		pay(call)
		c.settled(cell.Policy, call)
	})
	end()
	c.halt(err)
	c.halt(c.fatal(row))
	c.halt(c.onlyFaults(row, last))
	c.update(func(s *Summary) { s.Attempts++ })
}

func (c *collection) noRoom(unreserved schema.USD) error {
	why := ""
	if !unreserved.IsZero() {
		why = fmt.Sprintf(", and an attempt has spent %v without reserving it", unreserved)
	}
	return fmt.Errorf("%w: %v of %v is spent%s, so raise max_usd to go on", spend.ErrWall, c.wall.Totals().Spent, c.plan.MaxUSD, why)
}

// settled acts on a call of an attempt that is still under way.
func (c *collection) settled(policy string, call schema.Call) {
	// A lump sum has no usage.
	answered := call.Usage.OK() || call.Resolved != "" || !recorded(call).Or(schema.USD{}).IsZero()
	switch {
	case call.Model != "": // a side call says nothing of the policy's own model
	case call.Fault == string(agent.Mismatch):
		c.halt(errOtherModel)
	case call.Fault == "" && answered:
		c.started(policy)
	}
}

// onlyFaults stops a run that pays for attempts and can score none, as when its
// judge is set up wrongly or the provider rejects every second call.
func (c *collection) onlyFaults(row schema.Row, lastTry bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if observed(&row) {
		delete(c.faultyCells, row.Policy)
		return nil
	}
	if !lastTry || row.Stop == schema.StopInterrupted {
		return nil
	}
	tasks := append(c.faultyCells[row.Policy], row.Task.Name)
	c.faultyCells[row.Policy] = tasks
	if len(tasks) < maxFaultyCells || len(slices.Compact(slices.Sorted(slices.Values(tasks)))) < min(minFaultyTasks, len(c.Tasks())) {
		return nil
	}
	return fmt.Errorf("%w: every attempt at %d cells of %q in a row ended in a fault, and the last %s: %s", ErrAborted, len(tasks), row.Policy, row.Stop.Words(), row.Detail)
}

// started ends a run of false starts. A reply to an attempt that is still under
// way does so too: with many workers, the attempts that fail are the first to end.
func (c *collection) started(policy string) {
	c.replies[policy].arrive()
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
	case schema.StopModelMismatch:
		return fmt.Errorf("%w: another model answered in an attempt of %q: %s", ErrAborted, row.Policy, row.Detail)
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
	return fmt.Errorf("%w: %d attempts of %q in a row failed to start, and the last %s: %s", ErrAborted, maxFalseStarts, row.Policy, row.Stop.Words(), row.Detail)
}
