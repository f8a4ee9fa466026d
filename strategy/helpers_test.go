package strategy_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// letters names a model after each letter.
func letters(s string) []string { return strings.Split(s, "") }

// walk returns the models that a strategy tries among a to f, when only those in
// passing pass.
func walk(t *testing.T, s strategy.Strategy, task strategy.Task, passing string) string {
	t.Helper()
	driver := strategy.Driver{Name: "s", Strategy: s, Models: letters("abcdef")}
	episode, err := driver.Run(t.Context(), task, func(_ context.Context, model string) (schema.Attempt, error) {
		return schema.Attempt{Passed: strings.Contains(passing, model)}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	var tried string
	for _, a := range episode.Attempts {
		tried += a.Model
	}
	return tried
}

// record reads a model, a onwards, from each letter: P passed, F failed, p is an
// imputed pass and a dot is unknown. The n-th model costs n dollars.
func record(text, difficulty, outcomes string) strategy.Record {
	r := strategy.Record{Task: strategy.Task{Text: text, Labels: map[string]string{"difficulty": difficulty}}}
	for m, outcome := range outcomes {
		a := schema.Attempt{Model: string(rune('a' + m)), Passed: outcome != 'F', Cost: schema.Some(schema.Dollars(float64(m + 1)))}
		if outcome == 'p' {
			a.ImputedFrom = "a"
		}
		if outcome != '.' {
			r.Results = append(r.Results, a)
		}
	}
	return r
}

func history(models string, records ...strategy.Record) strategy.History {
	for i := range records {
		records[i].Task.Name = fmt.Sprint("t", i)
	}
	return strategy.History{Models: letters(models), Rank: letters(models), Records: records}
}

// twoTopics has easy tasks about typos, and hard ones about deadlocks that need c.
func twoTopics() strategy.History {
	var records []strategy.Record
	for range 30 {
		records = append(records, record("fix a typo in the readme", "easy", "PPPPPP"), record("deadlock in scheduler", "hard", "FFPPPP"))
	}
	return history("abcdef", records...)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v, want one with %q", err, part)
		}
	}
}

// forecast is a Predictor that always says the same, for a cent.
type forecast map[string]float64

func (f forecast) Predict(context.Context, strategy.Task) (strategy.Forecast, error) {
	return strategy.Forecast{Pass: f, Overhead: schema.Dollars(0.01)}, nil
}

// lookup is an Embedder that knows its vectors by heart, and charges a cent a call.
type lookup map[string][]float32

func (lookup) Name() string { return "lookup" }

func (l lookup) Embed(_ context.Context, texts []string) (strategy.Embedding, error) {
	e := strategy.Embedding{Cost: schema.Dollars(0.01)}
	for _, text := range texts {
		e.Vectors = append(e.Vectors, l[text])
	}
	return e, nil
}
