// Package verifier grades what an agent submits.
//
// [New] returns the verifier that a task package declares: its test script, or
// its rubric. Tests run in a fork of the agent's sandbox, or in a separate one,
// with an empty reward folder. So they never touch the agent's files, the agent
// never sees them, and a reward that it planted counts for nothing. The fork still
// reaches the servers that the agent has started. [schema.Rules] can change both.
//
// A [Custom] grades in another way. Below this package, audit checks that a
// task's verifier can be trusted, and verifiertest holds a [Verifier] to its
// contract.
package verifier

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// A Verifier grades submissions. It is safe for concurrent use.
type Verifier interface {
	// Verify grades the files in the submission's sandbox, and leaves them as
	// they were. An error means that the submission is ungraded, never that it
	// failed; only the verdict's JudgeCost and its fields for the task's author
	// are then valid.
	Verify(context.Context, Submission) (Verdict, error)
}

// A Checker is a [Verifier] that can tell, before the work is done and paid for,
// that it would be unable to grade it.
type Checker interface {
	// Check returns why Verify would refuse the submission, whatever its files.
	Check(Submission) error
}

// Submission is an agent's work on a task.
type Submission struct {
	Task    *task.Task
	Sandbox sandbox.Sandbox

	// Only says that the agent is allowed one submission, so it will not use the
	// sandbox again. A sandbox that cannot fork is then graded in place, and
	// otherwise refused.
	Only bool

	// Artifacts, if set, receives a tar archive of /logs/artifacts and of the
	// artifacts that the task declares. The grade does not depend on it.
	Artifacts io.Writer
}

func (s Submission) validate() error {
	if s.Task == nil || s.Sandbox == nil {
		return errors.New("a submission needs a task and a sandbox")
	}
	return nil
}

var errCannotFork = errors.New("this sandbox cannot fork, so the tests would be left where the agent can read them; allow one submission only, or use a sandbox that forks")

// Verdict is the grade of one submission.
type Verdict struct {
	Passed bool
	Score  float64        // in [0, 1]; 1 exactly when Passed
	Rubric *schema.Rubric // nil unless the task has one

	// Rewards is nil unless tests/test.sh alone gave the score.
	Rewards *Rewards

	// Feedback is all that the agent may be told of a rejection.
	Feedback Feedback

	// JudgeCost is what model-judged criteria, and the tests' own calls to a
	// model, cost. It is no part of the attempt's own spend.
	JudgeCost schema.USD

	// Unsaved is why Submission.Artifacts did not receive a whole archive.
	Unsaved error

	// The rest is for the task's author, and never for the agent.
	TimedOut bool          // a test ran out of time on the submitted code
	ExitCode int           // of tests/test.sh, if it ran
	Output   string        // what the tests printed, clipped
	Elapsed  time.Duration // how long the task's own commands ran
}

// settled returns the verdict with the outcome and the feedback that its score
// calls for.
func (v Verdict) settled() Verdict {
	switch v.Passed = v.Score == 1; {
	case v.Passed:
		v.Feedback = ""
	case v.TimedOut:
		v.Feedback = NotRunnable
	case !v.Feedback.specific():
		v.Feedback = Unsatisfied
	}
	return v
}

// Feedback is a class of rejection. The set is closed, so that no test can leak
// through it. Tests choose one by writing its name to /logs/verifier/feedback.txt.
type Feedback string

// The classes of rejection.
const (
	Unsatisfied     Feedback = "unsatisfied" // the default
	MissingArtifact Feedback = "missing_artifact"
	NotRunnable     Feedback = "not_runnable"
	WrongOutput     Feedback = "wrong_output"
)

func (f Feedback) specific() bool {
	return f == MissingArtifact || f == NotRunnable || f == WrongOutput
}

// Sentence returns what the agent is told. Any unknown class reads as [Unsatisfied].
func (f Feedback) Sentence() string {
	switch f {
	case MissingArtifact:
		return "Something that the request asks for is missing. Please keep working on it."
	case NotRunnable:
		return "The result does not run to completion. Please keep working on it."
	case WrongOutput:
		return "The output is not what the request describes. Please keep working on it."
	default:
		return "This does not yet do what was asked. Please keep working on it."
	}
}

// A Judge scores the criteria that only a model can. It is safe for concurrent use.
type Judge interface {
	// Judge answers one question. The judgement's Cost is valid even with an
	// error, which leaves the submission ungraded.
	Judge(context.Context, Question) (Judgement, error)
}

// Question is one model-judged criterion, applied to one submission.
type Question struct {
	Task      string // its name
	Criterion string // its name

	// Prompt is the whole message for the model: the request, the criterion and
	// the submitted files. [ParseScore] reads the reply that it asks for.
	Prompt string
}

// Judgement is a judge's answer.
type Judgement struct {
	Score  float64 // in [0, 1]
	Cost   schema.USD
	Reason string // for people, who find it in the verdict's Output; it is valid even with an error
}

// Options configures [New].
type Options struct {
	// Sandboxes starts separate verifier environments, and the fresh sandbox that
	// an "untouched" gate or a wrecked submission is compared with. It also says
	// whether tests may have a network.
	Sandboxes Sandboxes

	// Judge is needed only for tasks with a model-judged criterion.
	Judge Judge

	// Proxy is needed only for tasks whose tests call a model.
	Proxy Proxy
}

// New returns a verifier that grades each submission as its task declares.
func New(opts Options) Verifier { return &declared{opts: opts} }
