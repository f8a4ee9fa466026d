package experiment

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/verifier"
	"github.com/assay-eval/assay/verifier/audit"
)

// Prepare implements [Preparer]. It makes every client, so that a missing key is
// found first, and grades each task's reference solution and untouched tree.
func (l *Local) Prepare(ctx context.Context, p Preparation) (map[string]string, error) {
	plan := p.Plan
	f := &faults{file: plan.config.File}
	for i, policy := range plan.Policies {
		_, err := l.client(policy.access)
		f.add(modelKey(i), err)
	}
	if plan.judge != nil {
		_, err := l.client(*plan.judge)
		f.add("judge", err)
	}
	boxes, err := l.sandboxes(ctx, plan.config.Sandbox, p.Run)
	f.add("sandbox", err)
	if sweeper, ok := boxes.Provider.(sandbox.Sweeper); ok {
		if err := sweeper.Sweep(ctx, p.Run); err != nil {
			l.log().Warn("the sandboxes that this run left behind could not all be removed", "error", err)
		}
	}
	if err := f.err(); err != nil || !or(plan.config.Preflight, true) {
		return nil, err
	}
	return l.preflight(ctx, p, boxes)
}

func (l *Local) preflight(ctx context.Context, p Preparation, boxes verifier.Sandboxes) (map[string]string, error) {
	l.log().Info("checking each task's reference solution and untouched tree", "tasks", len(p.Plan.Tasks))
	report, err := audit.Preflight(ctx, p.Plan.Tasks, audit.Options{
		Sandboxes: boxes, Cache: p.Cache, Workers: min(p.Plan.config.Workers, runtime.GOMAXPROCS(0)),
	})
	if err != nil {
		return nil, fmt.Errorf("pre-flight check: %w", err)
	}
	broken := map[string]string{}
	for _, t := range report.Tasks {
		var causes []string
		for _, finding := range t.Findings {
			if finding.Warning {
				l.log().Warn(fmt.Sprintf("task %q: %s", t.Name, finding.Message))
			} else {
				causes = append(causes, finding.Message)
			}
		}
		if t.Status != audit.Sound {
			broken[t.Name] = strings.Join(causes, "; ")
		}
	}
	return broken, nil
}
