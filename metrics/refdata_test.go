package metrics_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/assay-eval/assay/internal/refdata"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

const (
	siteRows   = "shallowswe/site/rollouts.json"
	sitePrices = "shallowswe/site/prices-openrouter-2026-07-18-site-plus-inkling-preview.json"
)

// referenceRows reads a reference file, at list price if a sheet is named.
func referenceRows(tb testing.TB, name, prices string) []schema.Row {
	tb.Helper()
	opts := importer.Options{Outcomes: map[string]schema.Stop{"-1": schema.StopFailed}}
	rows, err := importer.Read(opts, refdata.Path(tb, name))
	if err != nil {
		tb.Fatal(err)
	}
	if prices != "" {
		sheet, err := pricing.Load(refdata.Path(tb, prices))
		if err != nil {
			tb.Fatal(err)
		}
		for i := range rows {
			rows[i] = sheet.PriceRow(rows[i])
		}
	}
	return rows
}

// figures is a record of published values.
type figures map[string]any

// match checks each value against the figure of that name, which must exist. NaN
// stands for null. Money is rounded to nanodollars here and not at the source.
func (f figures) match(t *testing.T, tolerance float64, got map[string]float64) {
	t.Helper()
	for key, value := range got {
		want, ok := f[key]
		if !ok {
			t.Fatalf("the reference has no %s", key)
		}
		if number, ok := want.(float64); ok == math.IsNaN(value) || math.Abs(value-number) > tolerance*math.Abs(number) {
			t.Errorf("%v %v: %s = %v, want %v", f["model_config"], f["task_id"], key, value, want)
		}
	}
}

func (f figures) text(key string) string { return fmt.Sprint(f[key]) }

func matchAggregate(t *testing.T, p metrics.Policy, want figures) {
	t.Helper()
	d, n := p.Diagnostics, float64(p.Attempts)
	u, _ := d.Tokens.Get()
	want.match(t, 1e-9, map[string]float64{
		"total_trials": float64(p.Attempts + p.Excluded), "repair_loops": n, "successes": float64(p.Successes),
		"solve_rate": valueOf(p.SolveRate), "cap_hits": float64(d.CapHits),
		"mean_tokens_per_repair_loop": float64(u.Total()) / n, "tokens_per_success": d.TokensPerSuccess.Or(math.NaN()),
		"mean_input_tokens_per_repair_loop":       float64(u.Prompt()) / n,
		"mean_output_tokens_per_repair_loop":      float64(u.Output) / n,
		"mean_cache_read_tokens_per_repair_loop":  float64(u.CacheRead) / n,
		"mean_cache_write_tokens_per_repair_loop": float64(u.CacheWrite) / n,
		"mean_reasoning_tokens_per_repair_loop":   float64(u.Reasoning.Or(0)) / n,
		"mean_turns_per_repair_loop":              d.Turns.Mean, "p95_turns_per_repair_loop": d.Turns.P95,
		"mean_agent_steps_per_repair_loop": d.Steps.Mean, "p95_agent_steps_per_repair_loop": d.Steps.P95,
		"mean_verifier_submissions_per_repair_loop": d.Submissions.Mean,
		"mean_verifier_submissions_to_success":      meanOf(d.SubmissionsToSuccess),
	})
	want.match(t, 1e-6, map[string]float64{
		"total_model_spend_usd": p.Spend.Or(schema.USD{}).Dollars(), "mean_cost_per_repair_loop": d.Cost.Mean,
		"p95_cost_per_repair_loop": d.Cost.P95, "conditional_spend_among_solved_loops": meanOf(d.SuccessCost),
		"realized_cpsc": valueOf(p.CPSC.Realized), "reference_budget_cpsc": valueOf(p.CPSC.ReferenceBudget),
		"escalation_cpsc": valueOf(p.CPSC.Escalation),
	})
	if g := d.Gateway; g != nil {
		want.match(t, 0, map[string]float64{"gateway_reported_repair_loops": float64(g.Attempts)})
		if ratio, _ := want["cost_delta_vs_gateway_ratio"].(float64); math.Abs(g.Gap.Or(0)-ratio) > 1e-6 {
			t.Errorf("%s: gap to the gateway = %v, want %v", p.Name, g.Gap, ratio)
		}
	}
}

func meanOf(s *metrics.Summary) float64 {
	if s == nil {
		return math.NaN()
	}
	return s.Mean
}

func sliceOf(t *testing.T, r *metrics.Result, value string) *metrics.Result {
	t.Helper()
	for _, s := range r.Slices {
		if s.Value == value {
			return &metrics.Result{Policies: s.Policies}
		}
	}
	t.Fatalf("no slice %s", value)
	return nil
}

