package spend_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

var usd = schema.Dollars

func open(t *testing.T, limit float64) (*spend.Wall, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "spend.jsonl")
	w, err := spend.Open(path, usd(limit))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return w, path
}

func reserve(t *testing.T, a *spend.Account, worst float64) spend.Settle {
	t.Helper()
	settle, err := a.Reserve(t.Context(), usd(worst))
	if err != nil {
		t.Fatal(err)
	}
	return settle
}

func TestFirstFormatOpens(t *testing.T) {
	rows := []schema.Row{{ID: "done"}, {ID: "unjournalled", Cost: schema.Cost{List: schema.Some(usd(2)), Judge: usd(1)}}}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	w, err := spend.Open(filepath.Join(dir, "spend-v1.jsonl"), usd(10), rows...)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	lost := w.Lost()
	// 0.6 + 0.03 settled, 0.7 + 0.004 never settled, and 3 from the ledger alone.
	if want := (spend.Totals{Spent: usd(4.334), Unsettled: usd(0.704), Margin: usd(0.1)}); w.Totals() != want {
		t.Errorf("got %+v, want %+v", w.Totals(), want)
	}
	if len(lost) != 1 || lost[0].ID != "lost" || len(lost[0].Calls) != 2 {
		t.Fatalf("lost: %+v", lost)
	}
	if c := lost[0].Calls[1]; c.Step != 2 || c.Unsettled != usd(0.7) || c.Fault != "interrupted" {
		t.Errorf("the call in flight: %+v", c)
	}
}

func TestWaitsWhileOnlyReservationsAreInTheWay(t *testing.T) {
	for charge, want := range map[float64]error{0.4: nil, 0.400000001: spend.ErrWall} {
		synctest.Test(t, func(t *testing.T) {
			w, _ := open(t, 1)
			settle := reserve(t, w.Account("a", nil), 0.6)
			answer := make(chan error, 1)
			go func() {
				_, err := w.Account("b", nil).Reserve(t.Context(), usd(0.6))
				answer <- err
			}()
			synctest.Wait()
			if len(answer) > 0 {
				t.Fatalf("it did not wait: %v", <-answer)
			}
			if err := settle(schema.Call{}, usd(charge)); err != nil {
				t.Fatal(err)
			}
			if err := <-answer; !errors.Is(err, want) {
				t.Errorf("after a charge of %v: got %v, want %v", charge, err, want)
			}
		})
	}
}

func TestCancelledWaiterHoldsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := open(t, 1)
		reserve(t, w.Account("a", nil), 0.6)
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			if _, err := w.Account("b", nil).Reserve(ctx, usd(0.9)); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}()
		synctest.Wait()
		cancel()
		reserve(t, w.Account("c", nil), 0.4)
	})
}

func TestOverchargeWidensLaterReservations(t *testing.T) {
	w, _ := open(t, 1)
	a := w.Account("a", nil)
	if err := reserve(t, a, 0.1)(schema.Call{}, usd(0.6)); err != nil {
		t.Fatal(err)
	}
	if _, err := a.Reserve(t.Context(), usd(0.1)); !errors.Is(err, spend.ErrWall) {
		t.Errorf("a second such call would make $1.20, yet got %v", err)
	}
}

func TestSettlingTwiceOrNever(t *testing.T) {
	w, _ := open(t, 1)
	a := w.Account("a", &schema.Row{ID: "a"})
	settle := reserve(t, a, 0.3)
	if settle(schema.Call{Step: 1}, usd(0.1)) != nil || settle(schema.Call{Step: 1}, usd(0.1)) == nil {
		t.Error("only the first settlement may count")
	}
	reserve(t, a, 0.3)
	if calls, spent := a.Close(); len(calls) != 2 || spent != usd(0.4) || w.Totals().Unsettled != usd(0.3) {
		t.Errorf("got %v, %v, %+v", calls, spent, w.Totals())
	}
}

func TestBookedSpendSurvivesAndClosesTheWall(t *testing.T) {
	w, path := open(t, 1)
	if err := w.Account("a", &schema.Row{ID: "a"}).Book(usd(1.5)); err != nil {
		t.Fatal(err)
	}
	w.Close()
	w, err := spend.Open(path, usd(1))
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	_, err = w.Reserve(t.Context(), usd(0))
	if w.Totals() != (spend.Totals{Spent: usd(1.5), Unreserved: usd(1.5)}) || len(w.Lost()) != 1 || !errors.Is(err, spend.ErrWall) {
		t.Errorf("got %+v, %d lost and %v", w.Totals(), len(w.Lost()), err)
	}
}

func TestNoCallWithoutTheJournal(t *testing.T) {
	w, _ := open(t, 1)
	w.Close()
	if _, err := w.Account("a", nil).Reserve(t.Context(), usd(0.1)); err == nil || w.Err() == nil {
		t.Errorf("got %v, and the wall's error is %v", err, w.Err())
	}
}

// Wherever the process dies, the journal counts the settled charges and the
// whole of every open reservation.
func TestReplayMatchesAModel(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		w, path := open(t, 1000)
		defer w.Close()
		a, want := w.Account("a", nil), int64(0)
		for _, worst := range rapid.SliceOfN(rapid.Int64Range(0, 1e9), 0, 3).Draw(r, "worst") {
			settle, err := a.Reserve(t.Context(), schema.Nanos(worst))
			if charge := rapid.Int64Range(-1, worst).Draw(r, "charge"); err == nil && charge >= 0 {
				worst, err = charge, settle(schema.Call{}, schema.Nanos(charge))
			}
			if want += worst; err != nil {
				r.Fatal(err)
			}
		}
		if got, err := spend.Read(path); err != nil || got.Spent.Nanos() != want {
			r.Fatalf("got %v, %v; want %d", got.Spent, err, want)
		}
	})
}
