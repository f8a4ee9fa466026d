package experiment

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay-eval/assay/sandbox"
)

// Prepare implements [Preparer]. It makes every client, so that a missing key is
// found first, and runs each task's reference solution and untouched tree.
func (l *Local) Prepare(ctx context.Context, plan *Plan, run string) (map[string]string, error) {
	f := &faults{file: plan.config.File}
	for i, policy := range plan.Policies {
		_, err := l.client(policy.access)
		f.add(fmt.Sprintf("models[%d]", i+1), err)
	}
	if plan.judge != nil {
		_, err := l.client(*plan.judge)
		f.add("judge", err)
	}
	boxes, err := l.sandboxes(ctx, plan.config.Sandbox, run)
	f.add("sandbox", err)
	if sweeper, ok := boxes.Provider.(sandbox.Sweeper); ok {
		if err := sweeper.Sweep(ctx, run); err != nil {
			f.add("sandbox", errors.Join(errors.New("the run's leftover sandboxes cannot be removed"), err))
		}
	}
	return nil, f.err()
}
