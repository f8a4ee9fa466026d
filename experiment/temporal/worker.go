package temporal

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/assay-eval/assay/experiment"
)

// WorkOptions says how a worker runs attempts.
type WorkOptions struct {
	Backends experiment.Backends

	// Workers is how many attempts run at a time, by default one for each CPU.
	Workers int

	// Dir holds the task packages and the evidence of their checks. Workers may
	// share it. The default is in $ASSAY_CACHE, or else in the user's cache.
	Dir string

	// Drain is how long attempts may go on once the worker is told to stop. Those
	// that are then cut short are charged what they spent, and run again elsewhere.
	Drain time.Duration

	// AllowKeys gives, for an environment variable, the base URLs at or below which
	// a job may have its key sent. The usual variables of Anthropic, Gemini, OpenAI
	// and OpenRouter may always go to their own service. Any other use is refused.
	AllowKeys map[string][]string

	// These replace the usual loop and the usual turn in tests.
	attempter experiment.Attempter
	turn      time.Duration
}

// reportGrace is how long an attempt that was cut short has to report.
const reportGrace = 2 * time.Minute

// A runner is the state of one call of Work.
type runner struct {
	*Cluster
	name      string
	keys      keyring
	workspace *workspace
	attempter experiment.Attempter
	draining  context.Context // ends when no attempt may begin
	stopped   context.Context // ends when attempts must
	turn      time.Duration
	outbox    outbox
}

// Work runs attempts for any coordinator that uses the cluster's queue, until ctx
// ends. Model keys come from this process's environment, as far as the options allow.
// Whoever may use the queue can spend on those keys.
func (c *Cluster) Work(ctx context.Context, opts WorkOptions) error {
	if opts.Workers < 0 || opts.Drain < 0 {
		return fmt.Errorf("neither workers (%d) nor drain (%v) can be negative", opts.Workers, opts.Drain)
	}
	keys, err := newKeyring(opts.AllowKeys)
	if err != nil {
		return err
	}
	space, err := openWorkspace(opts, c.store, c.log)
	if err != nil {
		return err
	}
	defer space.close()
	host, _ := os.Hostname() // it only helps people to find the worker
	stopped, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	r := &runner{
		Cluster: c, name: fmt.Sprintf("%d@%s", os.Getpid(), host), keys: keys, workspace: space,
		attempter: opts.attempter, turn: cmp.Or(opts.turn, turn), draining: ctx, stopped: stopped,
	}
	if r.attempter == nil {
		r.attempter = space.local(c.log)
	}

	slots, fatal := cmp.Or(opts.Workers, runtime.GOMAXPROCS(0)), make(chan error, 1)
	w := worker.New(c.client, c.queue, worker.Options{
		DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: slots, MaxConcurrentActivityTaskPollers: min(2+slots/16, 16),
		WorkerStopTimeout: opts.Drain + reportGrace,
		OnFatalError: func(err error) {
			stop(lost("its worker failed"))
			fatal <- err
		},
	})
	w.RegisterActivityWithOptions(r.serving(r.attempt), activity.RegisterOptions{Name: attemptName})
	w.RegisterActivityWithOptions(r.serving(r.check), activity.RegisterOptions{Name: checkName})
	if err := w.Start(); err != nil {
		return fmt.Errorf("serving the Temporal task queue %s: %w", c.queue, err)
	}
	c.log.Info("the worker is ready", "queue", c.queue, "workers", slots)
	select {
	case <-ctx.Done():
	case err = <-fatal:
	}
	defer time.AfterFunc(opts.Drain, func() { stop(lost("its worker was stopped")) }).Stop()
	w.Stop()
	return err
}
