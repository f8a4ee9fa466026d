package temporal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// cancelGrace is how long a cancelled attempt has to say what it spent.
const cancelGrace = time.Minute

// A coordinator serves one run, on a task queue of that run's own.
type coordinator struct {
	*Cluster
	name      string // of its queue, and the start of its workflows' IDs
	session   string // tells this process from the run's other coordinators
	workflows worker.Worker
	accounts  sync.Map // the *account of each attempt under way, by ID

	slots     sync.Map      // the *slot of each attempt workflow that this process began, by ID
	idle      chan *offer   // some may have lapsed
	starting  chan struct{} // has a token for each attempt workflow that is being started
	handovers handovers

	mu       sync.Mutex
	packages map[string]schema.ID // by task; nil until the run is prepared
}

// coordinator returns that of the run, which it starts if need be.
func (c *Cluster) coordinator(run string) (*coordinator, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if co := c.runs[run]; co != nil {
		return co, nil
	}
	co := &coordinator{
		Cluster: c, name: "assay-" + run, session: rand.Text()[:12],
		idle: make(chan *offer, maxIdle), starting: make(chan struct{}, maxStarting),
	}
	co.workflows = worker.New(c.client, co.name, worker.Options{
		MaxConcurrentWorkflowTaskPollers: 16, MaxConcurrentActivityTaskPollers: 8,
		// The workflows never block, but a starved process can look as if one did.
		DeadlockDetectionTimeout: time.Minute,
	})
	registerWorkflows(co.workflows)
	co.workflows.RegisterActivityWithOptions(co.grant, activity.RegisterOptions{Name: grantName})
	co.workflows.RegisterActivityWithOptions(co.exchange, activity.RegisterOptions{Name: exchangeName})
	if err := co.workflows.Start(); err != nil {
		return nil, fmt.Errorf("serving the Temporal task queue %s: %w", co.name, err)
	}
	c.runs[run] = co
	return co, nil
}

// stop ends the coordinator's part in the run.
func (co *coordinator) stop() {
	co.dismissIdle()
	co.workflows.Stop()
	co.handovers.close()
}

// Attempt implements [experiment.Attempter] for a run that [Cluster.Prepare] has
// seen. When ctx ends, it stops the attempt and still returns what was spent.
func (c *Cluster) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	co, err := c.coordinator(job.Run)
	if err != nil {
		return experiment.Result{}, err
	}
	o, err := co.orderAttempt(ctx, job)
	if err != nil {
		return experiment.Result{}, err
	}
	a := newAccount(meter, tally{}, nil)
	return co.follow(ctx, job.ID, a, func() (receipt, error) {
		r, err := co.place(ctx, o, a)
		if err == nil && r.Spec != o.Spec {
			err = fmt.Errorf("the workflow %s was started for another job, as if the run's folder had been put back to an earlier state", o.workflowID())
		}
		return r, err
	})
}

// Resume implements [experiment.Resumer].
func (c *Cluster) Resume(ctx context.Context, u experiment.Unfinished, meter spend.Meter) (experiment.Result, error) {
	co, err := c.coordinator(u.Run)
	if err != nil {
		return experiment.Result{}, err
	}
	a := newAccount(meter, tally{USD: u.Spent, Unsettled: u.Unsettled}, u.Settle)
	return co.follow(ctx, u.ID, a, func() (receipt, error) { return co.find(ctx, u) })
}

func (co *coordinator) orderAttempt(ctx context.Context, job experiment.Job) (order, error) {
	co.mu.Lock()
	pack, ok := co.packages[job.Task.Name]
	co.mu.Unlock()
	if !ok {
		return order{}, fmt.Errorf("task %q was not sent to the cluster: call Prepare first", job.Task.Name)
	}
	o := co.order(job.Task.Name, pack)
	o.Attempt, o.Replicate, job.ID, job.Replicate = job.ID, job.Replicate, "", 0
	if co.handovers.kept() {
		o.Session = co.session
	}
	var err error
	o.Spec, err = co.store.share(ctx, job)
	return o, err
}

