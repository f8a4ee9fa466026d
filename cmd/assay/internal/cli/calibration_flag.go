package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// addCalibrationFlag adds --calibration, and its former name.
func addCalibrationFlag(cmd *cobra.Command, file *string, usage string) {
	cmd.Flags().StringVar(file, "calibration", "", usage)
	cmd.Flags().StringVar(file, "policy", "", usage)
	cmd.Flag("policy").Hidden = true
	cmd.MarkFlagsMutuallyExclusive("calibration", "policy")
}

// addRecountFlag is for a command that reads its rows with [Env.results].
func addRecountFlag(cmd *cobra.Command) {
	addCalibrationFlag(cmd, new(string),
		"count the rows as the frozen calibration in `FILE` does\n(default the policy.json of a calibration's folder, unless --phase is given)")
}

// results reads the rows at paths, under a frozen calibration if one applies.
func (e Env) results(cmd *cobra.Command, in *input, how *analysis, paths []string) (schema.Protocol, calibration.Results, error) {
	protocol, opts, err := how.settings()
	if err != nil {
		return protocol, calibration.Results{}, err
	}
	if opts.Progress, err = experiment.ReadProgress(paths...); err != nil {
		return protocol, calibration.Results{}, err
	}
	if opts.Skipped, err = experiment.ReadSkipped(paths...); err != nil {
		return protocol, calibration.Results{}, err
	}
	// A flag's default gives way to the calibration's.
	given := cmd.Flags().Changed
	if !given("floor") {
		opts.Floor = schema.Opt[float64]{}
	}
	if !given("resamples") {
		opts.Resamples = 0
	}
	if !given("extend-to") {
		opts.Extension.Replicates = 0
	}
	if opts.Race, err = e.raceOf(paths); err != nil {
		return protocol, calibration.Results{}, err
	}
	if opts.Race != nil {
		opts.Floor = cmp.Or(opts.Floor, opts.Race.Rules.Floor) // or a calibration would set its own
		if !given("level") {
			opts.Level = 0
		}
	}
	in.omitLabels = len(opts.Slices) == 0 && opts.Basket == nil // only those go by a label
	r, err := calibration.Results{Rows: in.stream(e, paths), Scoring: opts}.UnderCalibration(cmd.Flag("calibration").Value.String(), paths...)
	if given("seed") {
		r.Scoring.Seed = opts.Seed // even 0
	}
	e.warnOf(r.Warnings...)
	return protocol, r, err
}

// sample collects what [Env.results] reads.
func (e Env) sample(cmd *cobra.Command, in *input, how *analysis, paths []string) (*metrics.Sample, error) {
	protocol, r, err := e.results(cmd, in, how, paths)
	if err != nil {
		return nil, err
	}
	return metrics.Collect(r.Rows, protocol, r.Scoring)
}
