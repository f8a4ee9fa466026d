package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

const (
	maxSplits    = 1000
	maxResamples = 1_000_000
)

// Options configures [Evaluate]. The zero value follows the Shunt paper.
type Options struct {
	// Protocol defaults to [schema.Routing]. With one that does not impute, a task
	// with a missing cell is left out or refused.
	Protocol schema.Protocol

	// Matrix chooses the models and their reasoning arms.
	Matrix metrics.MatrixOptions
	Rank   metrics.CapabilityOptions // its Prices are taken from Rates
	Impute metrics.ImputeOptions

	// Rates are list prices by model name. They order the models, by input plus
	// output price, and price caching and carried context. Unless every model has
	// them, the order is that of mean cost on the training folds.
	Rates map[string]schema.Rates

	// Tasks supplies text and labels. See [ReadTasks].
	Tasks []strategy.Task

	// ExcludeUnsolvable leaves out the tasks that no model passed.
	ExcludeUnsolvable bool

	// Strategies are evaluated beside the built-in ones.
	Strategies []Entry

	// Only, if set, names the built-in strategies to evaluate; see [Names]. The
	// oracle, the baseline and Strategies always are, and may be named too.
	Only []string

	// Require names built-in strategies that must be evaluated. Without it or Only,
	// one that lacks the text, labels or tasks that it needs is left out.
	Require []string

	// Baseline names the strategy, or else the model, that each strategy is compared
	// with. The default is always-frontier, the dearest model.
	Baseline string

	// FalseAccept and FalseReject are the shares of wrong answers that the router's
	// check accepts, and of right ones that it rejects. With neither, the check's
	// verdicts are those that the rows record or, if they record none, the hidden
	// tests'. Giving either replaces all recorded verdicts, and the other is then 0.
	FalseAccept, FalseReject schema.Opt[float64]

	// CheckCost is the price of one check. See [strategy.Check] for when it is paid.
	CheckCost schema.USD

	// FailureCost is what an unsolved task costs, as when a person takes over. It asks
	// for a recommendation, sets the break-evens and, unless Search has a Target or a
	// FailureCost, chooses the best ladder.
	FailureCost schema.USD

	// Current names the strategy, or else the model, in use now, and Volume is the
	// tasks in a month. Together they ask for the savings.
	Current string
	Volume  int

	// These configure the built-in strategies that learn.
	Search    strategy.LadderSearch
	Text      strategy.TextOptions
	Label     strategy.LabelOptions // by default "difficulty": easy, medium, hard or a number
	Threshold schema.Opt[float64]   // the chance of passing that will do: 0.6, and 0.5 to defer

	// Sweep, if it has thresholds, evaluates one strategy at each.
	Sweep Sweep

	// OmitEpisodes leaves out each [Summary]'s Episodes, which on many tasks are most
	// of a result's size.
	OmitEpisodes bool

	// Gamma is the share of a pass that a dollar is worth. The default is 0.1.
	Gamma schema.Opt[float64]

	// CacheHitRate is how much of a repeated model's input is taken to be cached.
	// The default is 0.9.
	CacheHitRate schema.Opt[float64]

	Folds     int // the default is 5
	Splits    int // how many times the tasks are dealt into folds; the default is 10
	Resamples int // the default is 10,000
	Seed      uint64
	Level     float64 // of every interval; the default is 0.95
}

// Entry is a strategy to evaluate. One that learns nothing is wrapped in
// [strategy.Fixed].
type Entry struct {
	Name    string
	Trainer strategy.Trainer
}

// Sweep is a strategy to evaluate at several thresholds.
type Sweep struct {
	Thresholds []float64

	// Strategy names a built-in strategy that has a threshold or, with Trainer,
	// your own. For best-ladder the threshold is the target solve rate.
	Strategy string
	Trainer  func(threshold float64) strategy.Trainer
}

func (o Options) withDefaults() (Options, error) {
	o.Protocol = cmp.Or(o.Protocol, schema.Routing())
	o.Baseline = cmp.Or(o.Baseline, alwaysFrontier)
	o.Gamma, o.CacheHitRate = schema.Some(o.Gamma.Or(0.1)), schema.Some(o.CacheHitRate.Or(0.9))
	o.Folds, o.Splits, o.Resamples = cmp.Or(o.Folds, 5), cmp.Or(o.Splits, 10), cmp.Or(o.Resamples, 10_000)
	o.Level = cmp.Or(o.Level, 0.95)
	o.Search.FailureCost = cmp.Or(o.Search.FailureCost, o.FailureCost)
	o.Label.Key = cmp.Or(o.Label.Key, difficultyLabel)
	if o.Label.Levels == nil {
		o.Label.Levels = []string{"easy", "medium", "hard"}
	}
	if o.Text.Embedder == nil {
		o.Text.Embedder = strategy.Lexical{}
	}
	faults := []error{
		o.check().Validate(),
		metrics.Options{Current: o.Current, Volume: o.Volume, FailureCost: o.FailureCost}.Validate(),
		within("gamma", o.Gamma.Or(0), 0, 1e9),
		within("the cache hit rate", o.CacheHitRate.Or(0), 0, 1),
		within("the threshold", o.Threshold.Or(0), 0, 1),
		within("the target solve rate", o.Search.Target, 0, 1),
		within("the search's failure cost", o.Search.FailureCost.Dollars(), 0, math.Inf(1)),
		within("the number of folds", o.Folds, 2, math.MaxInt32),
		within("the number of splits", o.Splits, 1, maxSplits),
		within("the confidence level", o.Level, 0.5, 0.9999),
		within("the number of resamples", o.Resamples, 1, maxResamples),
	}
	for _, threshold := range o.Sweep.Thresholds {
		if math.IsNaN(threshold) || math.IsInf(threshold, 0) {
			faults = append(faults, fmt.Errorf("a sweep's threshold cannot be %v", threshold))
		}
	}
	if len(o.Sweep.Thresholds) == 0 && (o.Sweep.Strategy != "" || o.Sweep.Trainer != nil) {
		faults = append(faults, errors.New("the sweep has no thresholds"))
	}
	return o, errors.Join(faults...)
}

func (o Options) check() strategy.Check {
	return strategy.Check{FalseAccept: o.FalseAccept.Or(0), FalseReject: o.FalseReject.Or(0), Cost: o.CheckCost}
}

func within[T int | float64](name string, v, low, high T) error {
	if v >= low && v <= high {
		return nil
	}
	return fmt.Errorf("%s is %v, and must be from %v to %v", name, v, low, high)
}
