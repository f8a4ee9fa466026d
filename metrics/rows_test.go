package metrics_test

import (
	"fmt"
	"math"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// failer is what the helpers need of a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func someUSD(dollars float64) schema.Opt[schema.USD] { return schema.Some(schema.Dollars(dollars)) }

func attemptRow(policy, task string, passed bool, cost float64) schema.Row {
	row := schema.Row{
		Task: schema.Task{Name: task}, Model: schema.Model{Name: policy}, Passed: passed, Stop: schema.StopFailed,
		Cost: schema.Cost{List: someUSD(cost), Recorded: someUSD(cost)},
	}
	if passed {
		row.Stop = schema.StopPassed
	}
	return row
}

// runs returns a policy's rows on the tasks t00, t01 and so on. Each word of
// outcomes is a task, and each letter a replicate: P passed, F failed, C reached
// the step cap, W ran out of time and X met a provider fault. "-" is no row.
func runs(policy string, cost float64, outcomes string) []schema.Row {
	stops := map[rune]schema.Stop{'C': schema.StopStepCap, 'W': schema.StopWallClock, 'X': schema.StopProviderFault}
	var rows []schema.Row
	for t, word := range strings.Fields(outcomes) {
		for i, letter := range strings.Trim(word, "-") {
			row := attemptRow(policy, fmt.Sprintf("t%02d", t), letter == 'P', cost)
			if row.Replicate = i; stops[letter] != "" {
				row.Stop = stops[letter]
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// edited changes rows in place, and returns them.
func edited(rows []schema.Row, edit func(i int, r *schema.Row)) []schema.Row {
	for i := range rows {
		edit(i, &rows[i])
	}
	return rows
}

func mustScore(t failer, rows []schema.Row, opts metrics.Options) *metrics.Result {
	t.Helper()
	return scoreUnder(t, rows, schema.RepairLoop(), opts)
}

func scoreUnder(t failer, rows []schema.Row, p schema.Protocol, opts metrics.Options) *metrics.Result {
	t.Helper()
	r, err := metrics.Score(rows, p, opts)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return r
}

func mustCompare(t failer, rows []schema.Row, p schema.Protocol, opts metrics.Options, against string) *metrics.Comparison {
	t.Helper()
	c, err := metrics.Compare(rows, p, opts, metrics.Family{Against: against})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return c
}

func mustPlan(t failer, rows []schema.Row, goal metrics.Goal) *metrics.Outlook {
	t.Helper()
	o, err := metrics.Plan(rows, schema.RepairLoop(), metrics.Options{Resamples: 1000}, goal)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return o
}

func named(t failer, r *metrics.Result, name string) metrics.Policy {
	t.Helper()
	p, ok := r.Policy(name)
	if !ok {
		t.Fatalf("no policy %s", name)
	}
	return p
}

// valueOf returns an estimate's value, or NaN.
func valueOf(e schema.Opt[metrics.Estimate]) float64 {
	return e.Or(metrics.Estimate{Value: math.NaN()}).Value
}

// equal compares deeply, allowing floats a relative 1e-9.
func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-12), cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// mentions checks that some text, error or list of messages holds each part.
func mentions(t failer, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is not in: %v", part, text)
		}
	}
}
