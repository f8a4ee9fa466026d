package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/gate/evidence"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

type canaryFlags struct {
	in        input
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
			result, err := c.compare(e, cmd, args)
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
	f.StringVar(&c.folder.TaskSets, "task-sets", "", "the lanes must be a frozen set of `FILE` (default for DIR: canary.json near it)")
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
	c.in.addReadingFlags(cmd)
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

// refuseIdle refuses flags that the evidence given would leave unread, since each
// of them promises a check or a choice.
func refuseIdle(cmd *cobra.Command, given string, flags ...string) error {
	for _, name := range flags {
		if cmd.Flag(name).Changed {
			return fmt.Errorf("--%s does not apply to %s", name, given)
		}
	}
	return nil
}

func (c *canaryFlags) compare(e Env, cmd *cobra.Command, args []string) (r gate.CanaryResult, err error) {
	rowFlags := []string{"off", "on", "replicate", "column", "outcome", "scorer", "accept-identical"}
	if len(args) == 1 && c.off == "" && !c.merged {
		if err := refuseIdle(cmd, "an evidence folder; for rows, give two paths, or --off and --on", rowFlags...); err != nil {
			return r, err
		}
		c.folder.Dir = args[0]
		return evidence.Canary(c.folder, c.opts)
	}
	if err := refuseIdle(cmd, "lanes that hold their own outcomes", "off-report", "on-report"); err != nil {
		return r, err
	}
	var tasks []string
	if !c.merged {
		r, tasks, err = c.compareRows(e, args[0], args[len(args)-1])
	} else if err = refuseIdle(cmd, "merged telemetry", rowFlags...); err == nil {
		r, tasks, err = c.compareMerged(args)
	}
	if err != nil || c.folder.TaskSets == "" {
		return r, err
	}
	caveats, err := evidence.CheckFrozen(c.folder.TaskSets, tasks)
	r.Caveats = append(r.Caveats, caveats...)
	return r, err
}

func (c *canaryFlags) compareMerged(paths []string) (r gate.CanaryResult, tasks []string, err error) {
	if len(paths) != 2 {
		return r, nil, errors.New("--merged takes two files, off then on")
	}
	off, errOff := evidence.ReadMerged(paths[0])
	on, errOn := evidence.ReadMerged(paths[1])
	if err := errors.Join(errOff, errOn); err != nil {
		return r, nil, err
	}
	for _, run := range off {
		tasks = append(tasks, run.Task)
	}
	r, err = gate.Canary(off, on, c.opts)
	return r, tasks, err
}

func (c *canaryFlags) compareRows(e Env, offPath, onPath string) (r gate.CanaryResult, tasks []string, err error) {
	offRows, err := c.in.read(e, []string{offPath})
	onRows := offRows
	if err == nil && onPath != offPath {
		onRows, err = c.in.read(e, []string{onPath})
	}
	if err != nil {
		return r, nil, err
	}
	off, errOff := c.lane(offRows, offPath, c.off)
	on, errOn := c.lane(onRows, onPath, c.on)
	if err := cmp.Or(errOff, errOn); err != nil {
		return r, nil, err
	}
	for i := range off {
		tasks = append(tasks, off[i].Task.Name)
	}
	r, err = gate.CanaryFromRows(off, on, c.opts)
	return r, tasks, err
}

// lane picks one policy's one replicate, or says which flag would.
func (c *canaryFlags) lane(rows []schema.Row, path, policy string) ([]schema.Row, error) {
	var lane []schema.Row
	policies, replicates := map[string]bool{}, map[int]bool{}
	for _, r := range rows {
		policies[r.Label()] = true
		if cmp.Or(policy, r.Label()) == r.Label() && (c.replicate < 0 || r.Replicate == c.replicate) {
			lane, replicates[r.Replicate] = append(lane, r), true
		}
	}
	names := words.List(slices.Sorted(maps.Keys(policies)))
	switch {
	case len(lane) == 0:
		return nil, fmt.Errorf("%s: no row is of that policy and replicate; it holds %s", path, names)
	case policy == "" && len(policies) > 1:
		return nil, fmt.Errorf("%s holds %s: name each lane's policy with --off and --on", path, names)
	case len(replicates) > 1:
		return nil, fmt.Errorf("%s holds %d replicates, and a canary takes one: choose it with --replicate", path, len(replicates))
	}
	return lane, nil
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
