package metrics_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func TestASafetyLimitDoesNotRank(t *testing.T) {
	under := func(limit float64) []schema.Row {
		rows := slices.Concat(runs("cheap", 0.005, "F "+tasksOf(19, "P")), runs("dear", 0.1, tasksOf(20, "P")))
		return edited(rows, func(_ int, r *schema.Row) { r.Limits.USD = someUSD(limit) })
	}
	answer := func(rows []schema.Row, opts metrics.Options) []any {
		opts.Interval = metrics.NoIntervals
		r := mustScore(t, rows, opts)
		return []any{r.Variant, r.Recommendation.Policy, valueOf(r.Recommendation.CPSC)}
	}
	realized, byBudget := []any{metrics.Realized, "cheap", 0.1 / 19}, []any{metrics.ReferenceBudget, "dear", 0.1}
	equal(t, "a $5 limit", answer(under(5), metrics.Options{}), realized)
	equal(t, "a $500 limit", answer(under(500), metrics.Options{}), realized)
	equal(t, "asked for", answer(under(5), metrics.Options{Variant: metrics.ReferenceBudget}), byBudget)
	equal(t, "the first rules", answer(under(5), metrics.Options{Rules: metrics.Rules1}), byBudget)

	declared := edited(under(5), func(_ int, r *schema.Row) { r.Calibration = &schema.Calibration{Budget: someUSD(5)} })
	equal(t, "declared", answer(declared, metrics.Options{}), byBudget)
	declared[3].Calibration, declared[23].Calibration = nil, nil
	equal(t, "declared but for one task", answer(declared, metrics.Options{}), realized)
}

// solving returns 20 tasks, of which the first n pass.
func solving(policy string, cost float64, n int) []schema.Row {
	return runs(policy, cost, tasksOf(n, "P")+tasksOf(20-n, "F"))
}

func TestTheFrontierSaysWhatToUseAtWhichSolveRate(t *testing.T) {
	rows := slices.Concat(
		solving("small", 0.1, 5), solving("middle", 0.5, 10), solving("large", 1.4, 14), // $0.40, $1 and $2 a success
		solving("beaten", 1, 8), solving("as-sure-but-dearer", 0.6, 10), solving("as-cheap-but-less-sure", 0.3, 6),
		solving("useless", 0.01, 0), runs("easy-tasks-only", 0.01, "P P F"),
	)
	r := mustScore(t, rows, metrics.Options{Resamples: 100})
	var got []any
	for _, p := range r.Frontier {
		got = append(got, p.Name, p.SolveRate.Value, p.CPSC.Value)
	}
	equal(t, "frontier", got, []any{"small", 0.25, 0.4, "middle", 0.5, 1.0, "large", 0.7, 2.0})
	equal(t, "verdict", r.Recommendation.Verdict, metrics.NoneEligible)
	mentions(t, r.Recommendation,
		"use large for 70% solved ($2.00 per success), middle for 50% solved ($1.00 per success) and small for 25% solved ($0.400 per success).")
}

func TestTheSentenceClaimsNoMoreThanIsKnown(t *testing.T) {
	// Wilson's interval reaches 94.8% for 17 of 20, and 78.1% for 12 of 20.
	rows := slices.Concat(solving("sure", 1, 20), solving("near", 0.17, 17), solving("far", 0.1, 12), solving("near-but-dear", 2, 17))
	r := mustScore(t, rows, metrics.Options{Resamples: 100})
	mentions(t, r.Recommendation, "only eligible policy",
		"; cheaper, and below the floor by less than its interval: near ($0.200 per success; 85% solved, from 64% to 94.8%).")
	equal(t, "odds in a field of one", []bool{r.Recommendation.ProbCheapest.OK(), named(t, r, "sure").ProbCheapest.OK()}, []bool{false, false})
	if strings.Contains(r.String(), "P(cheapest)") {
		t.Errorf("a field of one has odds:\n%v", r)
	}
	mentions(t, mustScore(t, rows[20:], metrics.Options{Resamples: 100}).Recommendation, "by less than its interval: near and near-but-dear.")

	first := mustScore(t, rows, metrics.Options{Resamples: 100, Rules: metrics.Rules1})
	equal(t, "the first rules", []any{first.Recommendation.ProbCheapest.Or(0), len(first.Frontier), strings.Contains(first.Recommendation.Sentence, "near")}, []any{1.0, 0, false})
}

func TestAnUnfinishedRunIsProvisional(t *testing.T) {
	rows := slices.Concat(runs("a", 1, tasksOf(7, "P")), runs("b", 2, tasksOf(7, "P")))
	opts := metrics.Options{Resamples: 100, Progress: metrics.Progress{Planned: 54, Done: 14}}
	r := mustScore(t, rows, opts)
	data, _ := json.Marshal(r)
	mentions(t, string(data), `"provisional":true,"progress":{"planned":54,"done":14}`)
	for _, text := range []any{r.Recommendation, r, mustCompare(t, rows, schema.RepairLoop(), opts, "")} {
		mentions(t, text, "Provisional, with 14 of 54 cells done.")
	}
	equal(t, "warned", r.CodedWarnings.Has("provisional"), true)

	opts.Progress.Done = 54
	equal(t, "finished", mustScore(t, rows, opts).Provisional, false)
}

func TestTheRankingWarnsOfABillFarFromListPrice(t *testing.T) {
	for billed, want := range map[float64]bool{0.25: true, 0.001: true, 0.016: false} {
		r := mustScore(t, edited(runs("m", 0.015, "P"), func(_ int, r *schema.Row) { r.Cost.Gateway = someUSD(billed) }), metrics.Options{})
		equal(t, "warned", r.CodedWarnings.Has("billed_differs_from_list"), want)
		if billed == 0.25 {
			mentions(t, r.Warnings, "m ($0.250 billed, $0.0150 at list price)")
		}
	}
}

func TestAnUnknownStopIsNamed(t *testing.T) {
	rows := runs("m", 1, "P P F F")
	rows[2].Stop, rows[3].Stop = "fail", "fail"
	mentions(t, mustScore(t, rows, metrics.Options{Resamples: 100}).Warnings, `"fail" (2 rows)`)
	mentions(t, matrixOf(t, rows, metrics.MatrixOptions{}).Warnings, `"fail" (2 rows)`)
}

func TestWilsonOfImpossibleCountsClaimsNothing(t *testing.T) {
	equal(t, "5 of 3", metrics.Wilson(5, 3), metrics.Estimate{Value: 1, High: 1})
	for _, counts := range [][2]int{{-1, 3}, {0, 0}, {2, 0}, {0, -4}, {-5, -4}} {
		equal(t, "no rate", metrics.Wilson(counts[0], counts[1]), metrics.Estimate{High: 1})
	}
}
