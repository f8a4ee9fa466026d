package replay_test

import (
	"context"
	"encoding/json"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

// drawStudy makes patchy results whose first task is fully observed, with options
// under which a single outcome can move the rank, the order and every predictor.
func drawStudy(t *rapid.T) ([]string, replay.Options) {
	tasks := rapid.SliceOfN(rapid.StringMatching(`[PF]{3}|[PF][PFC.]{2}`), 5, 10).Draw(t, "tasks")
	opts := replay.Options{
		Folds: 2, Seed: rapid.Uint64().Draw(t, "seed"),
		Rank:  metrics.CapabilityOptions{MinCells: 1, MaxWidth: 1, MinPeers: 1},
		Text:  strategy.TextOptions{K: 2, MinSamples: 1},
		Label: strategy.LabelOptions{K: 2, MinSamples: 1},
	}
	for i := range len(tasks) + 1 {
		opts.Tasks = append(opts.Tasks, strategy.Task{
			Name: taskName(i), Text: rapid.StringMatching(`(fix|add) (cache|parser|lock)`).Draw(t, "text"),
			Labels: map[string]string{"difficulty": rapid.StringMatching(`easy|hard`).Draw(t, "difficulty")},
		})
	}
	return tasks, opts
}

func drawRows(t *rapid.T, others []string) []schema.Row {
	rows := grid(append([]string{rapid.StringMatching(`[PF]{3}`).Draw(t, "first task")}, others...)...)
	for i := range 3 {
		rows[i].Cost.Recorded = schema.Some(schema.Dollars(float64(rapid.IntRange(0, 40).Draw(t, "cost"))))
	}
	return rows
}

func TestHeldOutOutcomesNeverChangeTheFirstDecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		others, opts := drawStudy(t)
		before, after := evaluate(t, drawRows(t, others), opts), evaluate(t, drawRows(t, others), opts)
		for _, s := range before.Strategies[1:] {
			changed, ok := after.Strategy(s.Name)
			if ok && s.Episodes[0].Attempts[0].Model != changed.Episodes[0].Attempts[0].Model {
				t.Fatalf("%s chose %s, and then %s", s.Name, s.Episodes[0].Attempts[0].Model, changed.Episodes[0].Attempts[0].Model)
			}
		}
	})
}

// A trainer can depend on nothing but its history, so this covers users' strategies too.
func TestHeldOutOutcomesNeverReachATrainer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		others, opts := drawStudy(t)
		var histories []strategy.History
		opts.Only = []string{"oracle"}
		opts.Strategies = []replay.Entry{{Name: "spy", Trainer: strategy.TrainerFunc(func(_ context.Context, h strategy.History) (strategy.Strategy, error) {
			return strategy.Func(func(_ context.Context, req strategy.Request) (strategy.Decision, error) {
				if req.Task.Name == taskName(0) {
					histories = append(histories, h)
				}
				return strategy.Decision{}, nil
			}), nil
		})}}
		evaluate(t, drawRows(t, others), opts)
		evaluate(t, drawRows(t, others), opts)
		if first, last := histories[0], histories[len(histories)-1]; !reflect.DeepEqual(first, last) {
			t.Fatalf("the history was %+v, and then %+v", first, last)
		}
	})
}

func TestOracleAndBoundsHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		others, opts := drawStudy(t)
		r := evaluate(t, drawRows(t, others), opts)
		for _, s := range r.Strategies {
			best, worst := s.Imputed.Best, s.Imputed.Worst
			if s.Tasks != r.Tasks.Scored || s.Splits.MaxPasses > r.Strategies[0].Passes || s.Regret.Value < 0 {
				t.Fatalf("%s beats the oracle, or has other tasks: %+v", s.Name, s)
			}
			if s.Passes > best.Passes || s.Passes < worst.Passes || s.Name != "oracle" && (s.Cost.Less(best.Cost) || worst.Cost.Less(s.Cost)) {
				t.Fatalf("%s: %+v is not between %+v and %+v", s.Name, s.Totals, best, worst)
			}
		}
	})
}

func TestSameBytesWhateverTheOrderOrProcessors(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	rapid.Check(t, func(t *rapid.T) {
		others, opts := drawStudy(t)
		rows := drawRows(t, others)
		var outputs []string
		for i, given := range [][]schema.Row{rows, rapid.Permutation(rows).Draw(t, "order")} {
			runtime.GOMAXPROCS(1 + 3*i)
			kept := slices.Clone(given)
			r := evaluate(t, given, opts)
			data, err := json.Marshal([]any{r, r.Episodes(), r.String(), r.Details()})
			if err != nil || !reflect.DeepEqual(given, kept) {
				t.Fatalf("the rows were changed, or: %v", err)
			}
			outputs = append(outputs, string(data))
		}
		equal(t, "the second result", outputs[1], outputs[0])
	})
}

// The built-in strategies are fitted and walked by shortcuts, which must change nothing.
func TestBuiltInStrategiesDoWhatTheirPublicTrainersDo(t *testing.T) {
	trainers := map[string]strategy.Trainer{
		"best-single": strategy.LadderSearch{MaxModels: 1}, "best-ladder": strategy.LadderSearch{},
		"always-cheap": strategy.Fixed(strategy.Cheapest{}), "session-cascade": strategy.Fixed(strategy.SessionCascade()),
		"bandit": strategy.TrainerFunc(func(ctx context.Context, h strategy.History) (strategy.Strategy, error) {
			return strategy.TrainBandit(ctx, h, strategy.BanditOptions{Seed: h.Seed})
		}),
		"random": strategy.TrainerFunc(func(_ context.Context, h strategy.History) (strategy.Strategy, error) {
			return strategy.Random{Seed: h.Seed}, nil
		}),
	}
	rapid.Check(t, func(t *rapid.T) {
		others, opts := drawStudy(t)
		opts.Tasks, opts.ExcludeUnsolvable = nil, rapid.Bool().Draw(t, "exclude")
		opts.FalseAccept = schema.Some(rapid.SampledFrom([]float64{0, 0.25}).Draw(t, "false accepts"))
		opts.CheckCost = schema.Dollars(rapid.SampledFrom([]float64{0, 0.5}).Draw(t, "check's cost"))
		for name, trainer := range trainers {
			opts.Strategies = append(opts.Strategies, replay.Entry{Name: "own " + name, Trainer: disguised(trainer)})
		}
		// Enough complete tasks that each training fold has one.
		r := evaluate(t, drawRows(t, append(others, slices.Repeat([]string{"FPP", "PFP"}, len(others))...)), opts)
		for name := range trainers {
			got, want := summary(t, r, name), summary(t, r, "own "+name)
			for i := range want.Episodes {
				want.Episodes[i].Strategy = name
			}
			if got.Splits != want.Splits || got.Imputed != want.Imputed || !reflect.DeepEqual(got.Episodes, want.Episodes) || *got.BreakEven != *want.BreakEven {
				t.Fatalf("%s gives %+v, and its trainer %+v", name, got, want)
			}
		}
	})
}

// disguised hides the type of the strategy that a trainer returns.
func disguised(trainer strategy.Trainer) strategy.Trainer {
	return strategy.TrainerFunc(func(ctx context.Context, h strategy.History) (strategy.Strategy, error) {
		s, err := trainer.Train(ctx, h)
		if err != nil {
			return nil, err
		}
		return strategy.Func(s.Next), nil
	})
}