func (co *coordinator) order(task string, pack schema.ID) order {
	return order{Version: version, Task: task, Package: pack, Queue: co.queue, Coordinator: co.name, LostAfter: co.lostAfter}
}

// follow grants an attempt's allowances while it runs, and then settles. With no
// receipt, the last allowance stays open, and so is charged in full.
func (co *coordinator) follow(ctx context.Context, attempt string, a *account, run func() (receipt, error)) (experiment.Result, error) {
	co.accounts.Store(attempt, a)
	r, err := run()
	co.accounts.Delete(attempt)
	a.close()
	if err != nil {
		return experiment.Result{}, err
	}
	ctx = context.WithoutCancel(ctx) // the result is paid for
	settling := a.settle(ctx, r.Spent)
	rep, err := co.fetch(ctx, r)
	if err != nil {
		return experiment.Result{}, err
	}
	if rep.Failure != nil && !rep.Failure.Wall && !rep.Failure.Lost {
		co.log.Warn("an attempt met a fault", "worker", rep.Worker, "stop", rep.Result.Row.Stop, "row", attempt)
	}
	return rep.Result, errors.Join(rep.Failure.err(), settling)
}

func (co *coordinator) fetch(ctx context.Context, r receipt) (rep report, err error) {
	if r.Report.IsZero() {
		return rep, errors.New("the worker could not store its report: " + r.Unstored)
	}
	if err := co.store.read(ctx, r.Report, &rep); err != nil {
		return rep, err
	}
	return rep, versioned.CheckVersion("report", rep.Version, version, nil)
}

// execute starts a workflow, unless it exists, and awaits it.
func (co *coordinator) execute(ctx context.Context, name string, o order, opts client.StartWorkflowOptions) (receipt, error) {
	runID, err := co.start(ctx, name, o, opts)
	if err != nil {
		return receipt{}, err
	}
	return co.await(ctx, opts.ID, runID)
}

func (co *coordinator) start(ctx context.Context, name string, o order, opts client.StartWorkflowOptions) (runID string, err error) {
	opts.TaskQueue, opts.WorkflowExecutionTimeout, opts.EnableEagerStart = co.name, abandonAfter, true
	var run client.WorkflowRun
	err = co.persist(ctx, func() (err error) {
		// A start that was cut short might still happen, with nobody to cancel it.
		run, err = co.client.ExecuteWorkflow(context.WithoutCancel(ctx), opts, name, o)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("starting a Temporal workflow: %w", err)
	}
	return run.GetRunID(), nil
}

// onlyOnce returns the options of an attempt's own workflow, which can never run twice.
func onlyOnce(o order) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{ID: o.workflowID(), WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE}
}

// await returns a workflow's receipt. It cancels the workflow when ctx ends.
func (co *coordinator) await(ctx context.Context, id, runID string) (r receipt, err error) {
	waiting, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	defer context.AfterFunc(ctx, func() {
		defer giveUp(lost("the attempt was cancelled, and its worker did not answer"))
		grace, cancel := context.WithTimeout(waiting, cancelGrace)
		defer cancel()
		_ = co.persist(grace, func() error { return co.client.CancelWorkflow(grace, id, runID) }) // it may have ended
		<-grace.Done()
	})()
	err = co.persist(waiting, func() error { return co.client.GetWorkflow(waiting, id, runID).Get(waiting, &r) })
	return r, explain(err, co.lostAfter)
}

var (
	errNoRecord = lost("the process ended during the attempt, and the cluster has no record of it")
	errNotTaken = lost("it was cancelled before a worker took it")
)

// explain puts a workflow's error in a run's terms.
func explain(err error, lostAfter time.Duration) error {
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok && timeout.TimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT {
		return lost(fmt.Sprintf("its worker was lost: it sent no heartbeat for %v", lostAfter))
	}
	if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return errors.New("a worker failed: " + refusal.Message())
	}
	switch {
	case is[*serviceerror.NotFound](err):
		return errNoRecord
	case temporal.IsCanceledError(err):
		return errNotTaken
	case temporal.IsTerminatedError(err), temporal.IsTimeoutError(err):
		return lost("its workflow was terminated or timed out")
	}
	return err
}
