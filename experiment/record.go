package experiment

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment/internal/stored"
	"github.com/assay-eval/assay/internal/version"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// attempt makes one attempt at the cell, and records it. An error means that the
// folder cannot be written, and the wall is then shut. It calls settled once the
// wall has counted each call.
func (r *Run) attempt(ctx context.Context, cell Cell, settled func(schema.Call)) (schema.Row, error) {
	rerun, _ := r.book.past(cell)
	head := r.stamp(schema.Row{Stop: schema.StopInterrupted, Started: time.Now().UTC()}, cell, rerun)
	job := r.plan.job(cell)
	job.ID, job.Run, job.First = head.ID, r.label, r.replies[cell.Policy].awaited()
	if job.Model = r.pinned(job.Model); job.Judge != nil {
		job.Judge = new(r.pinned(*job.Judge))
	}
	account := r.wall.Account(head.ID, &head)
	result, err := r.attempter.Attempt(ctx, job, r.watched(account, head, settled))
	return r.conclude(ctx, account, head, cell, result, err)
}

// watched returns the meter of an attempt, which holds each reply to its pin.
func (r *Run) watched(account spend.Meter, head schema.Row, settled func(schema.Call)) spend.Meter {
	return wrappedMeter{account, func(settle spend.Settle, call schema.Call, charge schema.USD) error {
		if !call.Excess.IsZero() {
			r.warnOnce("output_limit_ignored", "a reply in an attempt of %q was longer than max_output_tokens allows: "+
				"it is billed in full, and later calls reserve its excess too", head.Policy)
		}
		mismatch := r.pinCall(head.Model, call)
		if mismatch != nil {
			call.Fault = string(mismatch.Class)
		}
		defer settled(call)
		if err := settle(call, charge); err != nil || mismatch == nil {
			return err
		}
		return mismatch
	}}
}

// A wrappedMeter has a function stand in for each settlement.
type wrappedMeter struct {
	spend.Meter
	around func(settle spend.Settle, call schema.Call, charge schema.USD) error
}

func (m wrappedMeter) Reserve(ctx context.Context, worst schema.USD) (spend.Settle, error) {
	settle, err := m.Meter.Reserve(ctx, worst)
	if err != nil {
		return nil, err
	}
	return func(call schema.Call, charge schema.USD) error { return m.around(settle, call, charge) }, nil
}

// conclude closes an attempt's account, and records what its attempter returned.
func (r *Run) conclude(ctx context.Context, account *spend.Account, head schema.Row, cell Cell, result Result, err error) (schema.Row, error) {
	calls, charged := account.Close()
	if result.Row.Stop == "" {
		reported := spend.Charge(r.plan.priced(r.stamp(result.Row, cell, head.Rerun), schema.USD{}).Cost)
		result.Row = rebuilt(schema.Row{Started: head.Started, Finished: time.Now().UTC()}, calls)
		// What the attempter says that it spent is not lost with its row.
		result.Row.Cost.Unsettled = result.Row.Cost.Unsettled.Add(beyond(reported, charged))
		result.Row.Stop, result.Row.Detail = stopOf(ctx, err), fmt.Sprint(cmp.Or(err, errNoStop))
	}
	if r.plan.config.Ungraded {
		result.Row.Check = r.plan.check(cell.Task)
		ungrade(&result)
	}
	if err := cmp.Or(r.plan.checkMadeAsPlanned(result.Row, cell), r.checkWasRun(result.Row, cell)); err != nil {
		result.Row.Stop, result.Row.Passed, result.Row.Detail = schema.StopHarnessFault, false, err.Error()
	}
	r.pinResult(head.Model, &result)
	row := r.plan.accounted(r.stamp(result.Row, cell, head.Rerun), calls, charged)
	if !row.Cost.Unreserved.IsZero() {
		_ = account.Book(row.Cost.Unreserved) // a failed write shuts the wall
	} else if ctx.Err() != nil && row.Stop == schema.StopInterrupted && len(calls) == 0 {
		return row, nil // it never began
	}
	if err := r.store(&row, result); err != nil {
		err = fmt.Errorf("an attempt cannot be recorded, so no more calls are made: %w", err)
		r.wall.Shut(err)
		return row, err
	}
	r.report(ctx, row)
	return row, nil
}

var errNoStop = errors.New("the attempter gave no reason for stopping")

func stopOf(ctx context.Context, err error) schema.Stop {
	switch failure, _ := errors.AsType[*agent.Error](err); {
	case failure != nil && failure.Class == agent.Mismatch:
		return schema.StopModelMismatch
	case errors.Is(err, spend.ErrWall):
		return schema.StopSpendWall
	case ctx.Err() != nil || errors.Is(err, ErrLost):
		return schema.StopInterrupted
	}
	return schema.StopHarnessFault
}

