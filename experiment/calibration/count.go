package calibration

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// Results are rows that are about to be scored, and the options to score them with.
type Results struct {
	Rows    iter.Seq2[schema.Row, error]
	Scoring metrics.Options

	// These are set by [Results.UnderCalibration]. Calibration is nil unless the
	// rows are a calibration's own.
	Calibration *calibrate.Result
	Warnings    schema.Warnings
}

// UnderCalibration returns the results as the frozen calibration in file counts
// them, with its reliability as the default floor.
//
// With no file, it looks at the paths that the rows come from. If they are one
// calibration's folder and Scoring names no phase, that calibration counts them,
// and its plan fills in the options that are zero, so that scoring gives the
// figures that it published. Any other results come back as they are.
func (r Results) UnderCalibration(file string, paths ...string) (_ Results, err error) {
	if file == "" && len(paths) == 1 && len(r.Scoring.Phases) == 0 {
		file, err = r.followPlan(paths[0])
	}
	if file == "" || err != nil {
		return r, err
	}
	frozen, err := calibrate.LoadFrozen(file)
	if err != nil {
		return r, err
	}
	rows, err := importer.Collect(r.Rows)
	if err != nil {
		return r, err
	}
	rows, warnings, err := frozen.Recount(rows)
	for _, w := range warnings {
		r.Warnings = append(r.Warnings, schema.Warningf(w.Code, "%s: %s", file, w))
	}
	r.Rows, r.Scoring.Floor = stream.Of(rows), schema.Some(r.Scoring.Floor.Or(frozen.Reliability))
	return r, err
}

// followPlan returns the file of what the calibration in dir froze, if there is one.
func (r *Results) followPlan(dir string) (file string, err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", nil //nolint:nilerr // reading the rows reports it
	}
	if r.Calibration, err = ReadResult(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	file = filepath.Join(dir, PolicyFile)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if c, o := r.Calibration, &r.Scoring; c != nil {
		if c.Status != calibrate.Complete {
			r.Warnings = append(r.Warnings, schema.Warningf("calibration_unfinished", "the calibration in %s is %s: %s", dir, c.Status, c.Reason))
		}
		plan := c.Plan.Scoring
		o.Seed, o.Resamples = cmp.Or(o.Seed, plan.Seed), cmp.Or(o.Resamples, plan.Resamples)
		// The plan's extension rule applies once, and the calibration has applied it.
		o.Extension.Replicates = cmp.Or(o.Extension.Replicates, plan.Replicates)
	}
	return file, nil
}
