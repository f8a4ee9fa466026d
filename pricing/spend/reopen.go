package spend

import (
	"maps"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Lost returns the attempts that, when the wall was opened, had used their account
// and had no row: each one's head, with its calls.
func (w *Wall) Lost() []schema.Row {
	rows := make([]schema.Row, len(w.lost))
	for i, a := range w.lost {
		rows[i] = *a.head
		rows[i].Calls = slices.Clone(a.calls)
	}
	return rows
}

// Reopened is the account of a lost attempt, as its process left it.
type Reopened struct {
	*Account
	Spent, Unsettled schema.USD // by the reservations that were settled
	Settle           Settle     // ends the latest that was not; nil if all were
}

// Reopen continues the accounts of the [Wall.Lost] attempts, in the same order, for
// work that outlived its process. Their open reservations, which counted as spent,
// are held again instead. The attempts are then no longer lost.
func (w *Wall) Reopen() []Reopened {
	accounts := make([]Reopened, len(w.lost))
	for i, past := range w.lost {
		accounts[i] = w.reopen(past)
	}
	w.lost = nil
	return accounts
}

func (w *Wall) reopen(past *replayed) Reopened {
	a := w.Account(past.id, nil)
	a.itemised, a.reserved, a.spent = true, past.reserved, past.spent
	a.calls = slices.Clone(past.calls[:len(past.calls)-len(past.open)]) // the replay put the open ones last
	r := Reopened{Account: a}

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(past.open)) {
		held := past.open[number]
		w.totals.Spent, w.totals.Unsettled, w.held = w.totals.Spent.Sub(held), w.totals.Unsettled.Sub(held), w.held.Add(held)
		a.spent, w.calls = a.spent.Sub(held), w.calls+1
		r.Settle = a.opened(number, held, held)
	}
	r.Spent = a.spent
	for _, c := range a.calls {
		r.Unsettled = r.Unsettled.Add(c.Unsettled)
	}
	return r
}
