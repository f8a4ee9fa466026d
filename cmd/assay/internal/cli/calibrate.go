package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/internal/table"
)

// calibrateFlags are the flags of "assay calibrate".
type calibrateFlags struct {
	collectFlags
	in      input
	reprice []string
}

func (e Env) calibrateCommand() *cobra.Command {
	var flags calibrateFlags
	cmd := &cobra.Command{
		Use:   "calibrate PLAN.toml [PATH...]",
		Short: "Freeze caps and budgets by a pre-registered plan, and test a ranking's stability",
		Long: `Calibrate carries out a pre-registered plan: admission, permissive collection,
the submission cap and step guard, each task's reference budget, fresh
confirmation and the replacement cost. It then ranks the plan's candidates, and
labels the choices that the recommendation is sensitive to.

With no PATH it runs the attempts, into --out and under the experiment's max_usd.
The same command again resumes. With PATH, a run folder or result file, it
analyses rows that exist already and runs nothing.

It writes policy.json into --out, for the --calibration flag of run and score. A
plan that was changed after collection began is refused.

Exit status 1 means that the tasks need work before more attempts are worth
buying, and 3 that the plan still lacks attempts.`,
		Example: `  assay calibrate plan.toml --dry-run
  assay calibrate plan.toml --out runs/pilot
  assay calibrate plan.toml runs/pilot --reprice next-year.json
  assay calibrate plan.toml results.json --out runs/imported`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := calibration.Load(args[0])
			if err != nil {
				return err
			}
			config.Reprice = append(config.Reprice, flags.reprice...)
			if paths := args[1:]; len(paths) > 0 {
				return e.analyseRows(config, paths, &flags)
			}
			return e.collectPlan(cmd.Context(), config, &flags)
		},
	}
	flags.in.addFlags(cmd)
	flags.addFlags(cmd, "calibration", "the most that each phase could ask for")
	cmd.Flags().StringArrayVar(&flags.reprice, "reprice", nil, "also recompute costs, budgets and ranks under the sheet in `FILE` (repeatable)")
	return cmd
}

func (e Env) analyseRows(config calibration.Config, paths []string, flags *calibrateFlags) error {
	if flags.dryRun {
		return errors.New("--dry-run sizes a collection, and rows that exist need none: leave out one or the other")
	}
	rows, err := flags.in.read(e, paths)
	if err != nil {
		return err
	}
	sheet, err := flags.in.sheet()
	if err != nil {
		return err
	}
	if sheet == nil {
		if sheet, err = calibration.ReadSheet(paths[0]); err != nil {
			return err
		}
	}
	result, err := calibration.Analyze(config, rows, sheet, flags.out)
	if err != nil {
		return err
	}
	return e.printCalibration(result, flags.json)
}

func (e Env) collectPlan(ctx context.Context, config calibration.Config, flags *calibrateFlags) error {
	if flags.in.prices != "" {
		return errors.New("--prices is for rows that exist; attempts are priced by the experiment's own sheet")
	}
	plan, err := config.Prepare()
	switch {
	case err != nil:
		return err
	case flags.dryRun:
		return e.previewCalibration(config, plan, flags.json)
	}
	return flags.collect(ctx, e, func(ctx context.Context, watch *runWatch, opts experiment.Options) error {
		outcome, err := calibration.Run(ctx, config, plan, flags.out, calibration.Options{
			Options: opts,
			Phase:   func(phase string, attempts int) { watch.say(fmt.Sprintf("%s: %d attempts to make", phase, attempts)) },
		})
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		if outcome.Stopped != nil {
			watch.say("stopped: " + outcome.Stopped.Error())
			watch.say("the same command resumes the calibration")
		}
		return e.printCalibration(outcome.Result, flags.json)
	})
}

func (e Env) previewCalibration(config calibration.Config, plan *experiment.Plan, asJSON bool) error {
	e.warnOf(plan.CodedWarnings...)
	allowances := config.Allowances(len(plan.Tasks))
	if asJSON {
		return e.printJSON(map[string]any{"tasks": len(plan.Tasks), "phases": allowances, "max_usd": plan.MaxUSD})
	}
	t := table.New("PHASE", "ATTEMPTS, AT MOST", "SUM OF THEIR DOLLAR LIMITS")
	for _, a := range allowances {
		t.Add(a.Phase, a.Attempts, a.USD)
	}
	wall := "Nothing limits the whole run: set max_usd in the experiment file."
	if limit, ok := plan.MaxUSD.Get(); ok {
		wall = fmt.Sprintf("The whole run stops at %v.", limit)
	}
	_, err := fmt.Fprintf(e.Stdout, "%s%s\n", t.Text(), wall)
	return err
}

func (e Env) printCalibration(result *calibrate.Result, asJSON bool) error {
	e.warnOf(result.CodedWarnings...)
	if result.Ranking != nil {
		e.warnOf(result.Ranking.CodedWarnings...)
	}
	switch err := e.printResult(result, asJSON); {
	case err != nil:
		return err
	case result.Status == calibrate.Stopped:
		return exitNo
	case result.Status == calibrate.Incomplete:
		return exitUndecided
	}
	return nil
}
