package wall

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// Account is the [agent.Meter] of one attempt, or of other paid work.
type Account struct {
	wall *Wall
	id   string

	mu       sync.Mutex
	head     *schema.Row // not yet written
	reserved int
	open     map[int]func(schema.Call) error // settles a reservation at its worst case
	calls    []schema.Call
	spent    schema.USD
}

// settlement is how a reservation ended.
type settlement struct {
	call   schema.Call
	charge schema.USD
	over   schema.USD // beyond its worst case
}

// Account opens an account with an ID that the run has not used. The head says
// which attempt it is, for the row that must be made if the process dies; work
// that is not an attempt has none.
func (w *Wall) Account(id string, head *schema.Row) *Account {
	return &Account{wall: w, id: id, head: head, open: map[int]func(schema.Call) error{}}
}

// Reserve returns once the worst case is set aside and on disk.
func (a *Account) Reserve(ctx context.Context, worst schema.USD) (agent.Settle, error) {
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
		a.wall.release(held, settlement{})
		return nil, err
	}
	a.head = nil
	return a.opened(number, worst, held), nil
}

// opened notes a reservation that is on disk, and returns the way to end it.
func (a *Account) opened(number int, worst, held schema.USD) agent.Settle {
	settle := func(call schema.Call, charge schema.USD) error {
		if charge.Less(schema.USD{}) {
			call.Unsettled, charge = worst, worst
		}
		s := settlement{call: call, charge: charge}
		if worst.Less(charge) {
			s.over = charge.Sub(worst)
		}
		return a.settle(number, held, s)
	}
	a.open[number] = func(call schema.Call) error {
		call.Unsettled = worst
		return settle(call, worst)
	}
	return settle
}

func (a *Account) settle(number int, held schema.USD, s settlement) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open[number] == nil {
		return fmt.Errorf("reservation %d of %s is settled already", number, a.id)
	}
	delete(a.open, number)
	a.calls, a.spent = append(a.calls, s.call), a.spent.Add(s.charge)
	// The money is freed only after the write: until then a crash would count
	// the whole reservation, which must still fit beside later ones.
	err := a.wall.write(entry{Event: settle, Account: a.id, Number: number, USD: s.charge, Over: s.over, Call: &s.call})
	a.wall.release(held, s)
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
