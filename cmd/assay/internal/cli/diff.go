package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

type diffFlags struct {
	in      input
	how     analysis
	out     presentation
	summary string
	margins marginFlags
}

// marginFlags say which changes between two runs are too small to matter.
type marginFlags struct{ rate, cost float64 }

func (m *marginFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().Float64Var(&m.rate, "solve-rate-margin", 0.05, "the change in solve `RATE` that does not matter; 0.05 is five points")
	cmd.Flags().Float64Var(&m.cost, "cost-margin", 0.2, "the change in cost per success that does not matter, as a `SHARE`")
}

func (m marginFlags) value() metrics.Margins {
	return metrics.Margins{SolveRate: schema.Some(m.rate), Cost: schema.Some(m.cost)}
}

func (e Env) diffCommand() *cobra.Command {
	var d diffFlags
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Say whether each policy got worse or better since an earlier run",
		Long: `Diff pairs each policy in OLD with its namesake in NEW, task by task, even if its
prompt or model has changed. It gives the change in solve rate and in cost per
success, the tasks that flipped, and what differs in the set-up. OLD and NEW are
run folders or result files.

Exit status: 0 unchanged or improved, 1 regressed, 3 cannot tell. Unchanged needs
both intervals inside the margins, which takes 96 tasks or more at five points.`,
		Example: `  assay diff runs/last-week runs/today
  assay diff old.csv new.csv --solve-rate-margin 0.15 --cost-margin 0.5 --json
  assay diff runs/main runs/branch --summary "$GITHUB_STEP_SUMMARY"`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, paths []string) error { return d.run(e, cmd, paths) },
	}
	d.in.addFlags(cmd)
	d.how.addFlags(cmd)
	d.out.addFlags(cmd)
	addRecountFlag(cmd)
	addSummaryFlag(cmd, &d.summary)
	cmd.Flag("floor").Hidden = true // a diff recommends nothing
	d.margins.addFlags(cmd)
	return cmd
}

func (d *diffFlags) run(e Env, cmd *cobra.Command, paths []string) error {
	if err := d.out.validate(); err != nil {
		return err
	}
	var sides [2]*metrics.Sample
	for i, path := range paths {
		var err error
		if sides[i], err = e.sample(cmd, &d.in, &d.how, []string{path}); err != nil {
			return fmt.Errorf("the %s results: %w", [...]string{"old", "new"}[i], err)
		}
	}
	drift, err := sides[0].Diff(sides[1], d.margins.value())
	if err != nil {
		return err
	}
	if err := appendSummary(d.summary, drift.Markdown()); err != nil {
		return err
	}
	switch err := e.present(d.out, drift, drift.CodedWarnings, drift.Write); {
	case err != nil:
		return err
	case drift.Verdict == metrics.Regressed:
		return exitNo
	case drift.Verdict == metrics.CannotTell:
		return exitUndecided
	}
	return nil
}
