package replay_test

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	Helper()
	Fatal(...any)
	Errorf(string, ...any)
}

// grid reads a task from each string and a model, a onwards, from each letter: P
// passed, F failed, C was censored and a dot never ran. They cost $1, $2, $4 and so on.
func grid(tasks ...string) []schema.Row {
	stops := map[rune]schema.Stop{'P': schema.StopPassed, 'F': schema.StopFailed, 'C': schema.StopStepCap}
	var rows []schema.Row
	for t, outcomes := range tasks {
		for m, outcome := range outcomes {
			if outcome != '.' {
				rows = append(rows, schema.Row{
					Task: schema.Task{Name: taskName(t)}, Model: schema.Model{Name: string(rune('a' + m))},
					Passed: outcome == 'P', Stop: stops[outcome],
					Cost: schema.Cost{Recorded: schema.Some(schema.Dollars(float64(int(1) << m)))},
				})
			}
		}
	}
	return rows
}

func taskName(t int) string { return fmt.Sprintf("t%02d", t) }

func quick(opts replay.Options) replay.Options {
	opts.Splits, opts.Resamples = max(opts.Splits, 1), max(opts.Resamples, 40)
	return opts
}

func evaluate(t tester, rows []schema.Row, opts replay.Options) *replay.Result {
	t.Helper()
	result, err := replay.Evaluate(context.Background(), rows, quick(opts))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func summary(t tester, r *replay.Result, name string) replay.Summary {
	t.Helper()
	s, ok := r.Strategy(name)
	if !ok {
		t.Fatal("no strategy ", name, ": ", r.Warnings)
	}
	return s
}

func totals(passes int, dollars float64) replay.Totals {
	return replay.Totals{Passes: passes, Cost: schema.Dollars(dollars)}
}

func near(t tester, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*max(1, math.Abs(want))) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func equal[T comparable](t tester, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

func warned(t tester, r *replay.Result, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.Warnings, "\n"), want) {
		t.Errorf("warnings %q lack %q", r.Warnings, want)
	}
}

func own(name string, s strategy.Strategy) []replay.Entry {
	return []replay.Entry{{Name: name, Trainer: strategy.Fixed(s)}}
}
