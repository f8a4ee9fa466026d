package spend

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/assay-eval/assay/schema"
)

// Account is the [Meter] of one attempt, or of other paid work.
type Account struct {
	wall *Wall
	id   string

	mu       sync.Mutex
	head     *schema.Row // not yet written
	itemised bool        // it keeps its calls
	reserved int
	open     map[int]func(schema.Call) error // settles a reservation at its worst case
	calls    []schema.Call
	spent    schema.USD
}

// settlement is how a reservation ended.
type settlement struct {
	call       schema.Call
	charge     schema.USD
	over       schema.USD // beyond its worst case
	unreserved bool
}

// Account opens an account with an ID that the wall has not seen. The head says
// which attempt it is, for the row that must be made if the process dies, and has
// the same ID. Work that is not an attempt has none, and keeps no list of calls.
func (w *Wall) Account(id string, head *schema.Row) *Account {
	return &Account{wall: w, id: id, head: head, itemised: head != nil, open: map[int]func(schema.Call) error{}}
}

// Reserve returns once the worst case is set aside and on disk.
func (a *Account) Reserve(ctx context.Context, worst schema.USD) (Settle, error) {
	if worst.Less(schema.USD{}) {
		return nil, fmt.Errorf("a call's worst case cannot be %v", worst)
	}
	held, err := a.wall.hold(ctx, worst)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reserved++
	number := a.reserved
	if err := a.wall.write(entry{Event: reserve, Account: a.id, Number: number, USD: held, Row: a.head}); err != nil {
		a.wall.release(worst, settlement{})
		return nil, err
	}
	a.head = nil
	return a.opened(number, worst, held), nil
}

// opened notes a reservation that is on disk, and returns the way to end it.
func (a *Account) opened(number int, worst, held schema.USD) Settle {
	settle := func(call schema.Call, charge schema.USD) error {
		if charge.Less(schema.USD{}) {
			call.Unsettled, charge = worst, worst
		}
		over := larger(charge.Sub(worst), call.Excess)
		a.wall.count(settlement{over: over}) // at once, since other calls go out during the write
		if call.Unsettled == worst && !worst.IsZero() {
			// A call of unknown size may have overrun as others have.
			call.Unsettled, charge = held, larger(charge, held)
		}
		return a.settle(number, worst, settlement{call: call, charge: charge, over: over})
	}
	a.open[number] = func(call schema.Call) error {
		call.Unsettled = worst
		return settle(call, worst)
	}
	return settle
}

func (a *Account) settle(number int, worst schema.USD, s settlement) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open[number] == nil {
		return fmt.Errorf("reservation %d of %s is settled already", number, a.id)
	}
	delete(a.open, number)
	// The money is freed only after the write: until then a crash would count
	// the whole reservation, which must still fit beside later ones.
	defer a.wall.release(worst, s)
	return a.record(number, s)
}

// Book counts money that was spent with no reservation. It cannot be refused, and
// may take the spend over the limit, after which every call is.
func (a *Account) Book(amount schema.USD) error {
	if amount.Less(schema.USD{}) {
		return fmt.Errorf("%v cannot be booked", amount)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reserved++
	s := settlement{call: schema.Call{List: schema.Some(amount)}, charge: amount, unreserved: true}
	a.wall.count(s)
	return a.record(a.reserved, s)
}

// record writes a settlement down, with a.mu held.
func (a *Account) record(number int, s settlement) error {
	if a.spent = a.spent.Add(s.charge); a.itemised {
		a.calls = append(a.calls, s.call)
	}
	err := a.wall.write(entry{
		Event: settle, Account: a.id, Number: number, USD: s.charge, Over: s.over, Unreserved: s.unreserved, Row: a.head, Call: &s.call,
	})
	a.head = nil
	return err
}

// Close charges any reservation that was never settled its worst case, and
// returns the account's calls and what they were charged in all.
func (a *Account) Close() ([]schema.Call, schema.USD) {
	a.mu.Lock()
	var open []func(schema.Call) error
	for _, abandon := range a.open {
		open = append(open, abandon)
	}
	step := nextStep(a.calls)
	a.mu.Unlock()
	for _, abandon := range open {
		_ = abandon(schema.Call{Step: step, Fault: lostFault}) // a failed write shuts the wall
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls), a.spent
}

// lostFault is the fault of a call whose outcome was never recorded.
const lostFault = string(schema.StopInterrupted)

// nextStep returns the step after the last one that was answered.
func nextStep(calls []schema.Call) int {
	step := 0
	for _, c := range calls {
		if c.Fault == "" {
			step = max(step, c.Step)
		}
	}
	return step + 1
}
