package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/metrics"
)

func (e Env) compareCommand() *cobra.Command {
	var (
		in     input
		how    analysis
		out    presentation
		family metrics.Family
	)
	cmd := &cobra.Command{
		Use:   "compare PATH...",
		Short: "Compare policies in pairs, task by task",
		Long: `Compare aligns policies by task and gives, for each pair, the difference in
solve rate and in score and the ratio of their costs per success, each with a 95%
interval and a sign-flip test. Holm's adjustment covers all pairs, or with
--against every policy against one. Tasks that only one of a pair has are listed.

Several paths are pooled. To set one run against another, use "assay diff".`,
		Example: `  assay compare runs/today
  assay compare results.csv --against gpt-5 --json
  assay compare graded.jsonl --protocol rubric --only baseline --only memory`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := out.validate(); err != nil {
				return err
			}
			sample, err := e.sample(cmd, &in, &how, paths)
			if err != nil {
				return err
			}
			comparison, err := sample.Compare(family)
			if err != nil {
				return err
			}
			return e.present(out, comparison, comparison.CodedWarnings, comparison.Write)
		},
	}
	in.addFlags(cmd)
	how.addFlags(cmd)
	out.addFlags(cmd)
	addRecountFlag(cmd)
	cmd.Flags().StringVar(&family.Against, "against", "", "compare each other policy with this `POLICY`, in place of all pairs")
	return cmd
}
