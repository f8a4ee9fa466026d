package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

const (
	oracle         = "oracle"
	alwaysCheap    = "always-cheap"
	alwaysFrontier = "always-frontier"
	bestSingleName = "best-single"
	bestLadder     = "best-ladder"
)

// A need is what a built-in strategy reads of a task.
type need int

const (
	needsNothing need = iota
	needsText
	needsLabel
)

// A recipe builds a strategy for a fold.
type recipe struct {
	name      string
	needs     need
	threshold schema.Opt[float64] // missing if it has none
	build     func(ctx context.Context, f *fold, threshold float64) (strategy.Strategy, error)
	picker    func(*fold) picker // if set, it is played in place of what build gives

	optional bool                // it is skipped if there is too little to learn from
	swept    schema.Opt[float64] // its threshold, if it is a point of the sweep
}

func (r recipe) fit(ctx context.Context, f *fold) (strategy.Strategy, error) {
	s, err := r.build(ctx, f, r.threshold.Or(0))
	if err != nil {
		return nil, fmt.Errorf("train strategy %q: %w", r.name, err)
	}
	return s, nil
}

// Names returns the names of the built-in strategies.
func Names() []string {
	var names []string
	for _, r := range catalogue(Options{}) {
		names = append(names, r.name)
	}
	return names
}

func catalogue(opts Options) []recipe {
	type rule = func(f *fold, p strategy.Predictor, threshold float64) strategy.Strategy
	learned := func(name string, from source, usual float64, rule rule) recipe {
		build := func(ctx context.Context, f *fold, threshold float64) (strategy.Strategy, error) {
			p, err := f.predictor(ctx, from)
			return rule(f, p, threshold), err
		}
		return recipe{name: name, needs: from.needs(), threshold: schema.Some(opts.Threshold.Or(usual)), build: build}
	}
	return []recipe{
		fixed(alwaysCheap, strategy.Cheapest{}),
		fixed(alwaysFrontier, strategy.Frontier{}),
		{name: "random", build: random, picker: pickAtRandom},
		fixed("price-cascade", strategy.Ladder{}),
		fixed("short-cascade", strategy.Ladder{Rungs: strategy.SessionCascade().Rungs}),
		fixed("session-cascade", strategy.SessionCascade()),
		{name: bestSingleName, build: bestSingle},
		{name: bestLadder, threshold: schema.Some(opts.Search.Target), build: searched},
		{name: "bandit", build: bandit, picker: pickAsBandit},
		learned("knn", fromNeighbours, 0.6, pick),
		learned("knn-cascade", fromNeighbours, 0.6, threePicks),
		learned("knn-session-cascade", fromNeighbours, 0.6, pickThenSessions),
		learned("tier-classifier", fromNeighbours, 0.6, tier),
		learned("defer-cascade", fromNeighbours, 0.5, deferThenSessions),
		learned("predict-then-cascade", fromNeighbours, 0.6, cheapOrSessions),
		learned("predicted-difficulty", fromDifficulty, 0.6, pick),
		learned("predicted-difficulty-cascade", fromDifficulty, 0.6, pickThenSessions),
		learned("difficulty", fromLabel, 0.6, pick),
		learned("difficulty-cascade", fromLabel, 0.6, pickThenSessions),
		learned("difficulty-band-cascade", fromBand, 0.6, pickThenSessions),
	}
}

func fixed(name string, s strategy.Strategy) recipe {
	return recipe{name: name, build: func(context.Context, *fold, float64) (strategy.Strategy, error) { return s, nil }}
}

func random(_ context.Context, f *fold, _ float64) (strategy.Strategy, error) {
	return strategy.Random{Seed: f.seed}, nil
}

func bandit(ctx context.Context, f *fold, _ float64) (strategy.Strategy, error) {
	return strategy.TrainBandit(ctx, f.history(), strategy.BanditOptions{Gamma: f.study.opts.Gamma, Seed: f.seed})
}

func bestSingle(ctx context.Context, f *fold, _ float64) (strategy.Strategy, error) {
	frontier, err := f.search(ctx, 1)
	best, _ := frontier.Reaching(frontier.BestSingle)
	return strategy.Ladder{Models: best.Models}, err
}

func searched(ctx context.Context, f *fold, target float64) (strategy.Strategy, error) {
	frontier, err := f.frontier(ctx)
	search := f.study.opts.Search
	search.Target = target
	best, _ := frontier.Reaching(search.Aim(frontier))
	return strategy.Ladder{Models: best.Models}, err
}

func pick(_ *fold, p strategy.Predictor, threshold float64) strategy.Strategy {
	return strategy.Pick{Predictor: p, Threshold: threshold}
}

func tier(f *fold, p strategy.Predictor, threshold float64) strategy.Strategy {
	return strategy.Pick{Predictor: p, Threshold: threshold, Order: f.weakestFirst()}
}

func threePicks(_ *fold, p strategy.Predictor, threshold float64) strategy.Strategy {
	first := strategy.Pick{Predictor: p, Threshold: threshold, Abstain: true}
	return strategy.Cascade{First: first, Picks: 3, Then: strategy.Ladder{Rungs: 1}}
}

