package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/gate/evidence"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

type canaryFlags struct {
	folder    evidence.Folder
	opts      gate.CanaryOptions
	output    verdictOutput
	margin    float64
	off, on   string
	replicate int
	merged    bool
	freeze    int
}

func (e Env) canaryCommand() *cobra.Command {
	var c canaryFlags
	cmd := &cobra.Command{
		Use:   "canary DIR | OFF ON",
		Short: "Decide whether a change to an agent saves tokens without losing quality",
		Long: `Canary compares the same agent on the same tasks with a change off and on.

It takes an evidence folder in MARGINAL's layout; two run folders or result
files, off then on; or one of those with --off and --on naming two policies.

Exit status: 0 supported or pass_through, 1 quality_regression or
false_stop_risk, 3 pass_through because token counts are missing.`,
		Example: `  assay canary evidence/canary-001 --summary "$GITHUB_STEP_SUMMARY"
  assay canary runs/before runs/after --replicate 0
  assay canary --freeze 3 task-names.txt > canary.json`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("freeze") {
				return e.freezeCanary(args, c.freeze)
			}
			c.opts.MarginPoints = schema.Some(c.margin)
			result, err := c.compare(e, args)
			if err != nil {
				return err
			}
			if err := c.output.print(e, result, evidence.CanaryPage(result)); err != nil {
				return err
			}
			return canaryStatus(result)
		},
	}
	f := cmd.Flags()
	f.StringVar(&c.folder.TaskSets, "task-sets", "", "`FILE` of frozen task sets, if it is not canary.json near DIR")
	f.StringVar(&c.folder.OffReport, "off-report", "", "the verifier's results `FILE` for the off lane, if not in DIR")
	f.StringVar(&c.folder.OnReport, "on-report", "", "the verifier's results `FILE` for the on lane, if not in DIR")
	f.StringVar(&c.off, "off", "", "the `POLICY` whose rows are the off lane")
	f.StringVar(&c.on, "on", "", "the `POLICY` whose rows are the on lane")
	f.IntVar(&c.replicate, "replicate", -1, "compare only replicate `N`, counted from 0")
	f.Lookup("replicate").DefValue = "0" // hides a default that means none
	f.BoolVar(&c.merged, "merged", false, "OFF and ON are telemetry already merged with the verifier's results")
	f.Float64Var(&c.margin, "margin", 1, "`POINTS` by which the resolve rate may fall")
	f.Float64Var(&c.opts.MinSavingPercent, "min-saving", 0, "net token saving to exceed, in `PERCENT`")
	f.Float64Var(&c.opts.MaxFalseStopRate, "max-false-stops", 0, "`FRACTION` of reviewed stops that may be false")
	f.Uint64Var(&c.opts.Seed, "seed", 0, "seed of the intervals")
	f.IntVar(&c.freeze, "freeze", 0, "print frozen sets, with a smoke set of `N`, for a file of task names")
	c.output.addFlags(cmd)
	cmd.MarkFlagsRequiredTogether("off", "on")
	return cmd
}

func (e Env) freezeCanary(args []string, smoke int) error {
	if len(args) != 1 {
		return errors.New("--freeze takes one file of task names")
	}
	sets, err := evidence.Freeze(args[0], smoke)
	if err != nil {
		return err
	}
	return e.printJSON(sets)
}

func (c canaryFlags) compare(e Env, args []string) (gate.CanaryResult, error) {
	offPath, onPath := args[0], args[len(args)-1]
	switch {
	case c.merged && len(args) != 2:
		return gate.CanaryResult{}, errors.New("--merged takes two files, off then on")
	case c.merged:
		off, errOff := evidence.ReadLane(offPath)
		on, errOn := evidence.ReadLane(onPath)
		if err := errors.Join(errOff, errOn); err != nil {
			return gate.CanaryResult{}, err
		}
		return gate.Canary(off, on, c.opts)
	case len(args) == 1 && c.off == "":
		c.folder.Dir = args[0]
		return evidence.Canary(c.folder, c.opts)
	}
	off, errOff := c.rows(e, offPath, c.off)
	on, errOn := c.rows(e, onPath, c.on)
	if err := errors.Join(errOff, errOn); err != nil {
		return gate.CanaryResult{}, err
	}
	return gate.CanaryFromRows(off, on, c.opts)
}

func (c canaryFlags) rows(e Env, path, policy string) ([]schema.Row, error) {
	rows, err := importer.Read(importer.Options{Warn: func(message string) { e.warn(message) }}, path)
	rows = slices.DeleteFunc(rows, func(r schema.Row) bool {
		return policy != "" && r.Label() != policy || c.replicate >= 0 && r.Replicate != c.replicate
	})
	if err == nil && len(rows) == 0 {
		err = fmt.Errorf("%s: no row is of that policy and replicate", path)
	}
	return rows, err
}

func canaryStatus(r gate.CanaryResult) error {
	switch {
	case r.Verdict == gate.QualityRegression || r.Verdict == gate.FalseStopRisk:
		return exitNo
	case !r.Net.Tokens.OK():
		return exitUndecided
	}
	return nil
}
