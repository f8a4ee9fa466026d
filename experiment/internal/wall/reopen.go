package wall

import (
	"maps"
	"slices"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// Reopened is the account of a lost attempt, as its process left it.
type Reopened struct {
	*Account
	Spent, Unsettled schema.USD   // by the reservations that were settled
	Settle           agent.Settle // ends the latest that was not; nil if all were
}

// Reopen continues the account of one of the history's lost attempts, once. Its
// open reservations, which the history counts as spent, are held again instead.
func (w *Wall) Reopen(h History, id string) Reopened {
	past := h.accounts[id]
	a := w.Account(id, nil)
	a.reserved, a.spent = past.reserved, past.spent
	a.calls = slices.Clone(past.calls[:len(past.calls)-len(past.open)]) // Read put the open ones last
	r := Reopened{Account: a}

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(past.open)) {
		held := past.open[number]
		w.totals.Spent, w.totals.Unsettled, w.held = w.totals.Spent.Sub(held), w.totals.Unsettled.Sub(held), w.held.Add(held)
		a.spent = a.spent.Sub(held)
		r.Settle = a.opened(number, held, held)
	}
	r.Spent = a.spent
	for _, c := range a.calls {
		r.Unsettled = r.Unsettled.Add(c.Unsettled)
	}
	return r
}
