package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/keep"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier/audit"
)

// slowestBeat bounds how long an attempt goes on after it was cancelled.
const slowestBeat = 10 * time.Second

// serving makes an activity of some work, which it keeps alive and whose report
// it stores. Even work that failed or was cancelled ends in a receipt, since the
// coordinator must learn what it spent.
func (w *runner) serving(work func(context.Context, order) (report, tally)) func(context.Context, order) (receipt, error) {
	return func(ctx context.Context, o order) (receipt, error) {
		if err := keep.CheckVersion("order", o.Version, version, nil); err != nil {
			return receipt{}, temporal.NewNonRetryableApplicationError(w.name+": "+err.Error(), "version", nil)
		}
		working, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(w.stopped, func() { cancel(context.Cause(w.stopped)) })()
		beating, rest := context.WithCancel(ctx)
		defer rest()
		go w.beat(beating, min(o.LostAfter/4, slowestBeat), cancel)

		rep, spent := work(working, o)
		rep.Version, rep.Worker = version, w.name
		if rep.Failure != nil && working.Err() != nil {
			rep.Failure.Lost = true
		}
		id, err := w.store.write(ctx, rep)
		if err != nil {
			w.log.Warn("a report could not be stored", "task", o.Task, "error", err)
			return receipt{Spec: o.Spec, Spent: spent, Unstored: w.name + ": " + err.Error()}, nil
		}
		return receipt{Spec: o.Spec, Spent: spent, Report: id}, nil
	}
}

// beat sends heartbeats, and cancels the work once the server no longer wants it.
// The SDK's own would also cancel it over a short outage, and waste what it cost.
func (w *runner) beat(ctx context.Context, every time.Duration, cancel context.CancelCauseFunc) {
	token := activity.GetInfo(ctx).TaskToken
	for sleep(ctx, every) == nil {
		call, done := context.WithTimeout(ctx, slowestBeat)
		err := w.client.RecordActivityHeartbeat(call, token)
		done()
		switch {
		case temporal.IsCanceledError(err):
			cancel(lost("the attempt was cancelled"))
		case is[*serviceerror.NotFound](err):
			cancel(errGivenUp)
			return
		}
	}
}

func (w *runner) attempt(ctx context.Context, o order) (report, tally) {
	var job experiment.Job
	if err := w.store.read(ctx, o.Spec, &job); err != nil {
		return report{Failure: failureOf(err)}, tally{}
	}
	job.ID, job.Replicate, job.Run = o.Attempt, o.Replicate, w.workspace.label
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, orderKey{}, o))
	defer cancel(nil)
	meter := newAllowance(job.Worst, func(ctx context.Context, r request) (schema.USD, error) {
		r.Attempt = o.Attempt
		g, err := w.ask(ctx, o.Coordinator, r)
		if err != nil {
			g.Refusal = &failure{Text: "the coordinator granted no allowance: " + err.Error(), Lost: true}
		}
		if g.Refusal != nil && !g.Refusal.Wall {
			cancel(g.Refusal) // or the model's provider would get the blame
		}
		return g.USD, g.Refusal.err()
	})
	w.log.Info("an attempt began", "task", o.Task, "model", job.Model.Model.Label(), "row", o.Attempt)
	result, err := w.attempter.Attempt(ctx, job, meter)
	spent := meter.total()
	w.log.Info("an attempt ended", "row", o.Attempt, "stop", result.Row.Stop, "usd", spent.USD)
	if err != nil && ctx.Err() == nil {
		w.log.Warn("an attempt met a fault", "task", o.Task, "row", o.Attempt, "cause", err)
	}
	return report{Result: result, Failure: failureOf(err)}, spent
}

// ask waits for the coordinator's answer, even through its restart.
func (w *runner) ask(ctx context.Context, coordinator string, r request) (g grant, err error) {
	id := fmt.Sprintf("%s/%s/grant/%d", coordinator, r.Attempt, r.Number)
	err = w.persist(ctx, func() error {
		run, err := w.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: id, TaskQueue: coordinator, WorkflowExecutionTimeout: patience,
			WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		}, grantName, r)
		if err != nil {
			return err
		}
		return run.Get(ctx, &g)
	})
	return g, err
}

func (w *runner) check(ctx context.Context, o order) (report, tally) {
	p := experiment.Preparation{Run: w.workspace.label, Cache: w.workspace.evidence, Shared: true}
	if err := w.store.read(ctx, o.Spec, &p.Needs); err != nil {
		return report{Failure: failureOf(err)}, tally{}
	}
	if !o.Package.IsZero() {
		t, err := w.workspace.task(ctx, o)
		if err != nil {
			return report{Failure: failureOf(err)}, tally{}
		}
		p.Tasks = append(p.Tasks, t)
	}
	p.Needs.Workers = 1 // it has one of the worker's slots
	warnings := &warningLog{}
	preparer, _ := w.attempter.(experiment.Preparer)
	if _, usual := preparer.(*experiment.Local); usual {
		preparer = w.workspace.local(slog.New(warnings))
	} else if preparer == nil {
		return report{}, tally{}
	}
	broken, err := preparer.Prepare(ctx, p)
	if errors.Is(err, audit.ErrHarness) {
		// Only the coordinator can tell whether every task fails.
		_, cause, _ := strings.Cut(err.Error(), "\n")
		broken, err = map[string]string{o.Task: cmp.Or(strings.TrimSpace(cause), err.Error())}, nil
	}
	return report{Broken: broken, Warnings: warnings.lines, Failure: failureOf(cmp.Or(context.Cause(ctx), err))}, tally{}
}

// warningLog keeps a check's warnings for the person at the coordinator.
type warningLog struct {
	mu    sync.Mutex
	lines []string
}

func (*warningLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (l *warningLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l *warningLog) WithGroup(string) slog.Handler                  { return l }

func (l *warningLog) Handle(_ context.Context, r slog.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, r.Message)
	return nil
}
