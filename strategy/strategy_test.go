package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

func TestPartsCompose(t *testing.T) {
	likely := forecast{"a": 0.3, "b": 0.6, "c": 0.5, "e": 0.9}
	pick := func(threshold float64) strategy.Pick { return strategy.Pick{Predictor: likely, Threshold: threshold} }
	abstain := strategy.Pick{Predictor: likely, Threshold: 0.6, Abstain: true}
	sessions := strategy.SessionCascade()
	branch := func(p forecast, threshold float64) strategy.Strategy {
		return strategy.Branch{Predictor: p, Threshold: threshold, Easy: strategy.Cheapest{}, Hard: sessions}
	}
	for _, c := range []struct {
		name          string
		strategy      strategy.Strategy
		passing, want string
	}{
		{"cheapest", strategy.Cheapest{}, "", "a"},
		{"frontier", strategy.Frontier{}, "", "f"},
		{"price cascade", strategy.Ladder{}, "", "abcdef"},
		{"stops at a pass", strategy.Ladder{}, "ce", "abc"},
		{"four rungs", strategy.Ladder{Rungs: 4}, "", "abcf"},
		{"more rungs than models", strategy.Ladder{Rungs: 9}, "", "abcdef"},
		{"session cascade", sessions, "", "aabbccff"},
		{"named rungs", strategy.Ladder{Models: letters("dac"), Tries: 2}, "c", "ddaac"},
		{"pick at the threshold", pick(0.6), "", "b"},
		{"pick finds none", pick(0.95), "", "f"},
		{"pick with no forecast", strategy.Pick{Predictor: forecast{}, Threshold: 0.5}, "", "a"},
		{"tier", strategy.Pick{Predictor: likely, Threshold: 0.5, Order: letters("acbe")}, "", "c"},
		{"pick then sessions", strategy.Cascade{First: pick(0.6), Then: sessions}, "", "bbccff"},
		{"pick between rungs", strategy.Cascade{First: pick(0.9), Then: sessions}, "", "eeff"},
		{"pick off a named ladder", strategy.Cascade{First: pick(0.9), Then: strategy.Ladder{Models: letters("ba")}}, "", "eba"},
		{"picks then frontier", strategy.Cascade{First: abstain, Picks: 3, Then: strategy.Ladder{Rungs: 1}}, "", "bef"},
		{"picks alone", strategy.Cascade{First: strategy.Frontier{}, Picks: 9}, "", "fedcba"},
		{"defers", strategy.Cascade{First: strategy.Defer{Predictor: likely, Threshold: 0.5}, Then: sessions}, "c", "bbc"},
		{"does not defer", strategy.Defer{Predictor: likely, Threshold: 0.3}, "", "a"},
		{"easy branch", branch(likely, 0.3), "", "a"},
		{"hard branch", branch(likely, 0.4), "b", "aab"},
		{"branch with no forecast", branch(nil, 0), "b", "aab"},
	} {
		if got := walk(t, c.strategy, strategy.Task{}, c.passing); got != c.want {
			t.Errorf("%s: tried %s, want %s", c.name, got, c.want)
		}
		if _, err := c.strategy.Next(t.Context(), strategy.Request{}); err == nil {
			t.Errorf("%s: no error without models", c.name)
		}
		solved := strategy.Request{Models: letters("abcdef"), Attempts: []schema.Attempt{{Model: "a", Passed: true}}}
		if d, err := c.strategy.Next(t.Context(), solved); d.Model != "" || err != nil {
			t.Errorf("%s: after a pass: %+v, %v", c.name, d, err)
		}
	}
}

func TestRandomIsUniformAndRepeatable(t *testing.T) {
	counts, moved := map[string]int{}, 0
	for i := range 1200 {
		task := strategy.Task{Name: fmt.Sprint(i)}
		model := walk(t, strategy.Random{Seed: 1}, task, "")
		if counts[model]++; model != walk(t, strategy.Random{Seed: 1}, task, "") {
			t.Fatal("the same seed and task gave two models")
		}
		if model != walk(t, strategy.Random{Seed: 2}, task, "") {
			moved++
		}
	}
	for _, model := range letters("abcdef") {
		if counts[model] < 150 || counts[model] > 250 || moved < 900 { // 200 and 1,000, with deviations of 13
			t.Fatalf("counts %v, and %d moved with the seed", counts, moved)
		}
	}
}

