package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// Evaluate replays the built-in strategies, and those in the options, on the
// rows, which it does not change. A strategy that fails, names an unknown model
// or never stops gives an error that names it and the task.
func Evaluate(ctx context.Context, rows []schema.Row, opts Options) (*Result, error) {
	attempts, err := metrics.ReadAttempts(stream.Of(rows))
	if err != nil {
		return nil, err
	}
	return EvaluateAttempts(ctx, attempts, opts)
}

// EvaluateAttempts is [Evaluate] for rows that were too many to hold.
func EvaluateAttempts(ctx context.Context, attempts *metrics.Attempts, opts Options) (*Result, error) {
	s, err := newStudy(attempts, opts)
	if err != nil {
		return nil, err
	}
	result, err := s.evaluate(ctx)
	if spend := s.embedder.spend(); err != nil && !spend.IsZero() {
		err = fmt.Errorf("%w (after spending %v on embeddings)", err, spend)
	}
	return result, err
}

// playAll returns the oracle's run, then those of the strategies, and last the sweep's.
func (s *study) playAll(ctx context.Context) ([]*run, error) {
	if err := s.chooseRecipes(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.recipes, func(r recipe) bool { return r.needs == needsText }) {
		if err := s.embedder.fill(ctx, s.tasks); err != nil {
			return nil, err
		}
	}
	runs, err := s.crossValidate(ctx)
	if err != nil {
		return nil, err
	}
	return append([]*run{s.oracleRun()}, runs...), nil
}

func (s *study) evaluate(ctx context.Context) (*Result, error) {
	if s.cells.Imputed > 0 {
		s.bounds = [][]row{s.bounded(true), s.bounded(false)}
	}
	runs, err := s.playAll(ctx)
	if err != nil {
		return nil, err
	}
	r := s.describe()
	all := make([]series, len(runs))
	stat.Share(len(runs), func(i int) { all[i] = s.series(runs[i].paths) })
	single := s.rival()
	for i, summary := range s.summarise(runs, all, s.alone(r.BestModel.Name), single) {
		if threshold, ok := runs[i].swept.Get(); ok {
			r.Sweep = append(r.Sweep, SweepPoint{threshold, summary})
			continue
		}
		r.Strategies = append(r.Strategies, summary)
		if summary.Name == bestLadder {
			if r.Ladders, err = s.ladders(ctx, runs[i]); err != nil {
				return nil, err
			}
		}
	}
	if err := s.advise(r, all, single.model); err != nil {
		return nil, err
	}
	s.checkCoverage(r.Strategies[1:])
	markPareto(r.Strategies[1:])
	r.Strata = s.strata(r.Strategies[1:], all[1:]) // the sweep comes last
	r.EmbeddingSpend = s.embedder.spend()
	r.Warnings, r.CodedWarnings = append([]string{}, s.warnings.Texts()...), s.warnings
	return r, nil
}

// coverageFloor is the measured share below which Shunt gives no verdict.
const coverageFloor = 0.9

func (s *study) checkCoverage(summaries []Summary) {
	var thin []string
	for i := range summaries {
		if summaries[i].Imputed.MeasuredShare < coverageFloor {
			thin = append(thin, summaries[i].Name)
		}
	}
	if len(thin) > 0 {
		s.warn("much_imputed", "over a tenth of the attempts are imputed, so read the bounds before trusting: %s", strings.Join(thin, ", "))
	}
}

func (s *study) describe() *Result {
	r := &Result{
		Protocol: s.observed.Protocol, Check: s.check,
		Assumptions: append(s.check.assumptions(), "A model that is tried again repeats its recorded outcome and cost."),

		Folds: s.opts.Folds, Splits: s.opts.Splits, Resamples: s.opts.Resamples, Seed: s.opts.Seed, Level: s.opts.Level,
		Gamma: s.gamma(), Baseline: s.opts.Baseline, BestModel: s.bestModel(),
		Models: s.whole.models, OrderedBy: "mean_cost",
		Rank: s.whole.rank().Order(), Evidence: slices.Clone(s.whole.rank().Models), Bands: s.whole.rank().Bands, Finding: s.whole.rank().Finding,
		Cells: s.cells, Violations: s.violations, Tasks: s.census, Spend: s.observed.Spend,
		study: s,
	}
	if s.listPrices != nil {
		r.OrderedBy = "list_price"
	}
	for i := range r.Evidence {
		r.Evidence[i].Cells = s.modelCells[s.columns[r.Evidence[i].Model]]
	}
	if key := s.opts.Label.Key; slices.ContainsFunc(s.tasks, func(t strategy.Task) bool { _, judged := t.JudgeCosts[key]; return judged }) {
		r.Assumptions = append(r.Assumptions, fmt.Sprintf(
			"The label %q is model-labelled. A strategy that reads it pays for each task's own label, and not for those that it was trained on.", key))
	}
	if r.Cells.Imputed > 0 {
		r.Assumptions = append(r.Assumptions,
			"An imputed cell assumes that a stronger model passes what a weaker one passed. That can flatter a router: see each strategy's bounds.")
	}
	return r
}

// Train fits an evaluated strategy on all the tasks, ready for [strategy.Save]
// or a live router.
func (r *Result) Train(ctx context.Context, name string) (strategy.Saved, error) {
	if r.study == nil {
		return strategy.Saved{}, errors.New("only a result that Evaluate returned can train a strategy")
	}
	var names []string
	for _, recipe := range r.study.recipes {
		if recipe.swept.OK() {
			continue
		}
		if names = append(names, recipe.name); recipe.name != name {
			continue
		}
		f := r.study.newFold(r.study.whole, r.study.opts.Seed)
		trained, err := recipe.fit(ctx, f)
		if err != nil {
			return strategy.Saved{}, err
		}
		return strategy.Saved{Name: name, Strategy: trained, Models: slices.Clone(f.models)}, nil
	}
	return strategy.Saved{}, fmt.Errorf("%q cannot be trained: the evaluated strategies are %s", name, strings.Join(names, ", "))
}
