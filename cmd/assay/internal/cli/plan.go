package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/metrics"
)

func (e Env) planCommand() *cobra.Command {
	var (
		in      input
		how     analysis
		out     presentation
		goal    metrics.Goal
		between []string
		measure string
	)
	cmd := &cobra.Command{
		Use:   "plan PATH...",
		Short: "Say how many tasks and dollars it takes to decide",
		Long: `Plan reads a pilot's results and gives the tasks, replicates and dollars that
assay compare needs to detect a gap between two policies. With --tasks or
--replicates it also gives the expected and high cost of a run of that size.`,
		Example: `  assay plan runs/pilot --gap 0.2
  assay plan pilot.csv --measure solve-rate --gap 0.05 --between small --between large
  assay plan runs/pilot --tasks 100 --replicates 3`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(between) > 2 {
				return fmt.Errorf("--between is given %d times, and a gap is between two policies", len(between))
			}
			// To the library a zero asks for the default, which is not what was typed.
			for _, name := range []string{"gap", "power", "alpha", "comparisons", "tasks", "replicates"} {
				if f := cmd.Flag(name); f.Changed && f.Value.String() == "0" {
					return fmt.Errorf("--%s must be above zero", name)
				}
			}
			between = append(between, "", "")
			goal.A, goal.B, goal.Measure = between[0], between[1], metrics.Measure(strings.ReplaceAll(measure, "-", "_"))
			if err := out.validate(); err != nil {
				return err
			}
			sample, err := e.sample(cmd, &in, &how, paths)
			if err != nil {
				return err
			}
			outlook, err := sample.Plan(goal)
			if err != nil {
				return err
			}
			return e.present(out, outlook, outlook.CodedWarnings, outlook.Write)
		},
	}
	in.addFlags(cmd)
	how.addFlags(cmd)
	out.addFlags(cmd)
	addRecountFlag(cmd)
	f := cmd.Flags()
	f.StringArrayVar(&between, "between", nil, "a `POLICY` to tell from the other; give it twice (default the pilot's best two)")
	f.StringVar(&measure, "measure", "", "`NAME` of what differs: cost (the default), solve-rate or score")
	f.Float64Var(&goal.Gap, "gap", 0, "smallest gap worth detecting: 0.05 is 5% cheaper, or five points (default the pilot's)")
	f.Float64Var(&goal.Power, "power", 0, "chance of detecting the gap (default 0.8)")
	f.Float64Var(&goal.Alpha, "alpha", 0, "chance of any false difference (default 0.05)")
	f.IntVar(&goal.Comparisons, "comparisons", 0, "pairs that will be tested together (default 1)")
	f.IntVar(&goal.Tasks, "tasks", 0, "tasks of a planned run (default the pilot's)")
	f.IntVar(&goal.Replicates, "replicates", 0, "replicates of a planned run (default the pilot's)")
	return cmd
}
