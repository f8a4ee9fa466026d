package verifier

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// Func is a function that is a [Verifier].
type Func func(context.Context, Submission) (Verdict, error)

// Verify calls f.
func (f Func) Verify(ctx context.Context, sub Submission) (Verdict, error) { return f(ctx, sub) }

// Custom is a way of grading of your own, as an experiment or an audit takes it,
// in place of what each task declares.
type Custom struct {
	// Name stands for the way of grading in every row, so change it whenever that
	// changes, as from "lint/1" to "lint/2". Rows under two names are never pooled.
	Name string `json:"name"`

	// Verifier is given a fork that reaches nothing outside the sandbox, and which it may change as it likes.
	// It may set Passed or Score alone. To build on a task's own tests, it can call
	// one from [New].
	Verifier Verifier `json:"-"`
}

// Validate says what the value lacks.
func (c *Custom) Validate() error {
	if strings.TrimSpace(c.Name) == "" || c.Verifier == nil {
		return errors.New("a custom verifier needs a Name and a Verifier")
	}
	return nil
}

// Record returns the task as rows name it when it is graded this way. A nil
// Custom stands for the way that the task declares.
func (c *Custom) Record(t *task.Task) schema.Task {
	record := t.Record()
	if c != nil {
		record.Verifier = schema.Digest(fmt.Appendf(nil, "assay.verifier.v1\n%s\n%s", record.Verifier, c.Name))
	}
	return record
}

// Check implements [Checker].
func (c *Custom) Check(sub Submission) error {
	if err := errors.Join(c.Validate(), sub.validate()); err != nil {
		return err
	}
	if _, forks := sub.Sandbox.(sandbox.Forker); !forks && !sub.Only {
		return errCannotFork
	}
	if checker, ok := c.Verifier.(Checker); ok {
		return checker.Check(sub)
	}
	return nil
}

// Verify implements [Verifier].
func (c *Custom) Verify(ctx context.Context, sub Submission) (Verdict, error) {
	if err := c.Check(sub); err != nil {
		return Verdict{}, err
	}
	forker, ok := sub.Sandbox.(sandbox.Forker)
	if !ok {
		return c.grade(ctx, sub)
	}
	return inFork(ctx, forker, sandbox.ForkOptions{}, func(fork sandbox.Sandbox) (Verdict, error) {
		sub.Sandbox = fork
		return c.grade(ctx, sub)
	})
}

// grade calls the verifier, and holds its verdict to the contract.
func (c *Custom) grade(ctx context.Context, sub Submission) (Verdict, error) {
	v, err := c.Verifier.Verify(ctx, sub)
	if v.Passed && v.Score == 0 {
		v.Score = 1
	}
	switch {
	case err != nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx) // a check that was cut short looks like one that failed
	case !(v.Score >= 0 && v.Score <= 1) || v.Passed && v.Score < 1:
		err = fmt.Errorf("the score is %v, and must be from 0 to 1, and 1 for a pass", v.Score)
	default:
		return v.settled(), nil
	}
	v.Passed, v.Feedback = false, ""
	return v, fmt.Errorf("grading %s with %s: %w", sub.Task.Name, c.Name, err)
}
