package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

type routeFlags struct {
	in   input
	opts replay.Options

	protocol, tasks, labelCost     string
	defaultArms, ladders           []string
	gamma, threshold, cacheHitRate float64

	falseAccept, falseReject float64
	checkCost                string

	embed       embedFlags
	embedMaxUSD string

	episodes, save, saveStrategy string
	json, details                bool
}

func (r *routeFlags) add(cmd *cobra.Command) {
	r.in.addFlags(cmd)
	f, o := cmd.Flags(), &r.opts
	f.SortFlags = false
	f.StringVar(&r.protocol, "protocol", schema.Routing().Name, "`NAME` of the protocol that says how rows count")
	f.StringVar(&r.tasks, "tasks", "", "read the tasks' text and labels from the JSON in `FILE`")
	f.StringArrayVar(&r.defaultArms, "default-arm", nil, "the reasoning arm that stands for a model, as `MODEL=ARM`; MODEL= keeps its arms apart (repeatable)")
	f.StringSliceVar(&o.Matrix.Models, "models", nil, "route among these `MODELS` only")
	f.BoolVar(&o.ExcludeUnsolvable, "exclude-unsolvable", false, "leave out the tasks that no model passed")

	f.StringSliceVar(&o.Only, "strategies", nil, "evaluate only these `NAMES`, with the oracle, the baseline and each --ladder")
	f.StringArrayVar(&r.ladders, "ladder", nil, "also replay the ladder of these `MODELS`, joined by commas, named ladder, ladder-2 and so on (repeatable)")
	f.StringVar(&o.Baseline, "baseline", "always-frontier", "compare each strategy with the one of this `NAME`")
	f.Float64Var(&o.Search.Target, "target", 0, "the solve `RATE`, up to 1, that the best ladder must reach (default: the best single model's)")
	f.IntVar(&o.Search.MaxModels, "max-models", 3, "the most models in a searched ladder")
	f.Float64Var(&r.threshold, "threshold", 0, "the `CHANCE` of passing that a learned pick needs (default 0.6, and 0.5 to defer)")
	f.StringVar(&o.Label.Key, "label", "difficulty", "`NAME` of the task label that the difficulty strategies read")
	f.StringVar(&r.labelCost, "label-cost", "0", "the `DOLLARS` that labelling one task costs")
	f.StringVar(&o.Sweep.Strategy, "sweep", "", "evaluate the strategy of this `NAME` at each of --thresholds")
	f.Float64SliceVar(&o.Sweep.Thresholds, "thresholds", nil, "the `VALUES` to sweep (default 0.1 to 0.9)")

	f.Float64Var(&r.falseAccept, "false-accept", 0, "assume that the check accepts this `SHARE` of wrong answers (default: the rows' verdicts, or a perfect check)")
	f.Float64Var(&r.falseReject, "false-reject", 0, "assume that the check rejects this `SHARE` of right answers")
	f.StringVar(&r.checkCost, "check-cost", "0", "the `DOLLARS` that one run of the check costs")
	addSavingFlags(cmd, &o.Current, &o.Volume, &o.FailureCost)

	f.StringVar(&o.Rank.Control, "control", "", "the `MODEL` that should rank highest (default: the sheet's control model)")
	f.IntVar(&o.Rank.MinDisagreements, "min-disagreements", 0, "rank a pair of models only if they differ on this many tasks")
	f.BoolVar(&o.Impute.CostByOutcome, "cost-by-outcome", false, "price an imputed cell from the cells with the same outcome")
	f.Float64Var(&r.gamma, "gamma", 0.1, "the share of a pass that a dollar is worth")
	f.Float64Var(&r.cacheHitRate, "cache-hit-rate", 0.9, "the share of a repeated model's input that is cached")

	f.IntVar(&o.Folds, "folds", 5, "folds in each split of the tasks")
	f.IntVar(&o.Splits, "splits", 10, "how many times to split the tasks into folds")
	f.Float64Var(&o.Level, "level", 0.95, "confidence `LEVEL` of every interval")
	f.IntVar(&o.Resamples, "resamples", 10_000, "bootstrap resamples")
	f.Uint64Var(&o.Seed, "seed", 0, "seed of the folds and resamples")

	r.embed.add(cmd)
	f.StringVar(&r.embedMaxUSD, "embed-max-usd", "1", "the most `DOLLARS` to spend on embeddings")

	f.StringVar(&r.episodes, "episodes", "", "write the replayed episodes to `FILE`, as JSON Lines")
	f.StringVar(&r.save, "save", "", "train a strategy on all tasks, and write it to `FILE`")
	f.StringVar(&r.saveStrategy, "save-strategy", "best-ladder", "`NAME` of the strategy that --save writes")
	f.BoolVar(&r.details, "details", false, "also print diagnostics, capability bands and the ladder frontier")
	f.BoolVar(&r.json, "json", false, "print the whole result as JSON")
	writes(cmd, "episodes", "save")
}

