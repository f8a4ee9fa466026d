package spend_test

import (
	"path/filepath"
	"testing"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

func TestAReopenedReservationIsSettledOnce(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "spend.jsonl")
	start := func() (*spend.Wall, spend.Totals) {
		w, err := spend.Open(path, schema.Dollars(10))
		check(err)
		return w, w.Totals()
	}
	w, _ := start()
	account := w.Account("a", &schema.Row{ID: "a", Stop: schema.StopInterrupted})
	settle, err := account.Reserve(t.Context(), schema.Dollars(2))
	check(err)
	check(settle(schema.Call{}, schema.Dollars(1)))
	_, err = account.Reserve(t.Context(), schema.Dollars(8))
	check(err)
	check(w.Close())

	w, history := start()
	again := w.Reopen()[0]
	if history.Spent != schema.Dollars(9) || again.Spent != schema.Dollars(1) || w.Totals() != (spend.Totals{Spent: schema.Dollars(1)}) {
		t.Errorf("the history has %v spent, the account %v, and the wall %+v", history.Spent, again.Spent, w.Totals())
	}
	check(again.Settle(schema.Call{}, schema.Dollars(3)))
	_, err = again.Reserve(t.Context(), schema.Dollars(6))
	check(err)
	check(w.Close())

	w, history = start()
	check(w.Close())
	if want := (spend.Totals{Spent: schema.Dollars(10), Unsettled: schema.Dollars(6)}); history != want {
		t.Errorf("the journal says %+v, want %+v", history, want)
	}
}
