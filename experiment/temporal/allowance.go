package temporal

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// An allowance is the [agent.Meter] of an attempt on a worker. It lets through the
// calls that fit in what the coordinator has reserved.
type allowance struct {
	worst schema.Opt[schema.USD] // of the whole attempt
	ask   func(context.Context, request) (schema.USD, error)

	turn    chan struct{} // held by the one Reserve that may wait or ask
	settled chan struct{} // nudges it

	mu       sync.Mutex
	limit    schema.USD // what spent and held may come to
	spent    tally
	judge    schema.USD // the recorded cost of a judge's calls
	held     schema.USD
	inFlight int
	margin   schema.USD // the most that a call has cost beyond its worst case
	requests int
}

func newAllowance(worst schema.Opt[schema.USD], ask func(context.Context, request) (schema.USD, error)) *allowance {
	return &allowance{worst: worst, ask: ask, turn: make(chan struct{}, 1), settled: make(chan struct{}, 1)}
}

// Reserve implements [agent.Meter].
func (a *allowance) Reserve(ctx context.Context, worst schema.USD) (agent.Settle, error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		settle, r := a.try(worst)
		switch {
		case settle != nil:
			return settle, nil
		case r != nil:
			granted, err := a.ask(ctx, *r)
			if err != nil {
				return nil, err
			}
			a.mu.Lock()
			a.limit = a.limit.Add(granted)
			a.mu.Unlock()
		default:
			select {
			case <-a.settled:
			case <-ctx.Done():
			}
		}
	}
	return nil, context.Cause(ctx)
}

// try holds the call's worst case if it fits. If not, and no call is in flight, it
// gives up what is left and returns the request for more.
func (a *allowance) try(worst schema.USD) (agent.Settle, *request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	need := worst.Add(a.margin)
	switch {
	case !a.limit.Less(a.spent.USD.Add(a.held).Add(need)):
		a.held, a.inFlight = a.held.Add(need), a.inFlight+1
		return a.settler(worst, need), nil
	case a.inFlight > 0:
		return nil, nil
	}
	// Allowances grow with the spend, so a long attempt asks only a few times, and
	// a lost one is charged a small multiple of what it can have cost.
	want := need.Add(need).Add(a.spent.USD)
	if whole, ok := a.worst.Get(); ok {
		want = schema.Nanos(max(need.Nanos(), min(want.Nanos(), whole.Sub(a.spent.USD).Nanos())))
	}
	a.limit = a.spent.USD
	a.requests++
	return nil, &request{Number: a.requests, Spent: a.spent, Need: need, Want: want}
}

func (a *allowance) settler(worst, held schema.USD) agent.Settle {
	done := false
	return func(call schema.Call, charge schema.USD) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		if done {
			return errors.New("the reservation is settled already")
		}
		if charge.Less(schema.USD{}) {
			call.Unsettled, charge = worst, worst
		}
		if over := charge.Sub(worst); a.margin.Less(over) {
			a.margin = over
		}
		done, a.held, a.inFlight = true, a.held.Sub(held), a.inFlight-1
		a.spent = tally{a.spent.USD.Add(charge), a.spent.Unsettled.Add(call.Unsettled)}
		if call.Step < 0 { // as a judge's is
			a.judge = a.judge.Add(cmp.Or(call.Gateway, call.List).Or(schema.USD{}))
		}
		select {
		case a.settled <- struct{}{}:
		default:
		}
		return nil
	}
}

func (a *allowance) judged() schema.USD {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.judge
}

// total returns what was spent, with any call that never settled at its worst.
func (a *allowance) total() tally {
	a.mu.Lock()
	defer a.mu.Unlock()
	return tally{a.spent.USD.Add(a.held), a.spent.Unsettled.Add(a.held)}
}
