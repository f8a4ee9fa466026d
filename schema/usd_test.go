package schema_test

import (
	"encoding/json"
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/schema"
)

func TestParseUSD(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "1": 1e9, "0.12": 120e6, ".5": 500e6, "5.": 5e9, "-0.25": -250e6,
		"1.5e-7": 150, "2E3": 2000e9, "1e+2": 100e9, "1e-400": 0,
		"0.0000000005": 1, "0.00000000049": 0, "-0.0000000005": -1, "0.9999999995": 1e9,
		"0.004839407999999999": 4839408,
	} {
		if got, err := schema.ParseUSD(text); err != nil || got.Nanos() != want {
			t.Errorf("ParseUSD(%q) = %d, %v; want %d", text, got.Nanos(), err, want)
		}
	}
	for _, text := range []string{"", "-", ".", "NaN", "Inf", "$1", "1,5", "1.2.3", "0x10", "1_000", "1e", " 1", "1e10", "null", `"1"`} {
		if got, err := schema.ParseUSD(text); err == nil {
			t.Errorf("ParseUSD(%q) = %v, want an error", text, got)
		}
	}
}

func TestUSDFormats(t *testing.T) {
	for _, c := range []struct {
		nanos      int64
		text, json string
	}{
		{0, "$0.00", "0"}, {500e6, "$0.50", "0.5"}, {10e9, "$10.00", "10"},
		{1, "$0.000000001", "0.000000001"}, {-62200e3, "-$0.0622", "-0.0622"},
	} {
		u := schema.Nanos(c.nanos)
		data, _ := json.Marshal(u)
		if u.String() != c.text || string(data) != c.json {
			t.Errorf("%d nanodollars: %s and %s, want %s and %s", c.nanos, u, data, c.text, c.json)
		}
	}
}

func TestUSDNeverWrapsAround(t *testing.T) {
	huge := schema.Nanos(math.MaxInt64 - 1)
	for _, got := range []schema.USD{huge.Add(huge), huge.Scale(3), schema.Dollars(math.Inf(1)), huge.Sub(schema.Nanos(math.MinInt64))} {
		if got.Nanos() != math.MaxInt64 {
			t.Errorf("got %v, want the largest amount", got)
		}
	}
}

func TestUSDSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := schema.Nanos(rapid.Int64Range(-9e18, 9e18).Draw(t, "nanos"))
		var got schema.USD
		data, _ := json.Marshal(want)
		if err := json.Unmarshal(data, &got); err != nil || got != want {
			t.Fatalf("%v came back as %v, %v", want, got, err)
		}
	})
}

func FuzzParseUSD(f *testing.F) {
	for _, seed := range []string{"0.12", "-1.5e-7", "9e9", ".0000000005"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := schema.ParseUSD(text)
		if err != nil {
			return
		}
		exact, ok := new(big.Rat).SetString(text)
		if !ok {
			t.Fatalf("accepted %q, which is no number", text)
		}
		gap := exact.Sub(exact, big.NewRat(got.Nanos(), 1e9))
		if gap.Abs(gap).Cmp(big.NewRat(1, 2e9)) > 0 {
			t.Fatalf("ParseUSD(%q) = %v, more than half a nanodollar away", text, got)
		}
	})
}

func TestSumWithAMissingTermIsMissing(t *testing.T) {
	one, missing := schema.Some(schema.Dollars(1)), schema.Opt[schema.USD]{}
	if got := schema.Sum(one, one); got != schema.Some(schema.Dollars(2)) {
		t.Errorf("$1 + $1 = %v", got)
	}
	for _, terms := range [][]schema.Opt[schema.USD]{{missing}, {one, missing}, {missing, one}, {one, missing, one}} {
		if got := schema.Sum(terms...); got != missing {
			t.Errorf("Sum(%v) = %v, want missing", terms, got)
		}
	}
}

func TestUsageAdd(t *testing.T) {
	thinking := schema.Usage{Input: 1, CacheRead: 2, CacheWrite: 3, CacheWriteLong: 4, Output: 5, Reasoning: schema.Some[int64](2)}
	if got := (schema.Usage{}).Add(thinking).Add(thinking); got.Prompt() != 20 || got.Total() != 30 || got.Reasoning.Or(0) != 4 {
		t.Errorf("twice %+v is %+v", thinking, got)
	}
	silent := schema.Usage{Output: 1, CacheUnknown: true}
	if got := thinking.Add(silent); got.Reasoning.OK() || !got.CacheUnknown {
		t.Errorf("known plus unknown is %+v, want unknown", got)
	}
}
