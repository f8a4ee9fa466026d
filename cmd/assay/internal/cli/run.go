package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
)

// runFlags are the flags of "assay run".
type runFlags struct {
	out, policy           string
	dryRun, json, verbose bool
	workers               int
	cluster               clusterFlags
}

func (e Env) runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run EXPERIMENT.toml --out DIR",
		Short: "Run or resume an experiment, then score it",
		Long: `Run checks each task's reference solution, takes every task and model through
the repair loop in a sandbox, and ranks the models by cost per verified
completion.

No call is sent that could take the run over the file's max_usd. The same
command again runs only what is missing, so a run can be interrupted, killed or
given a higher max_usd at any time.

Exit status 3 means that the run stopped with attempts left to score.`,
		Example: `  assay run experiment.toml --dry-run
  assay run experiment.toml --out runs/first
  assay run experiment.toml --out runs/big --cluster --store /mnt/shared/assay --workers 200`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := flags.plan(args[0])
			switch {
			case err != nil:
				return err
			case flags.dryRun:
				return e.previewRun(plan, flags)
			case flags.out == "":
				return errors.New("name the run's folder with --out DIR")
			}
			return e.run(cmd.Context(), plan, flags)
		},
	}
	f := cmd.Flags()
	f.StringVar(&flags.out, "out", "", "keep the run in `DIR`, or resume the one that is there")
	f.StringVar(&flags.policy, "policy", "", "take each task's limits from the frozen calibration in `FILE`")
	f.BoolVar(&flags.dryRun, "dry-run", false, "print the plan and its worst-case cost, and run nothing")
	f.BoolVar(&flags.json, "json", false, "print the result as JSON")
	f.BoolVarP(&flags.verbose, "verbose", "v", false, "log every attempt")
	f.IntVar(&flags.workers, "workers", 0, "attempts at once, in place of the file's workers")
	flags.cluster.addFlags(cmd)
	return cmd
}

func (f runFlags) plan(path string) (*experiment.Plan, error) {
	config, err := experiment.Load(path)
	if err != nil {
		return nil, err
	}
	config.Workers = cmp.Or(f.workers, config.Workers)
	if f.policy != "" {
		// The flag overrides the file, and its path starts at the working folder.
		config.Limits = experiment.LimitsConfig{}
		if config.Policy, err = filepath.Abs(f.policy); err != nil {
			return nil, err
		}
	}
	return experiment.NewPlan(config)
}

func (e Env) run(ctx context.Context, plan *experiment.Plan, flags runFlags) error {
	watch := e.watchRun(flags.verbose)
	ctx, release := watch.interruptible(ctx)
	defer release()
	opts, disconnect, err := flags.cluster.options(ctx, watch)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer disconnect()
	run, err := experiment.Open(ctx, plan, flags.out, opts)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer run.Close()
	summary, err := run.Collect(ctx)
	if err != nil {
		return err
	}
	release()
	watch.finish(summary)
	if !summary.Finished() {
		e.warn("the run is unfinished, so its ranking is provisional")
	}
	if err := e.scoreRun(run, plan, flags); err != nil && summary.Finished() {
		return err
	} else if err != nil {
		e.warn("the run cannot be scored yet: " + err.Error())
	}
	if !summary.Finished() {
		return exitUndecided
	}
	return nil
}

func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return exitUndecided
	}
	return err
}

func (e Env) scoreRun(run *experiment.Run, plan *experiment.Plan, flags runFlags) error {
	result, err := run.Score(metrics.Options{})
	if err != nil {
		return err
	}
	if plan.Mode == experiment.Ladder {
		e.warn(`a ladder gives dearer models only the tasks that cheaper ones failed, so compare them with "assay route"`)
	}
	return e.printScore(result, presentation{json: flags.json})
}

func (e Env) previewRun(plan *experiment.Plan, flags runFlags) error {
	v, err := plan.Preview(flags.out)
	if err := errors.Join(e.Backends.Check(plan), err); err != nil {
		return err
	}
	e.warn(plan.Warnings...)
	if flags.json {
		return e.printJSON(v)
	}
	_, err = fmt.Fprint(e.Stdout, v)
	return err
}
