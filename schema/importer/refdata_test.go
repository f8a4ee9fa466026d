package importer_test

import (
	"math"
	"os"
	"strings"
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

func TestPublishedFormatsValidate(t *testing.T) {
	for _, name := range []string{
		"formats/inspect", "formats/pier", "formats/mini-swe-agent", "formats/swebench", "formats/atif",
		"shunt/results.csv", "shallowswe/one-shot/rollouts.json", "shallowswe/rehearsal/repair-loop-results.json",
	} {
		if faults := schema.Check(published(t, name)); len(faults) > 0 {
			t.Errorf("%s: %v", name, faults[0])
		}
	}
}

func TestPublishedFormats(t *testing.T) {
	var want struct {
		Files map[string]map[string]any
	}
	refdata.JSON(t, "formats/expected.json", &want)
	for name, figures := range want.Files {
		got := figuresOf(published(t, name))
		checked := 0
		for key, value := range figures {
			mine, ok := got[key]
			if !ok {
				continue
			}
			checked++
			if f, number := value.(float64); number && math.Abs(mine.(float64)-f) > 1e-9 || !number && mine != value {
				t.Errorf("%s: %s is %v, want %v", name, key, mine, value)
			}
		}
		if checked < (len(figures)+1)/3 || checked == 0 {
			t.Errorf("%s: only %d of %d figures were checked", name, checked, len(figures))
		}
	}
	usage := figuresOf(published(t, "formats/inspect/popularity.json"))
	equal(t, []any{usage["prompt_tokens"], usage["completion_tokens"], usage["cached_tokens"]}, []any{192.0, 6.0, 0.0})
	equal(t, published(t, "formats/atif")[0].PeakContext, schema.Some[int64](15629))
}

// figuresOf gives the rows' totals under each name that the reference uses.
func figuresOf(rows []schema.Row) map[string]any {
	var usage schema.Usage
	var cost, passes, failures, steps, calls float64
	figures := map[string]any{"task": rows[0].Task.Name, "reward": rows[0].Credit()}
	for _, r := range rows {
		usage, cost = usage.Add(r.Usage.Or(schema.Usage{})), cost+r.Cost.Recorded.Or(schema.USD{}).Dollars()
		steps, calls = steps+float64(r.Steps.Or(0)), calls+float64(len(r.Calls))
		if figures[r.Task.Name] = r.Passed; r.Passed {
			passes++
		} else if r.Stop == schema.StopFailed {
			failures++
		}
	}
	n := float64(len(rows))
	for names, value := range map[string]float64{
		"total_prompt_tokens prompt_tokens n_input_tokens":          float64(usage.Prompt()),
		"total_completion_tokens completion_tokens n_output_tokens": float64(usage.Output),
		"total_cached_tokens cached_tokens n_cache_tokens":          float64(usage.CacheRead),
		"total_cost_usd instance_cost cost_usd":                     cost,
		"api_calls n_agent_steps":                                   steps,
		"samples total_instances":                                   n,
		"responses":                                                 calls, "accuracy": passes / n, "resolved_instances": passes, "unresolved_instances": failures,
		"error_instances": n - passes - failures,
	} {
		for name := range strings.FieldsSeq(names) {
			figures[name] = value
		}
	}
	return figures
}

func TestPublishedCostsFollowFromTokens(t *testing.T) {
	for _, row := range repriced(t, published(t, "formats/pier"), "shallowswe/prices/openai-2026-07-06.json") {
		equal(t, row.Cost.List, row.Cost.Recorded)
	}
	table, err := os.Open(refdata.Path(t, "formats/litellm/model_prices_excerpt.json"))
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	catalogue, err := pricing.ReadCatalogue("litellm", table)
	if err != nil {
		t.Fatal(err)
	}
	sheet, _, err := pricing.FromCatalogues(pricing.SheetOptions{Date: "2026-04-13"}, catalogue)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"formats/atif", "formats/mini-swe-agent/sqlfluff__sqlfluff-2419.traj.json"} {
		equal(t, sheet.PriceRow(published(t, name)[0]).Cost.List, usd(0.015627724))
	}
}

func TestPublishedPartialCredit(t *testing.T) {
	path := refdata.Path(t, "deepswe/paired-partial-credit.csv")
	mustFail(t, importer.Options{}, path, `reward_binary: "-1" is not a known outcome`)
	credit := map[string]float64{}
	for _, row := range mustRead(t, importer.Options{Outcomes: map[string]schema.Stop{"-1": schema.StopFailed}}, path) {
		credit[row.Label()] += row.Credit() / 113
	}
	if math.Abs(credit["baseline"]-0.774167) > 1e-6 || math.Abs(credit["om"]-0.856332) > 1e-6 {
		t.Errorf("mean credit: %v", credit)
	}
}
