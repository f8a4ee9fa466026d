package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment/setup"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/strategy/judge"
	"github.com/assay-eval/assay/strategy/replay"
)

type labelFlags struct {
	judge, maxUSD, out string
	baseURL            string
	catalogues         []string
	json               bool
}

func (e Env) labelCommand() *cobra.Command {
	var l labelFlags
	cmd := &cobra.Command{
		Use:   "label TASKS --judge PROVIDER/MODEL --max-usd DOLLARS --out FILE",
		Short: "Have a model label how difficult each task is, for routing",
		Long: `Label has a judge rate each task from 1 to 5, from its text alone. TASKS is a JSON
file as for route --tasks, and so is the file that it writes. Each label there is
marked as model-labelled and carries its cost, which route charges to the
strategies that read it. Run it again to go on: no task is paid for twice.

Exit status: 0 it finished, 3 it was interrupted or reached --max-usd.`,
		Example: `  assay label tasks.json --judge openai/gpt-5-mini --catalogue litellm.json --max-usd 2 --out labelled.jsonl
  assay route results.csv --tasks labelled.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, release := interruptible(cmd.Context(), e.sayStopping)
			defer release()
			return l.run(ctx, e, args[0])
		},
	}
	f := cmd.Flags()
	f.StringVar(&l.judge, "judge", "", "the model that labels, as `PROVIDER/MODEL`")
	f.StringVar(&l.baseURL, "base-url", "", judgeURLUsage)
	f.StringArrayVar(&l.catalogues, "catalogue", nil, "take its price from the catalogue at `FILE|URL` (repeatable)")
	f.StringVar(&l.maxUSD, "max-usd", "", "the most `DOLLARS` to spend on --out, across runs")
	f.StringVar(&l.out, "out", "", "write the labelled tasks to `FILE`, or add to those that are there")
	f.BoolVar(&l.json, "json", false, "print the result as JSON")
	for _, name := range []string{"judge", "max-usd", "out"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	writes(cmd, "out")
	return cmd
}

func (l *labelFlags) run(ctx context.Context, e Env, path string) error {
	limit, err := parseDollars(l.maxUSD)
	if err != nil {
		return fmt.Errorf("--max-usd: %w", err)
	}
	tasks, err := replay.ReadTasks(path)
	if err != nil {
		return err
	}
	caller, warnings, err := setup.CallerAt(ctx, e.Backends, l.judge, l.baseURL, l.catalogues...)
	if e.warnOf(warnings...); err != nil {
		return err
	}
	result, err := judge.Label(ctx, tasks, l.out, judge.Options{Judge: caller, MaxUSD: limit})
	if result.Tasks == 0 {
		return err
	}
	e.warnOf(result.Warnings...)
	if err := e.printResult(result, l.json); err != nil {
		return err
	}
	if err != nil && (ctx.Err() != nil || errors.Is(err, spend.ErrWall)) {
		fmt.Fprintf(e.Stderr, "assay: unfinished (%s); run it again to continue\n", plainLines(err.Error()))
		return exitUndecided
	}
	return err
}
