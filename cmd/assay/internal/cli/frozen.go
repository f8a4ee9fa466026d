package cli

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

const policyFlag = "policy"

func addPolicyFlag(cmd *cobra.Command) {
	cmd.Flags().String(policyFlag, "", "count the rows as the frozen calibration in `FILE` does\n(default the policy.json of a calibration's folder, unless --phase is given)")
}

// sampleUnderPolicy reads the rows at paths, under a frozen policy if the
// command has one.
func (e Env) sampleUnderPolicy(cmd *cobra.Command, in *input, how *analysis, paths []string) (*metrics.Sample, error) {
	rows, err := e.rowsUnderPolicy(cmd, in, how, paths)
	if err != nil {
		return nil, err
	}
	return how.collect(rows)
}

func (e Env) rowsUnderPolicy(cmd *cobra.Command, in *input, how *analysis, paths []string) (iter.Seq2[schema.Row, error], error) {
	path, err := cmd.Flags().GetString(policyFlag)
	if err != nil {
		return nil, err
	}
	if own := filepath.Join(paths[0], calibration.PolicyFile); path == "" && len(paths) == 1 && len(how.opts.Phases) == 0 {
		if _, err := os.Stat(own); err == nil {
			path = own
			if err := e.followPlan(cmd, how, paths[0]); err != nil {
				return nil, err
			}
		}
	}
	if path == "" {
		return in.stream(e, paths), nil
	}
	policy, err := calibrate.LoadPolicy(path)
	if err != nil {
		return nil, err
	}
	rows, err := in.read(e, paths)
	if err != nil {
		return nil, err
	}
	rows, notes, err := policy.Apply(rows)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		e.warn(path + ": " + note)
	}
	if !cmd.Flags().Changed("floor") {
		how.floor = policy.Reliability
	}
	return stream.Of(rows), nil
}

// followPlan makes a calibration's pre-registered settings the defaults for its
// own folder, so that every command gives the figures that it published.
func (e Env) followPlan(cmd *cobra.Command, how *analysis, dir string) error {
	result, err := calibration.ReadResult(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if result.Status != calibrate.Complete {
		e.warn("the calibration in " + dir + " is " + string(result.Status) + ": " + result.Reason)
	}
	plan, given := result.Plan.Scoring, cmd.Flags().Changed
	if !given("seed") {
		how.opts.Seed = plan.Seed
	}
	if !given("resamples") {
		how.opts.Resamples = plan.Resamples
	}
	if !given("extend-to") {
		// The plan's rule applies once, and the calibration is what applies it.
		how.opts.Extension.Replicates = plan.Replicates
	}
	return nil
}
