package schema_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/schema"
)

// roundTrip decodes data into v, and demands that v encodes to the same JSON.
func roundTrip(t *testing.T, data []byte, v any) {
	t.Helper()
	if err := json.Unmarshal(data, v); err != nil {
		t.Fatal(err)
	}
	again, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	var want, got any
	if json.Unmarshal(data, &want) != nil || json.Unmarshal(again, &got) != nil {
		t.Fatalf("not JSON: %s", again)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("written back differently (-stored +written):\n%s", diff)
	}
}

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRowVersion1OpensWhole(t *testing.T) {
	var row schema.Row
	roundTrip(t, fixture(t, "row-v1.json"), &row)
	if row.Unknown != nil {
		t.Errorf("fields no longer understood: %s", row.Unknown)
	}
	if row.Label() != "stand-in[low]" || row.Cost.List != schema.Some(schema.Nanos(500000001)) || row.Rubric.Score() != row.Credit() {
		t.Errorf("misread: %+v", row)
	}
}

func TestEpisodeVersion1OpensWhole(t *testing.T) {
	var e schema.Episode
	roundTrip(t, fixture(t, "episode-v1.json"), &e)
	if e.Unknown != nil || !e.Passed() || e.Measured() || e.Cost() != schema.Some(schema.Dollars(0.301)) {
		t.Errorf("misread: %+v", e)
	}
	e.Attempts[0].Cost = schema.Opt[schema.USD]{}
	if e.Cost().OK() {
		t.Errorf("an episode with an unpriced attempt costs %v", e.Cost())
	}
}

func TestFieldsOfALaterReleaseAreKept(t *testing.T) {
	roundTrip(t, []byte(`{"version": 1, "carbon": {"grams": 12345678901234567890}, "task": {"name": "t", "owner": "ops"},
		"model": {"name": "m"}, "replicate": 0, "passed": true, "stop": "passed", "cost": {},
		"usage": {"input": 1, "output": 2, "audio": 3}, "calls": [{"step": 1}, {"step": 2, "region": "eu"}]}`), new(schema.Row))
}

func TestRowVersionIsChecked(t *testing.T) {
	for data, want := range map[string]string{
		`{"version": 2, "task": "now a string"}`: "upgrade Assay",
		`{"task": {"name": "t"}}`:                `no "version"`,
		`{"version": 1, "cost": {"list": "1"}}`:  "not an amount",
	} {
		if err := json.Unmarshal([]byte(data), new(schema.Row)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
}
