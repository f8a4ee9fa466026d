package temporal

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

const (
	uploads = 8 // at a time

	// queuedLong is how long the first check may take before the user is told.
	queuedLong = 5 * time.Second
)

// Prepare implements [experiment.Preparer]. It puts the task packages in the store,
// and has workers make the checks of a local run. The coordinator itself needs no
// key and no sandbox. If no worker is free, it waits for one.
func (c *Cluster) Prepare(ctx context.Context, p experiment.Preparation) (map[string]string, error) {
	co, err := c.coordinator(p.Run)
	if err != nil {
		return nil, err
	}
	packages, err := c.upload(ctx, p.Tasks)
	if err != nil {
		return nil, err
	}
	if err := co.handovers.reset(p.Cache); err != nil {
		return nil, err
	}
	co.mu.Lock()
	co.packages = packages
	co.mu.Unlock()

	// A missing key is found once, and before any image is built.
	keys := p.Needs
	keys.Preflight = false
	notice := time.AfterFunc(queuedLong, func() {
		c.log.Warn(`waiting for a free worker: start "assay worker" with the same store, if none serves this queue`, "queue", c.queue)
	})
	_, err = co.check(ctx, co.order("", schema.ID{}), keys)
	if notice.Stop(); err != nil || !p.Needs.Preflight {
		return nil, err
	}

	var mu sync.Mutex
	broken := map[string]string{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(p.Needs.Workers, 1))
	for _, t := range p.Tasks {
		group.Go(func() error {
			found, err := co.check(ctx, co.order(t.Name, packages[t.Name]), p.Needs)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(broken, found)
			return err
		})
	}
	return broken, group.Wait()
}

// upload returns the digest of each task's archive.
func (c *Cluster) upload(ctx context.Context, tasks []*task.Task) (map[string]schema.ID, error) {
	var mu sync.Mutex
	packages := map[string]schema.ID{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(uploads)
	for _, t := range tasks {
		group.Go(func() error {
			id, err := c.store.putTask(ctx, t)
			if err != nil {
				return fmt.Errorf("sending task %q: %w", t.Name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			packages[t.Name] = id
			return nil
		})
	}
	return packages, group.Wait()
}

// check has one worker check the needs, and the order's task if it names one.
func (co *coordinator) check(ctx context.Context, o order, needs experiment.Needs) (broken map[string]string, err error) {
	if o.Spec, err = co.store.share(ctx, needs); err != nil {
		return nil, err
	}
	r, err := co.execute(ctx, checkName, o, client.StartWorkflowOptions{
		ID: co.name + "/check/" + o.Task, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
	})
	if err != nil {
		return nil, fmt.Errorf("the check before the run: %w", err)
	}
	rep, err := co.fetch(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, warning := range rep.Warnings {
		co.log.Warn(warning)
	}
	if rep.Failure != nil {
		return nil, fmt.Errorf("on the worker %s: %w", rep.Worker, rep.Failure)
	}
	for name, cause := range rep.Broken {
		rep.Broken[name] = fmt.Sprintf("%s (on the worker %s)", cause, rep.Worker)
	}
	return rep.Broken, nil
}