// stamp adds to what was observed all that the run itself knows.
func (r *Run) stamp(row schema.Row, cell Cell, rerun int) schema.Row {
	policy, image := r.plan.policies[cell.Policy], row.Task.Image
	row.ID = hex.EncodeToString(draw(0, r.id, cell.Task, cell.Policy, cell.Phase, cell.Cohort, cell.Replicate, rerun)[:8])
	row.Task = r.plan.record(r.plan.tasks[cell.Task])
	row.Task.Image, row.Task.Pressure = image, cell.Pressure
	row.Policy, row.Model, row.Agent = policy.Name, policy.Model, policy.Agent
	row.ModelID, row.PolicyID = policy.ModelID, policy.PolicyID
	row.Replicate, row.Rerun, row.Phase, row.Cohort = cell.Replicate, rerun, cell.Phase, cell.Cohort
	row.Limits, row.Calibration = cell.Limits, cell.Calibration
	if len(cell.Labels) > 0 {
		labels := maps.Clone(cell.Labels)
		maps.Copy(labels, row.Labels)
		row.Labels = labels
	}
	p := &row.Provenance
	p.Runner, p.RunnerVersion, p.Run = cmp.Or(p.Runner, "assay"), cmp.Or(p.RunnerVersion, version.String()), r.id
	p.Billing, p.Serving, p.Pin = policy.billing, policy.serving, r.datedPin(policy.Model)
	p.LatencySource = cmp.Or(p.LatencySource, "client_wall_clock")
	policy.observeChannel(&row)
	return row
}

// store writes the attempt's files and then its row. A row that was paid for is
// kept even if its files cannot be.
func (r *Run) store(row *schema.Row, result Result) error {
	var failures []error
	save := func(dir, extension string, data []byte) string {
		if data == nil {
			return ""
		}
		name := path.Join(dir, row.ID+extension)
		if err := stored.WriteSynced(filepath.Join(r.dir, name), data); err != nil {
			failures = append(failures, err)
			return ""
		}
		return name
	}
	row.Trajectory = save(trajectoryDir, ".json", result.Trajectory)
	row.Diff = save(diffDir, ".diff", result.Diff)
	if result.Artifacts != nil {
		failures = append(failures, os.MkdirAll(filepath.Join(r.dir, artifactDir), 0o777))
		save(artifactDir, ".tar", result.Artifacts)
	}
	if len(result.Gradings) > 0 {
		data, err := encodeGradings(result.Gradings)
		failures = append(failures, err, os.MkdirAll(filepath.Join(r.dir, gradingDir), 0o777))
		save(gradingDir, ".json", data)
	}
	if err := r.ledger.Append(*row); err != nil {
		return err
	}
	r.book.add(*row)
	return errors.Join(failures...)
}

func (r *Run) report(ctx context.Context, row schema.Row) {
	attrs := []any{"task", row.Task.Name, "policy", row.Policy, "replicate", row.Replicate, "stop", row.Stop}
	if r.book.final(row) || cutShort(row.Stop) {
		r.log.InfoContext(ctx, "an attempt ended", append(attrs, "row", row.ID, "usd", row.Cost.List)...)
	} else {
		// A provider's rejection can be long, and every attempt meets the same one.
		if _, given := r.warned.LoadOrStore([2]string{row.Policy, row.Detail}, true); given && row.Stop == schema.StopProviderFault {
			r.log.InfoContext(ctx, "an attempt is excluded, for a cause that was given before", attrs...)
		} else {
			r.log.With(attrs...).WarnContext(ctx, "an attempt is excluded", "code", "attempt_excluded", "cause", row.Detail)
		}
	}
	if r.book.otherImage(&row) {
		r.warnOnce("image_changed", "task %q ran in another image than in its first attempts, so its rows may not be comparable", row.Task.Name)
	}
	if !row.Cost.Unreserved.IsZero() {
		r.warnOnce("unreserved_spend", "attempts of %q report spend that they did not reserve through the meter: "+
			"it counts toward max_usd, but the attempts under way can take the run over", row.Policy)
	}
	if row.Cost.Unpriced != "" {
		r.warnOnce("unpriced_attempts", "attempts of %q have no price (%s): complete the sheet, and score the run with it", row.Policy, row.Cost.Unpriced)
	}
	if row.Provenance.Billing == schema.BillingFree && row.Provenance.Channel == schema.BillingPaid {
		r.warnOnce("free_model_billed", "%q is listed as free, yet its calls were billed", row.Policy)
	}
}
