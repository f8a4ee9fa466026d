package calibration

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment"
)

// Options says what a calibration is carried out with.
type Options struct {
	experiment.Options

	// Phase, if set, is called before each batch of attempts.
	Phase func(phase string, attempts int)
}

// Outcome is how far one call of [Run] got.
type Outcome struct {
	Result *calibrate.Result

	// Stopped is why an incomplete calibration went no further. It matches
	// what [experiment.Summary.Stopped] does.
	Stopped error
}

// Run collects whatever the plan still lacks into dir, one phase after another,
// until the calibration is complete, says to stop, or is cut short by the spend
// wall, a fault or ctx. Calling it again resumes. Plan is what [Config.Prepare]
// returns, or any experiment with the panel's models.
//
// Once the folder has a row, a changed plan, task or price sheet is refused with an
// error that matches [experiment.ErrChanged].
func Run(ctx context.Context, c Config, plan *experiment.Plan, dir string, opts Options) (_ Outcome, err error) {
	in, err := c.check(plan)
	if err != nil {
		return Outcome{}, err
	}
	reg, err := newRegistration(c.Plan, in)
	if err != nil {
		return Outcome{}, err
	}
	if err := checkFolder(dir); err != nil {
		return Outcome{}, err
	}
	// Refuse before Open, which checks every task and rewrites the folder's sheet.
	if _, err := reg.registered(dir); err != nil {
		return Outcome{}, err
	}
	run, err := experiment.Open(ctx, plan, dir, opts.Options)
	if err != nil {
		return Outcome{}, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if err := register(ctx, run, reg, dir); err != nil {
		return Outcome{}, err
	}
	if err := keepSheets(dir, in.Reprice); err != nil {
		return Outcome{}, err
	}
	return drive(ctx, run, dir, opts)
}

// register checks the plan again, now that the folder is locked and the attempts
// that a crash cut short have their rows, and records it if it is new.
func register(ctx context.Context, run *experiment.Run, reg registration, dir string) error {
	if was, err := reg.registered(dir); was != nil || err != nil {
		return err
	}
	preflight, err := run.Cells(ctx, nil)
	if err != nil {
		return err
	}
	reg.setUnsound(preflight.Broken)
	return writeJSON(filepath.Join(dir, PlanFile), reg)
}

// drive keeps no state of its own: the rows alone say what comes next, so a
// resumed calibration decides exactly as an uninterrupted one does.
func drive(ctx context.Context, run *experiment.Run, dir string, opts Options) (Outcome, error) {
	var outcome Outcome
	for {
		result, err := Recompute(dir)
		if err != nil {
			return Outcome{}, err
		}
		if err := save(dir, result); err != nil {
			return Outcome{}, err
		}
		if len(result.Pending) == 0 {
			return Outcome{Result: result}, nil
		}
		if outcome.Result = result; outcome.Stopped != nil {
			return outcome, nil //nolint:nilerr // being cut short is an outcome, with a result to show
		}
		if opts.Phase != nil {
			opts.Phase(result.Pending[len(result.Pending)-1].Phase, len(result.Pending))
		}
		summary, err := run.Cells(ctx, cells(result))
		if err != nil {
			return Outcome{}, err
		}
		outcome.Stopped = whyUnfinished(summary, result.Pending)
	}
}

func cells(result *calibrate.Result) []experiment.Cell {
	pressure := map[string]string{}
	for _, t := range result.Tasks {
		pressure[t.Task.Name] = t.Task.Pressure
	}
	var cells []experiment.Cell
	for _, a := range result.Pending {
		cells = append(cells, experiment.Cell{
			Task: a.Task, Policy: a.Policy, Phase: a.Phase, Cohort: a.Cohort, Replicate: a.Replicate,
			Limits: a.Limits, Pressure: pressure[a.Task], Calibration: &a.Calibration,
		})
	}
	return cells
}

func whyUnfinished(s experiment.Summary, asked []calibrate.Attempt) error {
	if s.Stopped != nil {
		return s.Stopped
	}
	for _, a := range asked {
		if cause, broken := s.Broken[a.Task]; broken {
			return fmt.Errorf("task %q passed its pre-flight check when the calibration began, and now fails it: %s", a.Task, cause)
		}
	}
	switch {
	case !s.Finished():
		return fmt.Errorf("%d attempts ended in faults, reruns and all", s.Planned-s.Done)
	case s.Attempts == 0:
		return errors.New("the folder has rows for the missing attempts, but they do not count under this plan")
	}
	return nil
}
