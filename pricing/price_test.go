package pricing_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

func listing(t *testing.T, name string) pricing.Listing {
	t.Helper()
	l, err := fixture(t).Lookup(schema.Model{Name: name})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestPriceByClassAndTier(t *testing.T) {
	for _, c := range []struct {
		model string
		usage schema.Usage
		want  float64
	}{
		// 5 + 1 + 18.75 + 40 + 125 thousandths.
		{"large", schema.Usage{Input: 1000, CacheRead: 2000, CacheWrite: 3000, CacheWriteLong: 4000, Output: 5000}, 0.18975},
		{"large", schema.Usage{Input: 100_000, CacheRead: 100_000, Output: 1000}, 0.5 + 0.05 + 0.025},
		{"large", schema.Usage{Input: 100_001, CacheRead: 100_000, Output: 1000}, 1.00001 + 0.1 + 0.0375},
		{"large", schema.Usage{CacheWrite: 300_000}, 3}, // the tier's input rate
		{"uncached", schema.Usage{CacheWrite: 1000}, 0.001},
	} {
		if got, err := listing(t, c.model).Price(c.usage); err != nil || got != schema.Dollars(c.want) {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestRoundsOnceAndNeverOverflows(t *testing.T) {
	l := pricing.Listing{Rates: schema.Rates{Input: schema.Nanos(300_000), Output: schema.Nanos(300_000)}}
	got, _ := l.Price(schema.Usage{Input: 1, Output: 1}) // 0.3 + 0.3 nanodollars
	equal(t, got, schema.Nanos(1))
	equal(t, listing(t, "large").WorstCase(math.MaxInt64, math.MaxInt64), schema.Nanos(math.MaxInt64))
}

func TestWorstCaseEitherSideOfTheThreshold(t *testing.T) {
	l := pricing.Listing{
		Rates: schema.Rates{Input: schema.Dollars(1), Output: schema.Dollars(2), CacheWrite: usd(1.25)},
		Tiers: []pricing.Tier{{Above: 200_000, Rates: schema.Rates{Input: schema.Dollars(2), Output: schema.Dollars(3)}}},
	}
	equal(t, l.WorstCase(200_000, 1000), schema.Dollars(0.252))
	equal(t, l.WorstCase(200_001, 1000), schema.Dollars(0.403002))
}

func TestNoCallExceedsItsWorstCase(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Map(rapid.Int64Range(0, 1e11), schema.Nanos)
		rates := func() schema.Rates {
			some := func() schema.Opt[schema.USD] { return schema.Some(rate.Draw(t, "cache")) }
			return schema.Rates{Input: rate.Draw(t, "in"), Output: rate.Draw(t, "out"), CacheRead: some(), CacheWrite: some(), CacheWriteLong: some()}
		}
		l := pricing.Listing{Rates: rates(), Tiers: []pricing.Tier{{Above: 500, Rates: rates()}, {Above: 1500, Rates: rates()}}}
		n := func() int64 { return rapid.Int64Range(0, 1000).Draw(t, "tokens") }
		u := schema.Usage{Input: n(), CacheRead: n(), CacheWrite: n(), CacheWriteLong: n(), Output: n()}
		if cost, err := l.Price(u); err != nil || l.WorstCase(u.Prompt()+n(), u.Output+n()).Less(cost) {
			t.Fatalf("the call cost %v, %v", cost, err)
		}
	})
}

func rowOf(model string, u schema.Usage) schema.Row {
	return schema.Row{Model: schema.Model{Name: model}, Usage: schema.Some(u), Cost: schema.Cost{Recorded: usd(9)}}
}

func TestMissingCacheRateLeavesTheRowUnpriced(t *testing.T) {
	cost := fixture(t).PriceRow(rowOf("uncached", schema.Usage{Input: 1, CacheRead: 1})).Cost
	equal(t, []any{cost.List.OK(), cost.Unpriced}, []any{false, `the price sheet has no cache_read rate for "uncached", which used such tokens`})
}

func TestZeroIsFreeAndAbsentIsNotZero(t *testing.T) {
	s := fixture(t)
	equal(t, s.PriceRow(rowOf("free", schema.Usage{Input: 9, CacheRead: 9, Output: 9})).Cost.List, usd(0))
	equal(t, s.PriceRow(rowOf("absent", schema.Usage{})).Cost.List.OK(), false)
}

func TestRowIsPricedCallByCall(t *testing.T) {
	attempt := func() schema.Row {
		r := rowOf("large", schema.Usage{Input: 400_000})
		r.PeakContext = schema.Some[int64](300_000)
		r.Calls = []schema.Call{
			{Step: 1, Usage: schema.Some(schema.Usage{Input: 100_000}), List: usd(7)},
			{Step: 2, Fault: "transient"},
			{Step: 2, Usage: schema.Some(schema.Usage{Input: 300_000})},
		}
		r.Checkpoints = []schema.Checkpoint{{Steps: 1, Usage: r.Calls[0].Usage}, {Steps: 2, Usage: r.Usage}}
		return r
	}
	s, in := fixture(t), attempt()
	got := s.PriceRow(in)
	equal(t, in, attempt())
	equal(t, got.Cost, schema.Cost{List: usd(3.5), Sheet: s.Digest(), Recorded: usd(9)})
	equal(t, []any{got.Calls[0].List, got.Calls[1].List.OK(), got.Checkpoints[0].Spend, got.Checkpoints[1].Spend}, []any{usd(0.5), false, usd(0.5), usd(3.5)})

	in.Calls = nil // the whole row takes the tier of its peak
	got = s.PriceRow(in)
	equal(t, []any{got.Cost.List, got.Checkpoints[0].Spend}, []any{usd(4), usd(0.5)})

	in = attempt()
	in.Calls[1].Fault = ""
	got = s.PriceRow(in)
	equal(t, []bool{got.Cost.List.OK(), got.Calls[0].List.OK(), got.Cost.Unpriced == ""}, []bool{false, false, false})

	in = attempt()
	in.Calls = in.Calls[:1]
	equal(t, s.PriceRow(in).Cost.List.OK(), false)
}

func TestRepriceIsAllOrNothing(t *testing.T) {
	rows := []schema.Row{rowOf("large", schema.Usage{Input: 1000}), {Model: schema.Model{Name: "large"}}}
	got, err := pricing.Reprice(rows, fixture(t))
	contains(t, err, "1 of 2 rows: the row has no token counts")
	equal(t, len(got), 0)

	rows[1].Void = "stale"
	if got, err = pricing.Reprice(rows, fixture(t)); err != nil || got[0].Cost.List != usd(0.005) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReconcileFlagsAGapBeyondTheTolerance(t *testing.T) {
	row := func(policy string, list, gateway float64) schema.Row {
		return schema.Row{Policy: policy, Cost: schema.Cost{List: usd(list), Gateway: usd(gateway)}}
	}
	rows := []schema.Row{row("near", 1.05, 1), row("far", 1, 1), row("far", 2, 1), row("hole", 1, 0), {Policy: "far"}, {Policy: "unknown"}}
	rows[0].Calls = []schema.Call{{List: usd(1), Gateway: usd(0.5)}, {List: usd(0.05), Gateway: usd(0.5)}}
	got, err := pricing.Reconcile(rows, pricing.ReconcileOptions{})
	equal(t, []any{err, got.OK()}, []any{nil, false})
	equal(t, got.Policies, []pricing.Gap{
		{Name: "far", Rows: 2, Missing: 1, Computed: schema.Dollars(3), Charged: schema.Dollars(2), Share: schema.Some(0.5), Beyond: true},
		{Name: "hole", Rows: 1, Computed: schema.Dollars(1), Beyond: true},
		{Name: "near", Rows: 1, Computed: schema.Dollars(1.05), Charged: schema.Dollars(1), Share: schema.Some(0.05), CallsBeyond: 2},
	})
	_, err = pricing.Reconcile(rows, pricing.ReconcileOptions{Tolerance: schema.Some(5.0)})
	contains(t, err, "0.05 for 5%")
}

func TestReconcileWithABill(t *testing.T) {
	rows := []schema.Row{{Void: "stale", Cost: schema.Cost{Recorded: usd(8), Judge: schema.Dollars(2), Unsettled: schema.Dollars(3)}}}
	for billed, ok := range map[float64]bool{9: false, 10: true, 13: true, 14: false} {
		if got, err := pricing.Reconcile(rows, pricing.ReconcileOptions{Billed: usd(billed)}); err != nil || got.OK() != ok {
			t.Errorf("billed $%v: got %+v, %v", billed, got.Billed, err)
		}
	}
}
