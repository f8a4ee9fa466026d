package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// runFlags are the flags of "assay run".
type runFlags struct {
	collectFlags
	calibration string
	workers     int
	refresh     bool
	strict      bool
	from        []string
}

func (e Env) runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run EXPERIMENT.toml --out DIR",
		Short: "Run or resume an experiment, then score it",
		Long: `Run checks each task's reference solution, takes every task and model through
the repair loop in a sandbox, and ranks the models by cost per verified
completion. A task that cannot run is left out by name, and the result shows the
coverage.

No call is sent that could take the run over the file's max_usd. The same
command again runs only what is missing, so a run can be interrupted, killed or
given a higher max_usd at any time.

An edited prompt, limit or task is refused, unless --refresh lets the run retire
the rows that the edit has made stale and buy those again. Add --dry-run to see
first how many they are, and what they are likely to cost.

Exit status 3 means that the run stopped with attempts left to score.`,
		Example: `  assay run experiment.toml --dry-run
  assay run experiment.toml --out runs/first
  assay run experiment.toml --out runs/first --refresh --dry-run
  assay run experiment.toml --dry-run --from runs/pilot
  assay run experiment.toml --out runs/big --cluster --store /mnt/shared/assay --workers 200`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := flags.plan(args[0])
			if err != nil {
				return err
			}
			from, err := flags.otherResults(e)
			switch {
			case err != nil:
				return err
			case flags.refresh && flags.out == "":
				return errors.New("name the folder to refresh with --out DIR")
			case flags.dryRun:
				return e.previewRun(plan, flags, experiment.Options{Refresh: flags.refresh, From: from})
			}
			return flags.collect(cmd.Context(), e, func(ctx context.Context, watch *runWatch, opts experiment.Options) error {
				opts.Refresh, opts.From = flags.refresh, from
				return e.run(ctx, watch, plan, flags, opts)
			})
		},
	}
	flags.addFlags(cmd, "run", "the plan with its expected and worst-case cost")
	addCalibrationFlag(cmd, &flags.calibration, "take each task's limits from the frozen calibration in `FILE`")
	cmd.Flags().IntVar(&flags.workers, "workers", 0, "attempts at once, in place of the file's workers")
	cmd.Flags().BoolVar(&flags.refresh, "refresh", false, "retire the rows that a change has made stale, and run them again")
	cmd.Flags().BoolVar(&flags.strict, "strict", false, "refuse to run if any task would be left out")
	cmd.Flags().StringArrayVar(&flags.from, "from", nil, "estimate costs from the results at `PATH` (repeatable)")
	return cmd
}

func (f runFlags) otherResults(e Env) ([]schema.Row, error) {
	if len(f.from) == 0 {
		return nil, nil
	}
	rows, err := new(input).read(e, f.from)
	if err == nil && len(rows) == 0 {
		err = errors.New("--from: the results hold no rows")
	}
	return rows, err
}

func (f runFlags) plan(path string) (*experiment.Plan, error) {
	config, err := experiment.Load(path)
	if err != nil {
		return nil, err
	}
	config.Workers, config.Strict = cmp.Or(f.workers, config.Workers), config.Strict || f.strict
	if f.calibration != "" {
		// The flag overrides the file, and its path starts at the working folder.
		config.Limits = experiment.LimitsConfig{}
		if config.Policy, err = filepath.Abs(f.calibration); err != nil {
			return nil, err
		}
	}
	return experiment.NewPlan(config)
}

func (e Env) run(ctx context.Context, watch *runWatch, plan *experiment.Plan, flags runFlags, opts experiment.Options) error {
	run, err := experiment.Open(ctx, plan, flags.out, opts)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer run.Close()
	summary, err := run.Collect(ctx)
	if err != nil {
		return err
	}
	watch.finish(summary)
	result, err := run.Score(metrics.Options{})
	if err == nil {
		err = e.printRun(result, plan, flags)
	}
	if err != nil && summary.Finished() {
		return err
	} else if err != nil {
		e.warn("the run cannot be scored yet: " + err.Error())
	}
	// In a finished run, other attempts have taken the place of those that were excluded.
	if result == nil || slices.ContainsFunc(result.Policies, func(p metrics.Policy) bool {
		return p.Successes < p.Attempts || p.Excluded > 0 && !summary.Finished()
	}) {
		watch.say("not every attempt passed; to see why: " + showLine(flags.out, experiment.Selection{}))
	}
	if !summary.Finished() {
		return exitUndecided
	}
	return nil
}

func (e Env) printRun(result *metrics.Result, plan *experiment.Plan, flags runFlags) error {
	switch plan.Mode {
	case experiment.Adaptive:
		e.warn(`an adaptive run gives the frontier mostly tasks that cheaper models failed, so compare them with "assay route"`)
	case experiment.Ladder:
		e.warn(`a ladder gives dearer models only the tasks that cheaper ones failed, so compare them with "assay route"`)
	}
	return e.printScore(result, presentation{json: flags.json})
}

func (e Env) previewRun(plan *experiment.Plan, flags runFlags, opts experiment.Options) error {
	v, err := plan.PreviewWith(flags.out, opts)
	if err := errors.Join(e.Backends.Check(plan), err); err != nil {
		return err
	}
	e.warnOf(plan.CodedWarnings...)
	return e.printResult(v, flags.json)
}
