package experiment_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

const january, june = "cheap-2026-01-01", "cheap-2026-06-01"

func answersAs(name string) *talker {
	return &talker{reply: func(int) (string, int64) { return name, 1 }}
}

func TestAnAliasIsPinnedAndPricedUnderEitherName(t *testing.T) {
	for _, listed := range []string{"cheap", january} {
		synctest.Test(t, func(t *testing.T) {
			l := newLab(t, 3)
			l.write("prices.json", strings.Replace(testSheet, "cheap", listed, 1))
			got := l.run(model("cheap"), answersAs(january))
			manifest, err := os.ReadFile(filepath.Join(l.out, "run.json"))
			if l.must(err); !got.Finished() || got.Spent != usd(0.09) || !strings.Contains(string(manifest), january) {
				t.Errorf("listed as %s: got %+v and %s", listed, got, manifest)
			}
			for _, r := range l.ledger().Rows {
				if r.Cost.List != schema.Some(usd(0.03)) || r.Provenance.Pin != january || r.PolicyID != l.plan(model("cheap")).Policies[0].PolicyID {
					t.Errorf("listed as %s: got %+v", listed, r)
				}
			}
		})
	}
}

func TestAChangeOfModelStopsTheRun(t *testing.T) {
	for _, c := range []struct {
		first, then     string
		after, attempts int
	}{
		{january, june, 1, 4}, // within the attempt that set the pin
		{january, june, 5, 4},
		{january, "cheap", 5, 4},
		{"cheap", january, 5, 4},
		{january, "dear", 5, 4},
		{"", "dear", 0, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := newLab(t, 20)
			got := l.run("workers = 4"+model("cheap"), &talker{reply: func(n int) (string, int64) {
				if n > c.after {
					return c.then, 1
				}
				return c.first, 1
			}})
			if wantError(t, got.Stopped, `"`+c.then+`"`); !errors.Is(got.Stopped, experiment.ErrAborted) || got.Attempts > c.attempts {
				t.Errorf("%+v: got %+v", c, got)
			}
		})
	}
}

func TestAPinOutlastsItsProcess(t *testing.T) {
	for _, first := range []string{january, "cheap"} {
		synctest.Test(t, func(t *testing.T) {
			l := newLab(t, 1)
			l.run(model("cheap"), answersAs(first))
			if first == "cheap" { // as a folder from before pins has it
				l.write("out/run.json", `{"version": 1, "run": "old", "policies": ["cheap"]}`)
			}
			if got := l.run("replicates = 9"+model("cheap"), answersAs(june)); !errors.Is(got.Stopped, experiment.ErrAborted) || got.Attempts != 1 {
				t.Errorf("after %s: got %+v", first, got)
			}
			if got := l.run("replicates = 9"+model("cheap"), answersAs(first)); !got.Finished() {
				t.Errorf("after %s: got %+v", first, got)
			}
		})
	}
}

func TestRowsWithDifferentPinsAreScoredApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := func(name string) []schema.Row {
			l := newLab(t, 2)
			l.run(model("cheap"), &puppet{unstarted: func(experiment.Job) bool { return true }}) // rows from before the pin
			l.run(model("cheap"), answersAs(name))
			return l.ledger().Rows
		}
		first := run(january)
		for name, want := range map[string]int{january: 1, june: 2} {
			result, err := metrics.Score(slices.Concat(first, run(name)), schema.RepairLoop(), metrics.Options{})
			if err != nil || len(result.Policies) != want {
				t.Errorf("beside %s: got %v, %v", name, result, err)
			}
		}
	})
}
