package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier/audit"
)

func (w *runner) attempt(ctx context.Context, o order) (report, tally) {
	var job experiment.Job
	if err := w.store.read(ctx, o.Spec, &job); err != nil {
		return report{Failure: failureOf(err)}, tally{}
	}
	if err := cmp.Or(w.keys.check(job.Judge, job.Model), passesNothing(job.Sandbox)); err != nil {
		return report{Failure: failureOf(err)}, tally{}
	}
	job.ID, job.Replicate, job.Run = o.Attempt, o.Replicate, w.workspace.label
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, orderKey{}, o))
	defer cancel(nil)
	meter := newAllowance(job.Worst, func(ctx context.Context, r request) (schema.USD, error) {
		r.Attempt = o.Attempt
		g, err := w.ask(ctx, o, r)
		if err != nil {
			g.Refusal = &failure{Text: "the coordinator granted no allowance: " + err.Error(), Lost: true}
		}
		if g.Refusal != nil && !g.Refusal.Wall {
			cancel(g.Refusal) // or the model's provider would get the blame
		}
		return g.USD, g.Refusal.err()
	})
	meter.first = job.First
	w.log.Info("an attempt began", "task", o.Task, "model", job.Model.Model.Label(), "row", o.Attempt)
	result, err := w.attempter.Attempt(ctx, job, meter)
	spent := meter.total()
	// A local run takes this from the wall, which here sees only lump sums.
	judge := meter.judged()
	if result.Judge = judge.model; result.Row.Cost.Judge.Less(judge.cost) {
		result.Row.Cost.Judge = judge.cost
	}
	w.log.Info("an attempt ended", "row", o.Attempt, "stop", result.Row.Stop, "usd", spent.USD)
	if err != nil && ctx.Err() == nil {
		w.log.Warn("an attempt met a fault", "task", o.Task, "row", o.Attempt, "cause", err)
	}
	return report{Result: result, Failure: failureOf(err)}, spent
}

// ask waits for the coordinator's answer, even through its restart.
func (w *runner) ask(ctx context.Context, o order, r request) (g grant, err error) {
	if a := w.send(ctx, o, message{Request: &r}); a.Grant != nil {
		return *a.Grant, nil
	}
	id := fmt.Sprintf("%s/%s/grant/%d", o.Coordinator, r.Attempt, r.Number)
	err = w.persist(ctx, func() error {
		run, err := w.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: id, TaskQueue: o.Coordinator, WorkflowExecutionTimeout: patience,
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
	if err := cmp.Or(w.keys.check(p.Needs.Judge, p.Needs.Models...), passesNothing(p.Needs.Sandbox)); err != nil {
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
