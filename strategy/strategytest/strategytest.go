// Package strategytest holds a [strategy.Strategy] to its contract, which is what
// lets a replay stand for a live router. How well it routes is a question for
// package replay.
package strategytest

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// Config describes the strategy under test. Every field is required.
type Config struct {
	Strategy strategy.Strategy
	Models   []string // the candidates, cheapest first
	Tasks    []strategy.Task
}

// A question is a request that the strategy met, and the model that it chose.
type question struct {
	strategy.Request
	chose string
}

// Run runs the suite as subtests of t.
func Run(t *testing.T, config Config) {
	if config.Strategy == nil || len(config.Models) == 0 || len(config.Tasks) == 0 {
		t.Fatal("the suite needs a Strategy, Models and Tasks")
	}
	var asked []question
	t.Run("ChoosesCandidatesAndStops", func(t *testing.T) { asked = config.failEverything(t) })
	t.Run("KeepsNothingBetweenCalls", func(t *testing.T) {
		for _, q := range slices.Backward(asked) {
			config.askAgain(t, q)
		}
	})
	t.Run("Concurrent", func(t *testing.T) {
		var wg sync.WaitGroup
		for _, q := range slices.Repeat(asked, 4) {
			wg.Go(func() { config.askAgain(t, q) })
		}
		wg.Wait()
	})
	t.Run("NoCandidates", func(t *testing.T) {
		if d, err := config.Strategy.Next(t.Context(), strategy.Request{Task: config.Tasks[0]}); err == nil && d.Model != "" {
			t.Errorf("with no candidates it chose %q", d.Model)
		}
	})
}

// failEverything takes each task as far as the strategy will go.
func (c Config) failEverything(t *testing.T) (asked []question) {
	watched := strategy.Func(func(ctx context.Context, req strategy.Request) (strategy.Decision, error) {
		before := clone(req)
		decision, err := c.Strategy.Next(ctx, req)
		if !reflect.DeepEqual(req, before) {
			t.Errorf("it changed the request from %+v to %+v", before, req)
		}
		asked = append(asked, question{before, decision.Model})
		return decision, err
	})
	driver := strategy.Driver{Name: t.Name(), Strategy: watched, Models: c.Models}
	for _, task := range c.Tasks {
		_, err := driver.Run(t.Context(), task, func(context.Context, string) (schema.Attempt, error) {
			return schema.Attempt{Cost: schema.Some(schema.Dollars(0.01))}, nil
		})
		if err != nil {
			t.Error(err)
		}
	}
	return asked
}

func (c Config) askAgain(t *testing.T, q question) {
	if d, err := c.Strategy.Next(t.Context(), clone(q.Request)); err != nil || d.Model != q.chose {
		t.Errorf("on %q after %d attempts it chose %q, and asked again, %q (error: %v); seed any draw from the request",
			q.Task.Name, len(q.Attempts), q.chose, d.Model, err)
	}
}

func clone(req strategy.Request) strategy.Request {
	req.Task.Labels, req.Models, req.Attempts = maps.Clone(req.Task.Labels), slices.Clone(req.Models), slices.Clone(req.Attempts)
	return req
}
