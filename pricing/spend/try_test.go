package spend_test

import (
	"errors"
	"testing"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// A token of input costs a cent and one of output ten, so a try's worst case is $2.
var (
	listing = pricing.Listing{Rates: schema.Rates{Input: usd(1e4), Output: usd(1e5)}}
	most    = spend.Bound{Prompt: 100, Output: 10}
)

func begin(t *testing.T, w *spend.Wall) *spend.Try {
	t.Helper()
	try, err := spend.Begin(t.Context(), w, listing, most)
	if err != nil {
		t.Fatal(err)
	}
	return try
}

func used(u schema.Usage) schema.Call { return schema.Call{Usage: schema.Some(u)} }

func TestWhatATryIsCharged(t *testing.T) {
	usage := schema.Some(schema.Usage{Input: 10, Output: 2})
	for name, c := range map[string]struct {
		call                      schema.Call
		rejected, unpriced        bool
		charge, unsettled, margin float64
	}{
		"list price":             {call: schema.Call{Usage: usage}, charge: 0.3},
		"a cheaper gateway":      {call: schema.Call{Usage: usage, Gateway: schema.Some(usd(0.1))}, charge: 0.3},
		"a dearer gateway":       {call: schema.Call{Usage: usage, Gateway: schema.Some(usd(2.5))}, charge: 2.5, margin: 0.5},
		"no usage":               {charge: 2, unsettled: 2},
		"rejected":               {rejected: true},
		"rejected, yet counted":  {call: schema.Call{Usage: usage}, rejected: true, charge: 0.3},
		"a missing rate":         {call: used(schema.Usage{CacheRead: 50, Output: 1}), unpriced: true, charge: 0.6},
		"long, within the worst": {call: used(schema.Usage{Input: 10, Output: 15}), charge: 1.6, margin: 0.5},
		"ten times the limit":    {call: used(schema.Usage{Input: 10, Output: 100}), charge: 10.1, margin: 9},
	} {
		w := spend.New(spend.NoLimit())
		try := begin(t, w)
		end := try.End
		if c.rejected {
			end = try.Rejected
		}
		bill, err := end(c.call)
		want := spend.Totals{Spent: usd(c.charge), Unsettled: usd(c.unsettled), Margin: usd(c.margin)}
		if err != nil || bill.Charge != want.Spent || w.Totals() != want || (bill.Unpriced != nil) != c.unpriced {
			t.Errorf("%s: the bill is %+v and the totals %+v, with %v", name, bill, w.Totals(), err)
		}
	}
}

func TestACallWithNoUsageKeepsItsRaisedReservation(t *testing.T) {
	w := spend.New(usd(30))
	_, errLong := begin(t, w).End(used(schema.Usage{Output: 100}))
	_, errLost := begin(t, w).End(schema.Call{})
	if want := (spend.Totals{Spent: usd(21), Unsettled: usd(11), Margin: usd(9)}); errors.Join(errLong, errLost) != nil || w.Totals() != want {
		t.Errorf("got %+v, with %v and %v", w.Totals(), errLong, errLost)
	}
	if _, err := spend.Begin(t.Context(), w, listing, most); !errors.Is(err, spend.ErrWall) {
		t.Errorf("with $9 left, a call of up to $11 got %v", err)
	}
}
