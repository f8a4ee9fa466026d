package experiment

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// takeUp waits for the attempts that ran on after their process ended, and
// records each as that process would have.
func (r *Run) takeUp(ctx context.Context, resumer Resumer, lost []schema.Row) error {
	r.log.Warn("the last process ended during some attempts, which are being picked up before any other starts", "code", "attempts_resumed", "attempts", len(lost))
	accounts := r.wall.Reopen()
	var all errgroup.Group
	for i, head := range lost {
		all.Go(func() error { return r.resume(ctx, resumer, head, accounts[i]) })
	}
	if err := all.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

var errOutdated = errors.New("the experiment changed during the attempt")

func (r *Run) resume(ctx context.Context, resumer Resumer, head schema.Row, account spend.Reopened) error {
	attempt := Unfinished{
		ID: head.ID, Run: r.label, Cache: filepath.Join(r.dir, preflightDir),
		Spent: account.Spent, Unsettled: account.Unsettled, Settle: account.Settle,
	}
	head.Calls = nil
	if r.altered || r.plan.tasks[head.Task.Name] == nil || r.plan.policies[head.Label()] == nil || r.plan.checkRow(head) != nil {
		// Its result is of no use to this plan, so it is stopped and only paid for.
		stopped, cancel := context.WithCancelCause(ctx)
		cancel(errOutdated)
		_, _ = resumer.Resume(stopped, attempt, account)
		calls, _ := account.Close()
		row := r.plan.Sheet.PriceRow(rebuilt(head, calls))
		row.Detail, row.Finished = errOutdated.Error(), time.Now().UTC()
		return r.store(&row, Result{})
	}
	cell := Cell{
		Task: head.Task.Name, Policy: head.Label(), Phase: head.Phase, Cohort: head.Cohort, Replicate: head.Replicate,
		Limits: head.Limits, Pressure: head.Task.Pressure, Calibration: head.Calibration, Labels: head.Labels,
	}
	result, err := resumer.Resume(ctx, attempt, r.watched(account, head, func(schema.Call) {}))
	_, err = r.conclude(ctx, account.Account, head, cell, result, err)
	return err
}
