package temporal

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// Each name is that of a workflow and of its one activity. The coordinator runs
// every workflow, so that it can cancel an attempt while no worker is alive, and
// so that a result waits for it in an open workflow, which no retention removes.
const (
	attemptName  = "assay.attempt"
	checkName    = "assay.check"
	grantName    = "assay.grant"
	exchangeName = "assay.exchange"
)

const (
	// abandonAfter ends the workflows of a run that nobody resumes.
	abandonAfter = 30 * 24 * time.Hour

	// patience is how long an attempt waits for an allowance, in a slot that other
	// runs could use.
	patience = time.Hour

	// grantTry bounds one try of a grant, and so the delay that a coordinator's
	// death in the middle of one adds.
	grantTry = 10 * time.Second

	// exchangeTimeout is how long a worker waits for the answer to a message, before
	// it does without.
	exchangeTimeout = 15 * time.Second

	// deliveries is how often an order is sent out while no worker takes it. It
	// bounds the history.
	deliveries = 100
)

func registerWorkflows(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(attemptWorkflow, workflow.RegisterOptions{Name: attemptName})
	r.RegisterWorkflowWithOptions(checkWorkflow, workflow.RegisterOptions{Name: checkName})
	r.RegisterWorkflowWithOptions(grantWorkflow, workflow.RegisterOptions{Name: grantName})
	r.RegisterWorkflowWithOptions(exchangeWorkflow, workflow.RegisterOptions{Name: exchangeName})
}

// attemptWorkflow never retries what a worker took: each try costs money, and must
// have its own row.
func attemptWorkflow(ctx workflow.Context, o order) (receipt, error) {
	return dispatch(ctx, attemptName, o, 1)
}

func checkWorkflow(ctx workflow.Context, o order) (receipt, error) {
	return dispatch(ctx, checkName, o, 3)
}

func dispatch(ctx workflow.Context, name string, o order, tries int32) (r receipt, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: o.Queue, StartToCloseTimeout: abandonAfter, HeartbeatTimeout: o.LostAfter,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: tries},
		WaitForCancellation: true, // a cancelled attempt still says what it spent
	})
	for range deliveries {
		if err = workflow.ExecuteActivity(ctx, name, o).Get(ctx, &r); !undelivered(err) {
			break
		}
	}
	return r, err
}

// undelivered reports whether the server counted an order as started that no worker
// took, as when a busy server's answer to a poll comes too late.
func undelivered(err error) bool {
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	return ok && timeout.TimeoutType() == enums.TIMEOUT_TYPE_HEARTBEAT && !timeout.HasLastHeartbeatDetails()
}

// grantWorkflow carries a worker's request to the coordinator. Retries add no
// event to its history.
func grantWorkflow(ctx workflow.Context, r request) (g grant, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: grantTry,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: grantTry / 2},
	})
	err = workflow.ExecuteActivity(ctx, grantName, r).Get(ctx, &g)
	return g, err
}

// exchangeWorkflow carries a worker's messages to the coordinator. Its activity is a
// local one, which costs the server nothing beyond the workflow's single task.
func exchangeWorkflow(ctx workflow.Context, e exchange) (answers []answer, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: exchangeTimeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	err = workflow.ExecuteLocalActivity(ctx, exchangeName, e).Get(ctx, &answers)
	return answers, err
}
