package pricing_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func usd(d float64) schema.Opt[schema.USD] { return schema.Some(schema.Dollars(d)) }

func fixture(t testing.TB) *pricing.Sheet {
	t.Helper()
	s, err := pricing.Load("testdata/sheet-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestVersion1StillOpens(t *testing.T) {
	s := fixture(t)
	// The SHA-256 of the known fields as compact JSON, models in order of name.
	const canonical = `{"version":1,"date":"2026-01-31","gateway":"relay","sources":["made up for tests"],"control_model":"large","models":{` +
		`"free":{"input":0,"output":0,"cache_read":0},"large":{"input":5,"output":25,"cache_read":0.5,"cache_write":6.25,"cache_write_long":10,` +
		`"tiers":[{"above":200000,"input":10,"output":37.5,"cache_read":1}],"aliases":["maker/large"],"arms":["low","high"],"default_arm":"high"},` +
		`"uncached":{"input":1,"output":2}}}`
	equal(t, s.Digest(), schema.Digest([]byte(canonical)))
	text, err := json.Marshal(s)
	if err != nil || !strings.Contains(string(text), "does not know") || !strings.Contains(string(text), "so is this") {
		t.Fatalf("unknown fields were lost: %s, %v", text, err)
	}
	var again pricing.Sheet
	if err := json.Unmarshal(text, &again); err != nil || again.Digest() != s.Digest() {
		t.Errorf("the sheet changed on its way through JSON: %v", err)
	}
}

func TestDigestFollowsContentAlone(t *testing.T) {
	load := func(text string) schema.ID {
		path := filepath.Join(t.TempDir(), "prices.json")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		s, err := pricing.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		return s.Digest()
	}
	const own = `{"version":1,"date":"2026-01-31","models":{"m":{"input":1,"output":2,"tiers":[{"above":9,"input":3,"output":4,"cache_read":0.3}]}}}`
	const theirs = "\ufeff{\r\n" + `"effective_date":"2026-01-31","models":{"m":{"output_per_1m":2.0,"input_per_1m":1.0,"cache_write_per_1m":null,
"long_context_threshold_tokens":9,"long_context_input_per_1m":3,"long_context_output_per_1m":4,"long_context_cached_input_per_1m":0.3}}}`
	equal(t, load(theirs), load(own))
	if load(strings.Replace(own, `"input":1`, `"input":1.5`, 1)) == load(own) {
		t.Error("a changed price left the digest as it was")
	}
}

func TestBadSheetsNameTheKey(t *testing.T) {
	own := func(models string) string { return `{"version":1,"date":"2026-01-31","models":{` + models + `}}` }
	for text, want := range map[string]string{
		"":                           "empty",
		"[1]":                        "not a price sheet",
		"{\n\"models\": {,}}":        "line 2: bad JSON",
		own(``):                      "prices no model",
		own(`"m":{"input":1}`):       `models."m".output: the rate is missing`,
		own(`"m":{"input":"$1"}`):    `models."m".input: "$1" is not a rate`,
		own(`"m":{"input":-1}`):      `models."m".input: -1 is not a rate`,
		own(`"m":{"cache_wirte":1}`): `models."m".cache_wirte: unknown key`,
		own(`"m":{},"m":{}`):         `the key "m" appears twice`,
		own(`"m":{"input":1,"output":1,"aliases":"n"}`):                                                                     "aliases: a JSON string does not belong",
		own(`"m":{"input":1,"output":1,"tiers":[{"above":5,"input":2}]}`):                                                   "tiers[0].output: the rate is missing",
		own(`"m":{"input":1,"output":1,"tiers":[{"input":2,"output":2}]}`):                                                  "tiers[0].above",
		own(`"m":{"input":1,"output":1,"aliases":["n"]},"n":{"input":2,"output":2}`):                                        "only one price",
		`{"version":2,"models":{"m":{"rate":1}}}`:                                                                           "upgrade Assay",
		`{"date":"2026-01-31","models":{"m":{"input":1,"output":1}}}`:                                                       `no "version"`,
		`{"version":1,"date":"31/01/2026","models":{"m":{"input":1,"output":1}}}`:                                           "YYYY-MM-DD",
		`{"effective_date":"2026-01-31","models":{"m":{"input_per_1m":1,"output_per_1m":1,"long_context_input_per_1m":2}}}`: "need a positive threshold",
	} {
		_, err := pricing.Parse([]byte(text))
		contains(t, err, want)
	}
}

func TestLookup(t *testing.T) {
	s := fixture(t)
	for _, m := range []schema.Model{
		{Name: "large"}, {Name: "maker/large", Gateway: "relay"}, {Name: "relay/maker/large"}, {Name: "openai/large"}, {Name: "x", Resolved: "large"},
	} {
		if l, err := s.Lookup(m); err != nil || l.Name != "large" {
			t.Errorf("%+v: got %q, %v", m, l.Name, err)
		}
	}
	_, err := s.Lookup(schema.Model{Name: "large-mini"})
	contains(t, err, `no model "large-mini"`)
	_, err = s.Lookup(schema.Model{Name: "large", Gateway: "other"})
	contains(t, err, `for the gateway "relay"`)

	s.Contents().Models["large"].Tiers[0].Above = 1
	equal(t, s.Contents(), fixture(t).Contents())
}

func FuzzParse(f *testing.F) {
	seed, err := os.ReadFile("testdata/sheet-v1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add([]byte(`{"effective_date":"2026-01-31","models":{"m":{"input_per_1m":1,"output_per_1m":1}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := pricing.Parse(data)
		if err != nil {
			return
		}
		text, err := json.Marshal(s)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := pricing.Parse(text); err != nil || again.Digest() != s.Digest() {
			t.Errorf("the sheet does not survive being saved: %s: %v", text, err)
		}
	})
}
