package temporal

import (
	"context"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/assay-eval/assay/internal/pause"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

// slowestBeat bounds how long an attempt goes on after it was cancelled.
const slowestBeat = 10 * time.Second

// turn is how long a slot goes on taking attempts from one coordinator. It then goes
// back to the queue, where other runs may be waiting. An attempt that lasts longer
// is therefore alone in its workflow.
const turn = time.Minute

// taken is the detail of every heartbeat. No work starts until the server has
// recorded it, so an order that times out without it is safe to deliver again.
const taken = "taken"

// A work carries out an order, and says what came of it and what it spent.
type work func(context.Context, order) (report, tally)

// serving makes an activity of some work.
func (w *runner) serving(do work) func(context.Context, order) (receipt, error) {
	return func(ctx context.Context, o order) (receipt, error) {
		if err := versioned.CheckVersion("order", o.Version, version, nil); err != nil {
			return receipt{}, temporal.NewNonRetryableApplicationError(w.name+": "+err.Error(), "version", nil)
		}
		if err := w.serve(ctx, activity.GetInfo(ctx).TaskToken, o, do); err != nil {
			w.log.Warn("the server would not let this worker take or finish an order", "task", o.Task, "error", err)
		}
		return receipt{}, activity.ErrResultPending
	}
}

// serve takes an order, keeps it alive, and hands in its receipt. Even work that
// failed or was cancelled has one, since the coordinator must learn what it spent.
// Until its turn is over, the slot takes further attempts under the same heartbeat.
func (w *runner) serve(ctx context.Context, token []byte, o order, do work) error {
	working, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	defer context.AfterFunc(w.stopped, func() {
		cancel(context.Cause(w.stopped))
		_ = pause.For(holding, reportGrace) // either way, it is over
		release()
	})()

	err := w.persist(working, func() error { return w.beat(working, token, cancel) })
	if err != nil {
		return err
	}
	go func() {
		for pause.For(holding, min(o.LostAfter/4, slowestBeat)) == nil {
			go func() { // so that one slow heartbeat holds up no other
				if is[*serviceerror.NotFound](w.beat(holding, token, cancel)) {
					cancel(errGivenUp)
				}
			}()
		}
	}()

	began := time.Now()
	first, sound := w.perform(working, holding, o, do)
	for last := first; sound && time.Since(began) < w.turn; {
		next := w.offer(working, o, last)
		if next == nil {
			break
		}
		last, sound = w.perform(working, holding, *next, do)
		first.Last = new(last)
	}
	// The SDK would drop a result that the server has not accepted within one call.
	return w.persist(holding, func() error { return w.client.CompleteActivity(holding, token, first, nil) })
}

// perform does the work and stores its report. It also says whether all went well:
// a slot that has met a fault would otherwise be first in line for the rerun.
func (w *runner) perform(working, holding context.Context, o order, do work) (r receipt, sound bool) {
	rep, spent := do(working, o)
	rep.Version, rep.Worker = version, w.name
	if rep.Failure != nil && working.Err() != nil {
		rep.Failure.Lost = true
	}
	r = receipt{Attempt: o.Attempt, Spec: o.Spec, Spent: spent}
	id, err := w.store.write(holding, rep)
	if err != nil {
		w.log.Warn("a report could not be stored", "task", o.Task, "error", err)
		r.Unstored = w.name + ": " + err.Error()
		return r, false
	}
	r.Report = id
	return r, rep.Failure == nil && rep.Result.Row.Stop.Kind() != schema.KindFault
}

// offer hands in a receipt, and returns the next order for the slot that began with
// the first, if there is one and the worker may take it.
func (w *runner) offer(ctx context.Context, first order, done receipt) *order {
	if first.Session == "" || w.draining.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.draining, cancel)()
	return w.send(ctx, first, message{Slot: first.workflowID(), Done: &done}).Next
}

// beat sends a heartbeat, and cancels the work if the server asks for that. The
// SDK's own would also cancel it over a short outage, and waste what it cost.
func (w *runner) beat(ctx context.Context, token []byte, cancel context.CancelCauseFunc) error {
	err := w.client.RecordActivityHeartbeat(ctx, token, taken)
	if temporal.IsCanceledError(err) {
		cancel(lost("the attempt was cancelled"))
		return nil
	}
	return err
}
