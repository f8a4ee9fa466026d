package metrics_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// The fixture holds version 1 of the three results. It must always open, and the
// same rows and rules must give the same figures to the last bit on every architecture.
func TestFormatV1(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	rows := edited(slices.Concat(runs("a", 0, "PP PF PX PP CP"), runs("b", 0, "PP PP FP PP PP")), func(_ int, r *schema.Row) {
		r.Cost.List, r.Score = schema.Some(schema.Nanos(random.Int64N(1e9))), schema.Some(float64(random.IntN(8))/7)
		r.Calibration = &schema.Calibration{Budget: someUSD(1), Replacement: someUSD(0.7), ReplacementLow: someUSD(0.3), ReplacementHigh: someUSD(1.1)}
	})
	opts := metrics.Options{Floor: schema.Some(0.8), Resamples: 1000, Rules: metrics.Rules1}
	plan, err := metrics.Plan(rows, schema.RepairLoop(), metrics.Options{Resamples: 1000, Rules: metrics.Rules1}, metrics.Goal{Gap: 0.5, Tasks: 9})
	equal(t, "error", err, nil)
	type results struct {
		Score   *metrics.Result     `json:"score"`
		Compare *metrics.Comparison `json:"compare"`
		Plan    *metrics.Outlook    `json:"plan"`
	}
	fresh, err := json.Marshal(results{
		mustScore(t, rows, opts), mustCompare(t, rows, schema.RepairLoop(), opts, ""), plan,
	})
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile("testdata/results-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var stored results
	if err := json.Unmarshal(data, &stored); err != nil {
		t.Fatal(err)
	}
	again, _ := json.Marshal(stored)
	var want, reopened, recomputed any
	if err := errors.Join(json.Unmarshal(data, &want), json.Unmarshal(again, &reopened), json.Unmarshal(fresh, &recomputed)); err != nil {
		t.Fatal(err)
	}
	equal(t, "reopened", withKeysOf(want, reopened), want)
	equal(t, "recomputed", withKeysOf(want, recomputed), want)
}

// withKeysOf drops from a JSON value the keys that were added since old was stored.
func withKeysOf(old, v any) any {
	switch v := v.(type) {
	case map[string]any:
		old, _ := old.(map[string]any)
		for key := range v {
			if was, had := old[key]; had {
				v[key] = withKeysOf(was, v[key])
			} else {
				delete(v, key)
			}
		}
	case []any:
		old, _ := old.([]any)
		for i := range min(len(old), len(v)) {
			v[i] = withKeysOf(old[i], v[i])
		}
	}
	return v
}

func TestNamesStayText(t *testing.T) {
	r := mustScore(t, runs("=cmd|<b>\x1b[2J", 1, "P P"), metrics.Options{})
	for format, want := range map[metrics.Format]string{metrics.Text: "=cmd|<b> [2J", metrics.Markdown: `=cmd\|\<b\> \[2J`, metrics.CSV: "'=cmd"} {
		var out strings.Builder
		equal(t, "error", r.WriteDetails(&out, format), nil)
		mentions(t, out.String(), want)
		if format != metrics.CSV && strings.Contains(out.String(), "\x1b") || format == metrics.Markdown && strings.Contains(out.String(), "<b>") {
			t.Errorf("the name is live in %s:\n%s", format, &out)
		}
	}
	mentions(t, r.Write(nil, "yaml"), "unknown format")
}
