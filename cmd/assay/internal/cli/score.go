package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier/audit"
)

func (e Env) scoreCommand() *cobra.Command {
	var (
		in      input
		how     analysis
		out     presentation
		details bool
		audits  []string
		margin  float64
	)
	cmd := &cobra.Command{
		Use:   "score PATH...",
		Short: "Rank policies by cost per verified completion, and recommend one",
		Long: `Score ranks the policies in run folders or result files by cost per successful
completion, with 95% intervals over tasks. It recommends the cheapest policy
whose solve rate reaches the floor, and says how sure that is. "Cannot tell" and
"no policy is eligible" are answers, and exit with status 0.`,
		Example: `  assay score runs/today
  assay score results.csv --floor 0.6 --by category
  assay score results.csv --current large --volume 2000 --failure-cost 25
  assay score rollouts.json --prices prices.json --json
  assay score runs/today --audit audit.json --details`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := out.validate(); err != nil {
				return err
			}
			for _, path := range audits {
				report, err := audit.ReadReport(path)
				if err != nil {
					return err
				}
				how.opts.Suspect = append(how.opts.Suspect, report.Suspects()...)
			}
			how.opts.Extension.Margin = schema.Some(margin)
			how.opts.OmitCells = !details && !out.json && out.format != "json"
			sample, err := e.sample(cmd, &in, &how, paths)
			if err != nil {
				return err
			}
			result := sample.Score()
			if details {
				return e.present(out, result, result.CodedWarnings, result.WriteDetails)
			}
			return e.printScore(result, out)
		},
	}
	in.addFlags(cmd)
	how.addFlags(cmd)
	addSavingFlags(cmd, &how.opts.Current, &how.opts.Volume, &how.opts.FailureCost)
	out.addFlags(cmd)
	addRecountFlag(cmd)
	f := cmd.Flags()
	f.BoolVar(&details, "details", false, "print the diagnostics too; as CSV, a line for each policy and task")
	f.StringArrayVar(&how.opts.Slices, "by", nil, "also score each value of a task `ATTRIBUTE`, such as category or category+pressure (repeatable)")
	f.StringArrayVar(&how.opts.Suspect, "suspect", nil, "say whether the winner survives without this `TASK` (repeatable)")
	f.StringArrayVar(&audits, "audit", nil, "suspect the tasks that are not sound in `FILE`, the output of assay audit --json (repeatable)")
	f.IntVar(&how.opts.Extension.Replicates, "extend-to", 20, "replicates that the extension rule asks of a close result")
	f.Float64Var(&margin, "extend-margin", 0.1, "how near the floor a solve `RATE` must be for the extension rule")
	f.BoolVar(&how.opts.NormalRunToRun, "normal-run-to-run", false, "use 1.96, not Student's t, in run-to-run intervals")
	return cmd
}

// printScore prints a ranking as the score command does.
func (e Env) printScore(result *metrics.Result, out presentation) error {
	return e.present(out, result, result.CodedWarnings, result.Write)
}
