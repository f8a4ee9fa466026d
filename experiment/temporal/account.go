package temporal

import (
	"context"
	"errors"
	"sync"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

var errGivenUp = lost("the coordinator has given the attempt up")

// An account is the coordinator's side of an attempt's spending. It holds at most
// one reservation, and none while it waits for the next, so attempts cannot
// block each other for good.
type account struct {
	meter  spend.Meter
	ctx    context.Context // ends when it is closed
	cancel context.CancelCauseFunc

	mu   sync.Mutex
	last *claim

	// These belong to the claim that is being answered, if one is.
	settled tally
	open    spend.Settle
}

// A claim is a request on its way through the wall.
type claim struct {
	number   int
	answered chan struct{}
	grant    grant
}

func newAccount(meter spend.Meter, settled tally, open spend.Settle) *account {
	a := &account{meter: meter, settled: settled, open: open, last: &claim{answered: make(chan struct{})}}
	a.ctx, a.cancel = context.WithCancelCause(context.Background())
	close(a.last.answered)
	return a
}

// mark puts the attempt on disk, for the next coordinator. It holds no money until
// a worker asks: attempts in the queue could starve those that run.
func (a *account) mark(ctx context.Context) error {
	settle, err := a.meter.Reserve(ctx, schema.USD{})
	if err != nil {
		return err
	}
	return settle(schema.Call{}, schema.USD{})
}

// claim starts on a request, unless it has been delivered before.
func (a *account) claim(r request) *claim {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.Number <= a.last.number {
		return a.last // nobody waits for the answer to an older one
	}
	c, before := &claim{number: r.Number, answered: make(chan struct{})}, a.last
	a.last = c
	ended := context.Cause(a.ctx)
	go func() {
		defer close(c.answered)
		<-before.answered
		err := ended
		if err == nil {
			c.grant.USD, err = a.renew(r)
		}
		c.grant.Refusal = failureOf(err)
	}()
	return c
}

// renew settles the allowance that was given up, and reserves the next.
func (a *account) renew(r request) (schema.USD, error) {
	if err := a.settle(a.ctx, r.Spent); err != nil {
		return schema.USD{}, err
	}
	amount := r.Want
	open, err := a.meter.Reserve(a.ctx, amount)
	if errors.Is(err, spend.ErrWall) && r.Need.Less(amount) {
		amount = r.Need
		open, err = a.meter.Reserve(a.ctx, amount)
	}
	if err != nil {
		return schema.USD{}, err
	}
	a.open = open
	return amount, nil
}

// settle ends the open reservation with what has been spent since it was made.
func (a *account) settle(ctx context.Context, spent tally) (err error) {
	charge, unsettled := spent.USD.Sub(a.settled.USD), spent.Unsettled.Sub(a.settled.Unsettled)
	settle := a.open
	if settle == nil {
		if charge.IsZero() && spent.Resolved == a.settled.Resolved {
			return nil
		}
		// The allowance is in no journal that we have, yet the money is gone.
		if settle, err = a.meter.Reserve(ctx, charge); err != nil {
			return err
		}
	}
	a.open, a.settled = nil, spent
	return settle(schema.Call{
		Kind: schema.CallLump, List: schema.Some(charge.Sub(unsettled)), Unsettled: unsettled, Excess: spent.Excess, Resolved: spent.Resolved,
	}, charge)
}

// close refuses all later requests, and waits for the one in hand.
func (a *account) close() {
	a.mu.Lock()
	a.cancel(errGivenUp)
	last := a.last
	a.mu.Unlock()
	<-last.answered
}