func TestReferenceSite(t *testing.T) {
	rows := referenceRows(t, siteRows, sitePrices)
	r := mustScore(t, rows, metrics.Options{Slices: []string{"task"}})
	var byModel, byTask []figures
	refdata.JSON(t, "shallowswe/site/aggregate-by-model.json", &byModel)
	refdata.JSON(t, "shallowswe/site/aggregate-by-task-model.json", &byTask)
	equal(t, "groups", []int{len(r.Policies), len(byModel), len(byTask)}, []int{16, 16, 288})
	for _, want := range byModel {
		matchAggregate(t, named(t, r, want.text("model_config")), want)
	}
	for _, want := range byTask {
		matchAggregate(t, named(t, sliceOf(t, r, want.text("task_id")), want.text("model_config")), want)
	}

	var index struct {
		Weighting struct {
			Category map[string]float64 `json:"category_weights"`
			Size     map[string]float64 `json:"size_weights"`
		}
		Models []figures
	}
	refdata.JSON(t, "shallowswe/site/workload-index.json", &index)
	r = mustScore(t, rows, metrics.Options{Interval: metrics.NoIntervals, Basket: &metrics.Basket{Axes: []metrics.Axis{
		{By: "category", Weights: index.Weighting.Category}, {By: "size", Weights: index.Weighting.Size},
	}}})
	equal(t, "indexed models", len(index.Models), 16)
	for _, want := range index.Models {
		p := named(t, r, want.text("model_config"))
		want.match(t, 1e-6, map[string]float64{
			"covered_weight": p.Coverage, "weighted_solve_rate": valueOf(p.SolveRate),
			"basket_cpsc": valueOf(p.CPSC.Realized), "basket_tokens_per_success": p.Diagnostics.TokensPerSuccess.Or(0),
		})
	}
}

func TestReferenceVariants(t *testing.T) {
	rows := referenceRows(t, siteRows, sitePrices)
	var expected struct {
		Budgets      map[string]schema.USD `json:"B_t"`
		Replacements map[string]schema.USD `json:"R_t"`
		Models       []figures             `json:"by_model"`
	}
	refdata.JSON(t, "shallowswe/expected.json", &expected)
	for i, row := range rows {
		rows[i].Calibration = &schema.Calibration{
			Budget: schema.Some(expected.Budgets[row.Task.Name]), Replacement: schema.Some(expected.Replacements[row.Task.Name]),
		}
	}
	r := mustScore(t, rows, metrics.Options{Interval: metrics.NoIntervals})
	equal(t, "models", len(expected.Models), 16)
	for _, want := range expected.Models {
		c := named(t, r, want.text("model_config")).CPSC
		want.match(t, 1e-6, map[string]float64{
			"realized_cpsc": valueOf(c.Realized), "reference_budget_cpsc": valueOf(c.ReferenceBudget), "escalation_cpsc": valueOf(c.Escalation),
		})
	}
}

func TestReferenceOneShot(t *testing.T) {
	rows := referenceRows(t, "shallowswe/one-shot/rollouts.json", "shallowswe/prices/openrouter-2026-07-03.json")
	r := mustScore(t, rows, metrics.Options{Interval: metrics.NoIntervals, Slices: []string{"category+size"}})
	var groups []figures
	refdata.JSON(t, "shallowswe/one-shot/aggregate.json", &groups)
	equal(t, "groups", len(groups), 9)
	for _, want := range groups {
		p := named(t, sliceOf(t, r, want.text("category")+"+"+want.text("size")), want.text("model_config"))
		u, _ := p.Diagnostics.Tokens.Get()
		want.match(t, 1e-9, map[string]float64{
			"attempts": float64(p.Attempts), "passes": float64(p.Successes), "pass_rate": valueOf(p.SolveRate),
			"mean_tokens_per_attempt": float64(u.Total()) / float64(p.Attempts), "mean_turns": p.Diagnostics.Turns.Mean,
			"tokens_per_success": p.Diagnostics.TokensPerSuccess.Or(math.NaN()),
		})
		if _, priced := want["cpsc"]; priced {
			want.match(t, 1e-6, map[string]float64{"cpsc": valueOf(p.CPSC.Realized), "mean_cost_per_attempt": p.Diagnostics.Cost.Mean})
		}
	}
}

func TestReferencePartialBasket(t *testing.T) {
	rows := referenceRows(t, "shallowswe/rehearsal/repair-loop-results.json", "")
	r := mustScore(t, rows, metrics.Options{Phases: []string{"development_scoring"}, Basket: &metrics.Basket{
		Axes: []metrics.Axis{{By: "category"}, {By: "pressure"}}, TasksPerCell: 2,
	}})
	var index struct {
		Models      []figures
		Underfilled []figures `json:"underfilled_cells"`
	}
	refdata.JSON(t, "shallowswe/rehearsal/workload-index.json", &index)
	equal(t, "underfilled cells", len(r.Underfilled), len(index.Underfilled))
	p := r.Policies[0]
	index.Models[0].match(t, 1e-6, map[string]float64{
		"declared_coverage_weight": p.Coverage, "partial_weighted_solve_rate": valueOf(p.SolveRate),
		"partial_basket_reference_budget_cpsc": valueOf(p.CPSC.ReferenceBudget),
		"partial_basket_realized_cpsc":         valueOf(p.CPSC.Realized), "partial_basket_escalation_cpsc": valueOf(p.CPSC.Escalation),
	})
}

