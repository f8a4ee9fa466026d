package pricing_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

func sheetOf(t *testing.T, members string) *pricing.Sheet {
	t.Helper()
	s, err := pricing.Parse([]byte(`{"version":1,"date":"2026-01-31",` + members + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEachCallIsPricedAsTheModelThatAnswered(t *testing.T) {
	sheet := sheetOf(t, `"models":{"big":{"input":10,"output":0},"big-mini":{"input":1,"output":0},
		"cloud/eu.big-20260101-v1:0":{"input":11,"output":0},"big-2026-01-01":{"input":7,"output":0}}`)
	for _, c := range []struct {
		asked, answered string
		want            float64 // for a million tokens in each call; 0 is unpriced
	}{
		{"big", "big big-mini", 11},
		{"big", "big-mini big-mini", 2},
		{"big-mini", "big-mini big", 11},
		{"big", "big big-mini-20260301", 11},
		{"router", "big big-mini big", 21},
		{"big", "big-2026-01-01 big", 20},
		{"cloud/eu.big-20260101-v1:0", "big-20260101", 11},
		{"big", "/models/weights.gguf /models/weights.gguf", 20},
		{"big", "big stranger", 0},
	} {
		row := schema.Row{Model: schema.Model{Name: c.asked}}
		for name := range strings.FieldsSeq(c.answered) {
			row.Calls = append(row.Calls, schema.Call{Step: 1, Resolved: name, Usage: schema.Some(schema.Usage{Input: 1e6})})
		}
		got := sheet.PriceRow(row).Cost
		if got.List.Or(schema.USD{}) != schema.Dollars(c.want) || (c.want == 0) != strings.Contains(got.Unpriced, `no model "stranger"`) {
			t.Errorf("%+v: got %v %s", c, got.List, got.Unpriced)
		}
	}

	million := schema.Some(schema.Usage{Input: 1e6})
	side := schema.Row{Model: schema.Model{Name: "big"}, Calls: []schema.Call{
		{Step: 1, Resolved: "<synthetic>", Usage: schema.Some(schema.Usage{})},
		{Step: 1, Resolved: "served", Usage: million}, {Step: 2, Model: "big-mini", Resolved: "other", Usage: million},
	}}
	equal(t, sheet.PriceRow(side).Cost.List, usd(11))
}

func TestSheetsInOtherUnitsAreRefused(t *testing.T) {
	const model = `"models":{"m":{"input":3,"output":15}}`
	for members, want := range map[string]string{
		`"models":{"m":{"input":3e-6,"output":1.5e-5}}`:                                           `models."m".input: the rates look like prices for one token: write 3,`,
		`"models":{"m":{"input":1e-10,"output":1e-10}}`:                                           "one token",
		`"models":{"m":{"input":3,"output":15,"cache_read":3e-7}}`:                                "cache_read: the rates look like",
		`"models":{"m":{"input":3,"output":15,"tiers":[{"above":9,"input":6e-6,"output":30}]}}`:   "tiers[0].input: the rates look like",
		`"currency":"USD","models":{"m":{"input":3e-6,"output":15}}`:                              "one token",
		`"models":{"m":{"input":3,"output":15,"cache_wirte":"3.75"}}`:                             "cache_wirte: unknown key",
		`"models":{"m":{"input":3,"output":15,"cache":{"write":"$3.75 / MTok"}}}`:                 "cache.write: unknown key",
		`"models":{"m":{"input":3,"output":15,"Currency":"CNY"}}`:                                 `"CNY"`,
		`"currency":"EUR","unit":"per 1k tokens",` + model:                                        `"EUR", but its rates must be US dollars for a million tokens: convert them, and correct this key` + "\nunit: the sheet says \"per 1k tokens\"",
		`"unit":"per token",` + model:                                                             `"per token"`,
		`"priceUnit":"€/MTok",` + model:                                                           "€/MTok",
		`"meta":{"tokens_per_unit":1000},` + model:                                                "meta.tokens_per_unit",
		`"units":"cents per million tokens",` + model:                                             "cents",
		`"currency":"usd","unit":"$ / 1M tokens","per":1000000,"community":"x",` + model:          "",
		`"unit":"USD per million tokens","models":{"unit":{"input":0.0001,"output":0}}`:           "",
		`"models":{"m":{"input":0,"output":0.002,"aliases":["4"],"version":"4.5","note":"2 ok"}}`: "",
	} {
		text := []byte(`{"version":1,"date":"2026-01-31",` + members + `}`)
		if _, err := pricing.Parse(text); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", members, err, want)
		}
		if err := json.Unmarshal(text, new(pricing.Sheet)); err != nil {
			t.Errorf("%s no longer opens where it was stored: %v", members, err)
		}
	}
}

func TestWithAddsAndUpdatesModels(t *testing.T) {
	old := sheetOf(t, `"owner":"us","models":{"a":{"input":1,"output":2,"aliases":["maker/a"],"arms":["low"]},"b":{"input":3,"output":4}}`)
	added, err := pricing.New(pricing.Contents{Date: "2026-03-01", Sources: []string{"list"}, Models: map[string]pricing.Listing{
		"maker/a": {Rates: rates(5, 6)}, "c": {Rates: rates(7, 8), Aliases: []string{"b", "maker/c"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	both, err := old.With(added)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, both.Contents(), pricing.Contents{Date: "2026-01-31", Sources: []string{"list"}, Unknown: old.Contents().Unknown, Models: map[string]pricing.Listing{
		"a": {Name: "a", Rates: rates(5, 6), Aliases: []string{"maker/a"}, Arms: []string{"low"}, AsOf: "2026-03-01"},
		"b": {Name: "b", Rates: rates(3, 4)},
		"c": {Name: "c", Rates: rates(7, 8), Aliases: []string{"maker/c"}, AsOf: "2026-03-01"},
	}})
	if _, err := sheetOf(t, `"gateway":"g","models":{"a":{"input":1,"output":2}}`).With(added); err == nil {
		t.Error("a gateway's sheet took prices that are not the gateway's")
	}
}
