package verifier

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay-eval/assay/sandbox"
)

// Command is a visible check: a shell command, such as "go test ./...", that a
// team would run on an agent's work. It passes a submission by exiting with 0.
//
// It runs in a fork, as the agent's user and in its working folder, with the
// network that the agent had and the time limit of the task's tests. It sees
// none of the task's hidden tests.
type Command string

// Check implements [Checker].
func (c Command) Check(sub Submission) error {
	if err := sub.validate(); err != nil {
		return err
	}
	if _, forks := sub.Sandbox.(sandbox.Forker); !forks {
		return errors.New("a visible check needs a sandbox that forks, so that it and the hidden tests cannot affect each other")
	}
	return nil
}

// Verify implements [Verifier].
func (c Command) Verify(ctx context.Context, sub Submission) (Verdict, error) {
	if err := c.Check(sub); err != nil {
		return Verdict{}, err
	}
	return inFork(ctx, sub.Sandbox.(sandbox.Forker), networkOf(sub.Sandbox), func(fork sandbox.Sandbox) (Verdict, error) {
		res, err := fork.Exec(ctx, shell(string(c), "", sub.Task.Verifier.Timeout))
		if err != nil {
			return Verdict{}, fmt.Errorf("running the check: %w", err)
		}
		return Verdict{Score: credit(succeeded(res)), TimedOut: res.TimedOut, ExitCode: res.ExitCode, Output: res.Stdout.String()}.settled(), nil
	})
}
