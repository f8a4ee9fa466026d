package agent

import (
	"cmp"
	"context"
	"fmt"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// check gives the row the visible check's verdict on the work that the attempt ended
// with. The agent is told nothing of it.
func (l *loop) check(ctx context.Context, end *StopError) *StopError {
	switch {
	case l.Check == "" || end.Stop.Kind() == schema.KindFault || l.row.Accepted.OK():
		return end
	case isVerdict(end.Stop):
		return cmp.Or(l.runCheck(ctx), end)
	}
	l.row.Check, l.row.Accepted = l.Check, schema.Some(false) // it was stopped, and handed nothing in
	return end
}

// checkFirst checks a submission that is known to be the last before it is graded,
// since the hidden tests may then run in place and leave themselves behind.
func (l *loop) checkFirst(ctx context.Context) *StopError {
	if l.Check == "" || l.Limits.Submissions != 1 || len(l.Task.Steps) > 0 {
		return nil
	}
	return l.runCheck(ctx)
}

// runCheck ends the attempt on a fault of the check, since a row with no verdict would
// read as if the check were perfect.
func (l *loop) runCheck(ctx context.Context) *StopError {
	v, err := verifier.Command(l.Check).Verify(ctx, l.submission())
	l.keepCheck(v, err)
	if err != nil {
		return &StopError{stopFor(err, schema.StopVerifierFault), err}
	}
	l.row.Check, l.row.Accepted = l.Check, schema.Some(v.Passed)
	if !v.Passed {
		l.explainRejection(ctx, v)
	}
	return nil
}

func (l *loop) explainRejection(ctx context.Context, v verifier.Verdict) {
	how := fmt.Sprintf("exit status %d", v.ExitCode)
	if v.TimedOut {
		how = "it timed out"
	}
	l.trajectory.note(fmt.Sprintf("The check rejected the work (%s).", how))
	if v.ExitCode == 126 || v.ExitCode == 127 {
		l.caller.Logger.WarnContext(ctx, "the check could not be started in the task's sandbox, so it rejects the work whether or not that is right",
			"code", "check_not_started", "task", l.Task.Name, "check", l.Check)
	}
}

// isVerdict reports whether the stop is the hidden tests' verdict on a submission.
func isVerdict(stop schema.Stop) bool {
	return stop == schema.StopPassed || stop == schema.StopFailed || stop == schema.StopSubmissionCap
}