// check refuses bad flags before any work, and a zero that the library would
// read as a default.
func (r *routeFlags) check(cmd *cobra.Command, paths []string) error {
	for _, name := range []string{"target", "max-models", "folds", "splits", "resamples"} {
		if f := cmd.Flag(name); f.Changed && (f.Value.String() == "0" || strings.HasPrefix(f.Value.String(), "-")) {
			return fmt.Errorf("--%s must be more than 0", name)
		}
	}
	for _, pair := range [][2]string{{"save-strategy", "save"}, {"thresholds", "sweep"}, {"embed-key-env", "embed-url"}, {"embed-max-usd", "embed-url"}} {
		if cmd.Flag(pair[0]).Changed && !cmd.Flag(pair[1]).Changed {
			return fmt.Errorf("--%s needs --%s", pair[0], pair[1])
		}
	}
	if r.save != "" && !slices.Contains(replay.Names(), r.saveStrategy) {
		return fmt.Errorf("--save-strategy: %q is not one of %s", r.saveStrategy, strings.Join(replay.Names(), ", "))
	}
	var err error
	if r.opts.Protocol, err = schema.ParseProtocol(r.protocol); err != nil {
		return err
	}
	r.in.basis = r.opts.Protocol.Cost
	return r.checkApart(paths)
}

func (r *routeFlags) options(cmd *cobra.Command, models []schema.Model) (replay.Options, error) {
	opts := r.opts
	opts.OmitEpisodes = r.episodes == ""
	opts.Gamma, opts.CacheHitRate = schema.Some(r.gamma), schema.Some(r.cacheHitRate)
	given := func(name string, value float64) (o schema.Opt[float64]) {
		if cmd.Flag(name).Changed {
			o = schema.Some(value)
		}
		return o
	}
	opts.Threshold = given("threshold", r.threshold)
	opts.FalseAccept, opts.FalseReject = given("false-accept", r.falseAccept), given("false-reject", r.falseReject)
	if opts.Sweep.Strategy != "" && len(opts.Sweep.Thresholds) == 0 {
		opts.Sweep.Thresholds = []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9}
	}
	for i, list := range r.ladders {
		name := "ladder"
		if i > 0 {
			name = fmt.Sprint("ladder-", i+1)
		}
		rungs := strings.Split(list, ",")
		for k := range rungs {
			rungs[k] = strings.TrimSpace(rungs[k])
		}
		opts.Strategies = append(opts.Strategies, replay.Entry{Name: name, Trainer: strategy.Fixed(strategy.Ladder{Models: rungs})})
	}
	if r.save != "" {
		opts.Require = []string{r.saveStrategy}
	}
	var err error
	if opts.Label.Cost, err = schema.ParseUSD(r.labelCost); err != nil {
		return opts, fmt.Errorf("--label-cost: %w", err)
	}
	if opts.CheckCost, err = schema.ParseUSD(r.checkCost); err != nil {
		return opts, fmt.Errorf("--check-cost: %w", err)
	}
	if r.tasks != "" {
		if opts.Tasks, err = replay.ReadTasks(r.tasks); err != nil {
			return opts, err
		}
	}
	return opts, errors.Join(r.describeModels(&opts, models), r.connect(&opts))
}

// describeModels hands on what the sheet and --default-arm say of the rows' models.
func (r *routeFlags) describeModels(opts *replay.Options, models []schema.Model) error {
	sheet, err := r.sheetAndArms(opts)
	if err == nil {
		*opts, err = opts.WithSheetFor(sheet, models)
	}
	return err
}

// sheetAndArms sets the default arms, and returns the sheet or nil.
func (r *routeFlags) sheetAndArms(opts *replay.Options) (*pricing.Sheet, error) {
	sheet, errSheet := r.in.sheet()
	arms, errArms := pairs[string]("--default-arm", "MODEL=ARM", r.defaultArms)
	opts.Matrix.DefaultArms = arms
	return sheet, errors.Join(errSheet, errArms)
}

func (r *routeFlags) connect(opts *replay.Options) error {
	if r.embed.config.BaseURL == "" {
		return nil
	}
	if r.tasks == "" {
		return errors.New("--embed-url needs --tasks, which holds the text to embed")
	}
	limit, err := schema.ParseUSD(r.embedMaxUSD)
	if err != nil {
		return fmt.Errorf("--embed-max-usd: %w", err)
	}
	r.embed.config.MaxUSD = schema.Some(limit)
	opts.Text.Embedder, err = r.embed.open()
	return err
}
