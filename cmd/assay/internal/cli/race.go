package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func (e Env) raceCommand() *cobra.Command {
	var (
		in                  input
		how                 analysis
		out                 presentation
		orders              int
		alpha, cost, points float64
	)
	cmd := &cobra.Command{
		Use:   "race PATH...",
		Short: "Show what a race would have spent on recorded results",
		Long: `Race replays recorded results in random orders of their tasks. It stops buying
for each policy once that is out of the running, and for all once the cheapest
that reaches the floor is known. It prints what that spends beside the whole
grid, and how often each policy wins.

To race for real, set mode = "race" under [collect] in an experiment.`,
		Example: `  assay race results.csv --floor 0.6
  assay race runs/grid --orders 500 --json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := out.validate(); err != nil {
				return err
			}
			sample, err := e.sample(cmd, &in, &how, paths)
			if err != nil {
				return err
			}
			replay, err := sample.ReplayRace(metrics.RaceRules{
				Floor: schema.Some(how.floor), Alpha: alpha, CostMargin: schema.Some(cost), FloorMargin: schema.Some(points),
			}, orders)
			if err != nil {
				return err
			}
			return e.present(out, replay, replay.CodedWarnings, replay.Write)
		},
	}
	in.addFlags(cmd)
	how.addRowFlags(cmd)
	addRecountFlag(cmd)
	out.addFlags(cmd)
	f := cmd.Flags()
	f.IntVar(&orders, "orders", 200, "how many orders of the tasks to replay")
	f.Float64Var(&alpha, "alpha", 0.05, "the most `CHANCE` that a settled answer is outside the margins")
	f.Float64Var(&cost, "cost-margin", 0.1, "the `SHARE` by which an answer may be dearer than the best")
	f.Float64Var(&points, "floor-margin", 0.03, "the `RATE` by which an answer may miss the floor")
	return cmd
}

// raceOf returns the race that bought all the rows at paths, if one did.
func (e Env) raceOf(paths []string) (*metrics.Race, error) {
	for _, path := range paths {
		race, err := experiment.ReadRace(path)
		if err != nil || len(paths) == 1 {
			return race, err
		}
		if race != nil {
			e.warn(path + " is a race, and beside other results its intervals are surer than they should be: score it alone")
		}
	}
	return nil, nil
}
