package importer_test

import (
	"math"
	"testing"

	"github.com/assay-eval/assay/internal/refdata"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

func published(t *testing.T, names ...string) []schema.Row {
	t.Helper()
	for i, name := range names {
		names[i] = refdata.Path(t, name)
	}
	return mustRead(t, importer.Options{}, names...)
}

func mustRead(t *testing.T, opts importer.Options, paths ...string) []schema.Row {
	t.Helper()
	rows, err := importer.Read(opts, paths...)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func repriced(t *testing.T, rows []schema.Row, name string) []schema.Row {
	t.Helper()
	sheet, err := pricing.Load(refdata.Path(t, name))
	if err == nil {
		rows, err = pricing.Reprice(rows, sheet)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func near(got schema.Opt[schema.USD], want float64) bool {
	return got.OK() && math.Abs(got.Or(schema.USD{}).Dollars()-want) <= 1e-6*want
}

func totals(rows []schema.Row, label string, basis schema.CostBasis) (passes int, spend schema.Opt[schema.USD]) {
	spend = schema.Some(schema.USD{})
	for _, row := range rows {
		if row.Label() == label {
			spend = schema.Sum(spend, basis.Of(row))
			if schema.RepairLoop().Outcome(row) == schema.Success {
				passes++
			}
		}
	}
	return passes, spend
}

func TestPublishedSiteSpend(t *testing.T) {
	var want struct {
		Models []struct {
			Label     string  `json:"model_config"`
			Successes int     `json:"successes"`
			CPSC      float64 `json:"realized_cpsc"`
		} `json:"by_model"`
	}
	refdata.JSON(t, "shallowswe/expected.json", &want)
	rows := repriced(t, published(t, "shallowswe/site/rollouts.json"), "shallowswe/site/prices-openrouter-2026-07-18-site-plus-inkling-preview.json")
	if len(rows) != 864 || len(want.Models) != 16 {
		t.Fatalf("%d rows, %d configurations", len(rows), len(want.Models))
	}
	for _, m := range want.Models {
		if passes, spend := totals(rows, m.Label, schema.ListPrice); passes != m.Successes || !near(spend, m.CPSC*float64(m.Successes)) {
			t.Errorf("%+v: got %d passes for %v", m, passes, spend)
		}
	}
}

func TestPublishedSWEBenchTable(t *testing.T) {
	var want struct {
		Models map[string]struct {
			Resolved int
			Cost     float64 `json:"total_cost"`
		}
	}
	refdata.JSON(t, "swebench/expected.json", &want)
	rows := published(t, "swebench/bash-only.csv")
	if len(rows) != 8500 || len(want.Models) != 17 {
		t.Fatalf("%d rows, %d models", len(rows), len(want.Models))
	}
	for label, m := range want.Models {
		if passes, spend := totals(rows, label, schema.RecordedCost); passes != m.Resolved || !near(spend, m.Cost) {
			t.Errorf("%s: got %d passes for %v, want %+v", label, passes, spend, m)
		}
	}
}

func TestPublishedRowCounts(t *testing.T) {
	for name, want := range map[string]int{
		"shallowswe/one-shot/rollouts.json": 27, "shallowswe/rehearsal/repair-loop-results.json": 114, "shunt/results.csv": 397,
		"shallowswe/site": 864, "formats/pier": 2, "formats/mini-swe-agent": 2, "formats/swebench": 25, "formats/atif": 1, "formats/inspect": 3,
	} {
		if got := len(published(t, name)); got != want {
			t.Errorf("%s: %d rows, want %d", name, got, want)
		}
	}
}