func pickThenSessions(f *fold, p strategy.Predictor, threshold float64) strategy.Strategy {
	return strategy.Cascade{First: pick(f, p, threshold), Then: strategy.SessionCascade()}
}

func deferThenSessions(_ *fold, p strategy.Predictor, threshold float64) strategy.Strategy {
	return strategy.Cascade{First: strategy.Defer{Predictor: p, Threshold: threshold}, Then: strategy.SessionCascade()}
}

func cheapOrSessions(_ *fold, p strategy.Predictor, threshold float64) strategy.Strategy {
	return strategy.Branch{Predictor: p, Threshold: threshold, Easy: strategy.Cheapest{}, Hard: strategy.SessionCascade()}
}

func supplied(name string, trainer strategy.Trainer) recipe {
	return recipe{name: name, build: func(ctx context.Context, f *fold, _ float64) (strategy.Strategy, error) {
		if trainer == nil {
			return nil, errors.New("it has no Trainer: wrap a strategy that learns nothing in strategy.Fixed")
		}
		return trainer.Train(ctx, f.ownHistory())
	}}
}

func (s *study) chooseRecipes() error {
	builtIn, required := Names(), slices.Concat(s.opts.Only, s.opts.Require)
	for _, name := range required {
		own := slices.ContainsFunc(s.opts.Strategies, func(e Entry) bool { return e.Name == name })
		if !slices.Contains(builtIn, name) && name != oracle && !own {
			return fmt.Errorf("no built-in strategy is named %q: they are %s", name, strings.Join(builtIn, ", "))
		}
	}
	for _, r := range catalogue(s.opts) {
		r.optional = !slices.Contains(required, r.name) && r.name != s.opts.Baseline && r.name != s.opts.Current
		lack := s.lacks(r.needs)
		switch {
		case !r.optional && lack != "":
			return fmt.Errorf("the strategy %q needs %s, and no task has that", r.name, lack)
		case !r.optional || len(s.opts.Only) == 0 && lack == "":
			s.recipes = append(s.recipes, r)
		}
	}
	taken := append(builtIn, oracle, "")
	for _, entry := range s.opts.Strategies {
		if slices.Contains(taken, entry.Name) {
			return fmt.Errorf("the strategy name %q is blank, built in or used twice", entry.Name)
		}
		taken, s.recipes = append(taken, entry.Name), append(s.recipes, supplied(entry.Name, entry.Trainer))
	}
	if name := s.opts.Baseline; !slices.Contains(taken, name) {
		if _, ok := s.columns[name]; !ok {
			return fmt.Errorf("the baseline %q is neither a model nor a strategy: the models are %s, and the built-in strategies %s",
				name, strings.Join(slices.Sorted(maps.Keys(s.columns)), ", "), strings.Join(Names(), ", "))
		}
		s.recipes = append(s.recipes, fixed(name, strategy.Ladder{Models: []string{name}}))
	}
	if lack := s.lacks(needsLabel); lack != "" && s.opts.Label.Key != difficultyLabel {
		return fmt.Errorf("no task has %s", lack)
	}
	return errors.Join(s.checkCurrent(), s.addSweep())
}

func (s *study) addSweep() error {
	sweep := s.opts.Sweep
	for _, threshold := range sweep.Thresholds {
		var r recipe
		if sweep.Trainer != nil {
			r = supplied(cmp.Or(sweep.Strategy, "sweep"), sweep.Trainer(threshold))
		} else {
			tunable := slices.DeleteFunc(catalogue(s.opts), func(r recipe) bool { return !r.threshold.OK() })
			at := slices.IndexFunc(tunable, func(r recipe) bool { return r.name == sweep.Strategy })
			if at < 0 {
				return fmt.Errorf("%q is not a built-in strategy with a threshold to sweep, as best-ladder and knn are", sweep.Strategy)
			}
			if err := within("a sweep's threshold", threshold, 0, 1); err != nil {
				return err
			}
			if r = tunable[at]; r.name == bestLadder && threshold == 0 { // the search reads 0 as its default
				return errors.New("best-ladder's threshold is a target solve rate, and must be more than 0")
			}
		}
		if lack := s.lacks(r.needs); lack != "" {
			return fmt.Errorf("the strategy %q needs %s, and no task has that", r.name, lack)
		}
		r.threshold, r.swept = schema.Some(threshold), schema.Some(threshold)
		s.recipes = append(s.recipes, r)
	}
	return nil
}

// lacks describes what is needed, if no task has it.
func (s *study) lacks(needs need) string {
	none := func(field func(strategy.Task) string) bool {
		return !slices.ContainsFunc(s.tasks, func(t strategy.Task) bool { return strings.TrimSpace(field(t)) != "" })
	}
	switch {
	case needs == needsText && none(func(t strategy.Task) string { return t.Text }):
		return "a task's text"
	case needs == needsLabel && none(func(t strategy.Task) string { return t.Labels[s.opts.Label.Key] }):
		return fmt.Sprintf("the label %q", s.opts.Label.Key)
	}
	return ""
}