func TestReferenceSWEBench(t *testing.T) {
	rows := referenceRows(t, "swebench/bash-only.csv", "")
	var expected struct {
		Models map[string]figures
		Top    string
		Versus map[string]figures `json:"top_versus"`
	}
	refdata.JSON(t, "swebench/expected.json", &expected)
	opts := metrics.Options{Interval: metrics.NoIntervals}
	r := mustScore(t, rows, opts)
	equal(t, "models", len(expected.Models), 17)
	for name, want := range expected.Models {
		p := named(t, r, name)
		want.match(t, 1e-6, map[string]float64{
			"resolved": float64(p.Successes), "total_cost": p.Spend.Or(schema.USD{}).Dollars(), "realized_cpsc": valueOf(p.CPSC.Realized),
		})
	}
	c := mustCompare(t, rows, schema.RepairLoop(), opts, expected.Top)
	equal(t, "pairs", len(c.Pairs), 16)
	for _, pair := range c.Pairs {
		d := pair.SolveRate // of the other model, so the top's wins are its losses
		expected.Versus[pair.A].match(t, 1e-9, map[string]float64{
			"wins": float64(d.Losses), "ties": float64(d.Ties), "losses": float64(d.Wins), "exact_sign_flip_p": d.P, "holm_p": d.Holm,
		})
	}
}

func TestReferenceDeepSWEPassAtK(t *testing.T) {
	var heatmap struct {
		Cells []struct {
			Model, Task string
			Passed      int `json:"n_passed"`
			Attempted   int `json:"n_attempted"`
		}
	}
	var leaderboard struct{ Rows []figures }
	refdata.JSON(t, "deepswe/heatmap.json", &heatmap)
	refdata.JSON(t, "deepswe/leaderboard.json", &leaderboard)
	var rows []schema.Row
	for _, c := range heatmap.Cells {
		for i := range c.Attempted {
			row := attemptRow(c.Model, c.Task, i < c.Passed, 0)
			row.Replicate, row.Cost = i, schema.Cost{}
			rows = append(rows, row)
		}
	}
	r := mustScore(t, rows, metrics.Options{})
	equal(t, "models", len(leaderboard.Rows), 16)
	for _, want := range leaderboard.Rows {
		p := named(t, r, want.text("model"))
		want.match(t, 1e-9, map[string]float64{
			"pass_at_1": valueOf(p.SolveRate), "pass_rate": p.Credit.Score.Value, "pass_at_4": p.Credit.BestOfK,
			"n_passed": float64(p.Successes), "n_attempted": float64(p.Attempts),
			"n_tasks_attempted": float64(p.Tasks), "n_tasks_passed_any": float64(p.Credit.AnyFull),
		})
	}
}

func TestReferenceDeepSWEPartialCredit(t *testing.T) {
	rows := referenceRows(t, "deepswe/paired-partial-credit.csv", "")
	var expected struct {
		Baseline, OM figures
		Pearson      float64 `json:"pearson_r"`
		Difference   figures `json:"om_minus_baseline"`
	}
	refdata.JSON(t, "deepswe/expected.json", &expected)
	r, err := metrics.Score(rows, schema.RubricGraded(), metrics.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]figures{"baseline": expected.Baseline, "om": expected.OM} {
		score := named(t, r, name).Credit.Score
		want.match(t, 1e-9, map[string]float64{"mean": score.Value, "half_width_1_96_se": score.High - score.Value})
	}
	equal(t, "solves", []int{named(t, r, "baseline").Successes, named(t, r, "om").Successes}, []int{2, 10})

	pair := mustCompare(t, rows, schema.RubricGraded(), metrics.Options{}, "baseline").Pairs[0]
	d := pair.Score
	equal(t, "correlation", pair.Correlation.Or(0), expected.Pearson)
	expected.Difference.match(t, 1e-9, map[string]float64{
		"n": float64(pair.Tasks), "mean_difference": d.Difference.Value,
		"wins": float64(d.Wins), "ties": float64(d.Ties), "losses": float64(d.Losses),
	})
	// These are Monte Carlo figures on both sides: allow three standard errors.
	expected.Difference.match(t, 0.2, map[string]float64{"sign_flip_p_monte_carlo": d.P})
	bounds := expected.Difference["bootstrap95_monte_carlo"].([]any)
	if low, high := bounds[0].(float64), bounds[1].(float64); math.Abs(d.Difference.Low-low) > 0.003 || math.Abs(d.Difference.High-high) > 0.003 {
		t.Errorf("difference = %v, want about %v", d.Difference, bounds)
	}
}
