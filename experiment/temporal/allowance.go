package temporal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// An allowance is the [spend.Meter] of an attempt on a worker. It lets through the
// calls that fit in what the coordinator has reserved.
type allowance struct {
	worst schema.Opt[schema.USD] // of the whole attempt
	ask   func(context.Context, request) (schema.USD, error)

	// first says that other attempts wait for this one's first reply.
	first bool

	turn    chan struct{} // held by the one Reserve that may wait or ask
	settled chan struct{} // nudges it

	mu       sync.Mutex
	limit    schema.USD // what spent and held may come to
	spent    tally
	judge    judged
	report   bool // the coordinator must hear of the spend before the next call
	held     schema.USD
	inFlight int
	margin   schema.USD // the most that a call has cost beyond its worst case
	requests int
}

// judged is what a local run would learn of a judge's calls from its wall.
type judged struct {
	cost  schema.USD // as recorded
	model string     // that answered last
}

func newAllowance(worst schema.Opt[schema.USD], ask func(context.Context, request) (schema.USD, error)) *allowance {
	return &allowance{worst: worst, ask: ask, turn: make(chan struct{}, 1), settled: make(chan struct{}, 1)}
}

// Reserve implements [spend.Meter].
func (a *allowance) Reserve(ctx context.Context, worst schema.USD) (spend.Settle, error) {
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
func (a *allowance) try(worst schema.USD) (spend.Settle, *request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	need := worst.Add(a.margin)
	switch {
	case !a.report && !a.limit.Less(a.spent.USD.Add(a.held).Add(need)):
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
	a.limit, a.report = a.spent.USD, false
	a.requests++
	return nil, &request{Number: a.requests, Spent: a.spent, Need: need, Want: want}
}

func (a *allowance) settler(worst, held schema.USD) spend.Settle {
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
		done, a.held, a.inFlight = true, a.held.Sub(held), a.inFlight-1
		a.count(call, charge, worst)
		select {
		case a.settled <- struct{}{}:
		default:
		}
		return nil
	}
}

// count adds a call to the spend, and notes what the whole run must soon know: the
// first reply, a change of model, and a reply that ignored its limit.
func (a *allowance) count(call schema.Call, charge, worst schema.USD) {
	a.margin = slices.MaxFunc([]schema.USD{a.margin, charge.Sub(worst), call.Excess}, schema.USD.Compare)
	a.spent.USD, a.spent.Unsettled = a.spent.USD.Add(charge), a.spent.Unsettled.Add(call.Unsettled)
	if a.spent.Excess.Less(call.Excess) {
		a.spent.Excess, a.report = call.Excess, true
	}
	if call.Role() == schema.CallJudge {
		a.judge = judged{a.judge.cost.Add(cmp.Or(call.Gateway, call.List).Or(schema.USD{})), cmp.Or(call.Resolved, a.judge.model)}
	} else if call.Fault == "" && call.Model == "" {
		before := a.spent.Resolved
		a.spent.Resolved = cmp.Or(call.Resolved, before)
		a.report, a.first = a.report || a.first || before != "" && before != a.spent.Resolved, false
	}
}

func (a *allowance) judged() judged {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.judge
}

// total returns what was spent, with any call that never settled at its worst.
func (a *allowance) total() tally {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.spent
	t.USD, t.Unsettled = t.USD.Add(a.held), t.Unsettled.Add(a.held)
	return t
}