func TestDriverNamesTheTaskOfAFault(t *testing.T) {
	broken := errors.New("broken")
	always := func(model string, err error) strategy.Strategy {
		return strategy.Func(func(context.Context, strategy.Request) (strategy.Decision, error) {
			return strategy.Decision{Model: model, Overhead: schema.Dollars(1)}, err
		})
	}
	for _, c := range []struct {
		strategy  strategy.Strategy
		cause     error
		attempts  int
		decisions float64
	}{
		{always("z", nil), strategy.ErrUnknownModel, 0, 1},
		{strategy.Ladder{Models: letters("az")}, strategy.ErrUnknownModel, 0, 0},
		{always("a", nil), strategy.ErrNeverStops, 32, 33},
		{always("a", broken), broken, 0, 1},
		{always("b", nil), broken, 0, 1},
	} {
		driver := strategy.Driver{Name: "mine", Strategy: c.strategy, Models: letters("ab")}
		episode, err := driver.Run(t.Context(), strategy.Task{Name: "job"}, func(_ context.Context, model string) (schema.Attempt, error) {
			return schema.Attempt{}, map[string]error{"b": broken}[model]
		})
		wantError(t, err, `strategy "mine" on task "job"`)
		if !errors.Is(err, c.cause) || len(episode.Attempts) != c.attempts || episode.Overhead != schema.Dollars(c.decisions) {
			t.Errorf("%v: %d attempts and %v of overhead", err, len(episode.Attempts), episode.Overhead)
		}
	}
}

func TestBadSettingsAreErrors(t *testing.T) {
	for want, s := range map[string]strategy.Strategy{
		"is nil":           nil,
		"no first pick":    strategy.Cascade{},
		"no Predictor":     strategy.Pick{},
		"threshold is 60":  strategy.Defer{Predictor: forecast{}, Threshold: 60},
		"both an Easy":     strategy.Branch{},
		`lists "a" twice`:  strategy.Ladder{Models: letters("aba")},
		"cannot have -1 r": strategy.Ladder{Rungs: -1},
	} {
		_, err := strategy.Driver{Strategy: s, Models: letters("ab")}.Next(t.Context(), strategy.Task{}, nil)
		wantError(t, err, want)
	}
}

func TestDriverShieldsBothSides(t *testing.T) {
	meddler := strategy.Func(func(_ context.Context, req strategy.Request) (strategy.Decision, error) {
		if req.Attempts[0].ImputedFrom != "" {
			t.Error("the strategy learned of an outcome that it had not paid for")
		}
		slices.Reverse(req.Models)
		req.Attempts[0].Passed, req.Task.Labels["k"] = true, "changed"
		return strategy.Decision{}, nil
	})
	driver := strategy.Driver{Strategy: meddler, Models: letters("ab")}
	task, attempts := strategy.Task{Labels: map[string]string{"k": "v"}}, []schema.Attempt{{Model: "a", ImputedFrom: "b"}}
	must(driver.Next(t.Context(), task, attempts))
	if driver.Models[0] != "a" || attempts[0].Passed || attempts[0].ImputedFrom != "b" || task.Labels["k"] != "v" {
		t.Error("the strategy changed the driver's data")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := driver.Next(ctx, task, attempts); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestCascadeChargesAPickThatAbstains(t *testing.T) {
	s := strategy.Cascade{First: strategy.Pick{Predictor: forecast{"a": 0}, Threshold: 1, Abstain: true}, Then: strategy.Frontier{}}
	if d := must(s.Next(t.Context(), strategy.Request{Models: letters("ab")})); d.Model != "b" || d.Overhead != schema.Dollars(0.01) {
		t.Errorf("decision %+v", d)
	}
}

func TestDriverKeepsWhatAFaultyAttemptCost(t *testing.T) {
	ungraded := errors.New("the verifier crashed")
	driver := strategy.Driver{Name: "mine", Strategy: strategy.Ladder{}, Models: letters("ab")}
	episode, err := driver.Run(t.Context(), strategy.Task{Name: "job"}, func(_ context.Context, model string) (schema.Attempt, error) {
		if model == "a" {
			return schema.Attempt{Cost: schema.Some(schema.Dollars(1))}, nil
		}
		return schema.Attempt{Cost: schema.Some(schema.Dollars(4)), Passed: true}, ungraded
	})
	if !errors.Is(err, ungraded) || episode.Cost() != schema.Some(schema.Dollars(5)) || episode.Passed() || episode.Attempts[1].Model != "b" {
		t.Errorf("got %+v and %v", episode, err)
	}
}
