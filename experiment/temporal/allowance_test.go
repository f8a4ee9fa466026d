package temporal

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// A till is a wall for one attempt, which holds one reservation at a time.
type till struct {
	limit       int64
	spent, held atomic.Int64
}

func (w *till) Reserve(_ context.Context, worst schema.USD) (spend.Settle, error) {
	if w.spent.Load()+worst.Nanos() > w.limit {
		return nil, spend.ErrWall
	}
	w.held.Add(worst.Nanos())
	return func(_ schema.Call, charge schema.USD) error {
		w.spent.Add(charge.Nanos())
		w.held.Add(-worst.Nanos())
		return nil
	}, nil
}

// Whenever a call is in flight, the coordinator's books cover it, even though
// requests arrive twice and coordinators are replaced between the deliveries.
func TestAnAllowanceCoversEveryCall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wall := &till{limit: rapid.Int64Range(0, 2000).Draw(t, "limit")}
		books := newAccount(wall, tally{}, nil)
		meter := newAllowance(schema.Opt[schema.USD]{}, func(_ context.Context, r request) (schema.USD, error) {
			c := books.claim(r)
			<-c.answered
			if rapid.Bool().Draw(t, "restart") {
				books = newAccount(wall, books.settled, books.open)
			}
			c = books.claim(r)
			<-c.answered
			return c.grant.USD, c.grant.Refusal.err()
		})
		var billed int64
		for _, worst := range rapid.SliceOf(rapid.Int64Range(0, 200)).Draw(t, "calls") {
			settle, err := meter.Reserve(context.Background(), schema.Nanos(worst))
			if fits := billed+worst <= wall.limit; fits != (err == nil) || !fits && !errors.Is(err, spend.ErrWall) {
				t.Fatalf("with %d of %d spent, a call of %d got %v", billed, wall.limit, worst, err)
			} else if !fits {
				continue
			}
			if covered := wall.spent.Load() + wall.held.Load(); covered < billed+worst || covered > wall.limit {
				t.Fatalf("%d could be billed, and the books hold %d of %d", billed+worst, covered, wall.limit)
			}
			charge := rapid.Int64Range(0, worst).Draw(t, "charge")
			billed += charge
			if err := settle(schema.Call{}, schema.Nanos(charge)); err != nil {
				t.Fatal(err)
			}
		}
		books.close()
		if err := books.settle(context.Background(), meter.total()); err != nil || wall.spent.Load() != billed || wall.held.Load() != 0 {
			t.Fatalf("%d was billed, and the books show %d spent and %d held (%v)", billed, wall.spent.Load(), wall.held.Load(), err)
		}
	})
}

func TestRequestsGrowWithTheLogarithmOfTheSpend(t *testing.T) {
	meter := newAllowance(schema.Opt[schema.USD]{}, func(_ context.Context, r request) (schema.USD, error) { return r.Want, nil })
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() {
			for range 100 {
				settle, err := meter.Reserve(t.Context(), usd(1))
				if err != nil || settle(schema.Call{}, usd(1)) != nil {
					t.Error("a call was refused")
					return
				}
			}
		})
	}
	all.Wait()
	// The allowances end at 2, 6, 14, ... 1022.
	if meter.requests != 9 || meter.total().USD != usd(1000) {
		t.Errorf("%d requests for %v, want 9 for $1000", meter.requests, meter.total().USD)
	}
}
