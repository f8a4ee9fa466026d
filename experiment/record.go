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
	"slices"
	"time"

	"github.com/assay-eval/assay/experiment/internal/stored"
	"github.com/assay-eval/assay/internal/version"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// attempt makes one attempt at the cell, and records it. An error means that the
// folder cannot be written, and the wall is then shut. It calls answered after
// each reply.
func (r *Run) attempt(ctx context.Context, cell Cell, answered func()) (schema.Row, error) {
	rerun, _ := r.book.past(cell)
	head := r.stamp(schema.Row{Stop: schema.StopInterrupted, Started: time.Now().UTC()}, cell, rerun)
	job := r.plan.job(cell)
	job.ID, job.Run = head.ID, r.label

	account := r.wall.Account(head.ID, &head)
	result, err := r.attempter.Attempt(ctx, job, tappedMeter{account, func(call *schema.Call, _ schema.USD) {
		if call.Fault == "" && (call.Usage.OK() || !call.List.Or(schema.USD{}).IsZero()) { // a lump sum has no usage
			answered()
		}
	}})
	return r.conclude(ctx, account, head, cell, result, err)
}

// conclude closes an attempt's account, and records what its attempter returned.
func (r *Run) conclude(ctx context.Context, account *spend.Account, head schema.Row, cell Cell, result Result, err error) (schema.Row, error) {
	calls, _ := account.Close()
	if result.Row.Stop == "" {
		result.Row = rebuilt(schema.Row{Started: head.Started, Finished: time.Now().UTC()}, calls)
		result.Row.Stop, result.Row.Detail = stopOf(ctx, err), fmt.Sprint(cmp.Or(err, errNoStop))
	}
	// Only the wall has seen all of a judge's calls, and reservations left open.
	seen, cost := metered(schema.Row{}, calls).Cost, &result.Row.Cost
	cost.Judge, cost.Unsettled = larger(cost.Judge, seen.Judge), larger(cost.Unsettled, seen.Unsettled)
	row := r.plan.Sheet.PriceRow(r.stamp(result.Row, cell, head.Rerun))
	if cancelled := ctx.Err() != nil; cancelled && row.Stop == schema.StopInterrupted && len(calls) == 0 {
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

func larger(a, b schema.USD) schema.USD { return schema.Nanos(max(a.Nanos(), b.Nanos())) }

// tappedMeter shows each call to a function, which may change it, before settling.
type tappedMeter struct {
	spend.Meter
	tap func(call *schema.Call, charge schema.USD)
}

func (m tappedMeter) Reserve(ctx context.Context, worst schema.USD) (spend.Settle, error) {
	settle, err := m.Meter.Reserve(ctx, worst)
	if err != nil {
		return nil, err
	}
	return func(call schema.Call, charge schema.USD) error {
		m.tap(&call, charge)
		return settle(call, charge)
	}, nil
}

var errNoStop = errors.New("the attempter gave no reason for stopping")

func stopOf(ctx context.Context, err error) schema.Stop {
	switch {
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
	row.Task = r.plan.tasks[cell.Task].Record()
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
	p.Billing, p.Serving = policy.billing, policy.serving
	waive(&row)
	p.Channel, p.LatencySource = policy.channel(row), cmp.Or(p.LatencySource, "client_wall_clock")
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
	if err := r.ledger.Append(*row); err != nil {
		return err
	}
	r.book.add(*row)
	return errors.Join(failures...)
}

func (r *Run) report(ctx context.Context, row schema.Row) {
	attrs := []any{"task", row.Task.Name, "policy", row.Policy, "replicate", row.Replicate, "stop", row.Stop}
	expected := []schema.Stop{schema.StopSpendWall, schema.StopInterrupted}
	if r.book.final(row) || slices.Contains(expected, row.Stop) {
		r.log.InfoContext(ctx, "an attempt ended", append(attrs, "row", row.ID, "usd", row.Cost.List)...)
	} else {
		r.log.WarnContext(ctx, "an attempt is excluded", append(attrs, "cause", row.Detail)...)
	}
	if r.book.otherImage(&row) {
		r.warnOnce("task %q ran in another image than in its first attempts, so its rows may not be comparable", row.Task.Name)
	}
	if row.Cost.Unpriced != "" {
		r.warnOnce(`attempts of %q have no price (%s): complete the sheet, and give it to "assay score --prices"`, row.Policy, row.Cost.Unpriced)
	}
	if row.Provenance.Billing == schema.BillingFree && row.Provenance.Channel == schema.BillingPaid {
		r.warnOnce("%q is listed as free, yet its calls were billed", row.Policy)
	}
}
