package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/strategy/remote"
	"github.com/assay-eval/assay/strategy/replay"
)

func (e Env) routeCommand() *cobra.Command {
	var flags routeFlags
	cmd := &cobra.Command{
		Use:   "route PATH...",
		Short: "Replay routing strategies on recorded results, and search for the best ladder",
		Long: `Route replays routing strategies on the same tasks, out of fold, and searches
for the cheapest ladder of models that solves as much as the best single one.
PATH is a run folder or a result file.

Models are ordered by the sheet's prices or, with no sheet, by mean cost on the
training folds. Strategies that read a task's text or labels need --tasks.

A cascade escalates on a check: the verdicts that the rows record, the rates of
--false-accept and --false-reject, or else a perfect one. Passes are always the
tasks truly solved. Each strategy's break-even says how bad the check can be
before a single model is the better buy.

The strategies are:
  ` + strings.Join(replay.Names(), "\n  "),
		Example: `  assay route results.csv
  assay route results.csv --prices prices.json --tasks tasks.json --episodes episodes.jsonl
  assay route results.csv --target 0.8 --max-models 4 --save ladder.json
  assay route results.csv --false-accept 0.2 --current large --volume 2000 --failure-cost 25
  assay route results.csv --tasks tasks.json --sweep knn --thresholds 0.5,0.6,0.7`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := flags.check(cmd, paths); err != nil {
				return err
			}
			limitHeapGrowth(replayMemory)
			attempts, err := metrics.ReadAttempts(importer.JoinErrors(flags.in.stream(e, paths)))
			if err != nil {
				return err
			}
			if progress, _ := experiment.ReadProgress(paths...); progress.Unfinished() {
				e.warn(fmt.Sprintf("the run is unfinished, with %v done, so these figures are provisional", progress))
			}
			if race, _ := e.raceOf(paths); race != nil {
				e.warn(`a race ran most models on few tasks: fill in the rest with mode = "grid" before you choose a strategy`)
			}
			opts, err := flags.options(cmd, attempts.Models())
			if err != nil {
				return err
			}
			result, err := replay.EvaluateAttempts(cmd.Context(), attempts, opts)
			if errors.Is(err, remote.ErrMaxUSD) {
				return fmt.Errorf("%w: raise --embed-max-usd", err)
			} else if err != nil {
				return err
			}
			if err := e.printRoute(result, flags); err != nil {
				return err
			}
			return flags.write(cmd.Context(), result)
		},
	}
	flags.add(cmd)
	return cmd
}

func (e Env) printRoute(result *replay.Result, flags routeFlags) error {
	e.warnOf(result.CodedWarnings...)
	if !result.EmbeddingSpend.IsZero() {
		fmt.Fprintln(e.Stderr, "embeddings cost", result.EmbeddingSpend)
	}
	if flags.json {
		if result.Finding != "" {
			e.warn(result.Finding)
		}
		return e.printJSON(result)
	}
	text := result.String()
	if flags.details {
		text += "\n" + result.Details()
	}
	_, err := fmt.Fprint(e.Stdout, text)
	return err
}
