package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay-eval/assay/agent/internal/tally"
	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// Attempt is one model's try at one task.
type Attempt struct {
	// ID names the row and the trajectory. It may be empty.
	ID string

	Task      *task.Task
	Replicate int
	Seed      uint64 // for a [StandIn]

	// Sandbox is fresh for this attempt. Whoever starts it closes it.
	Sandbox sandbox.Sandbox

	// Verifier grades submissions. Nil means the task's test script, and is
	// refused for a task with a rubric or a separate verifier sandbox. The name
	// of a [verifier.Custom] enters the row.
	Verifier verifier.Verifier

	// Check, if set, is a [verifier.Command] that is run on the final submission.
	// Its verdict is the row's Accepted, and changes nothing else.
	Check string

	// Caller needs no Client for an agent that sends its own requests.
	Caller Caller

	// Agent does the work. Nil means Scaffold.
	Agent    Agent
	Scaffold Scaffold

	// Limits are never shown to the model. One submission makes the attempt
	// one-shot, which also suits a sandbox that cannot fork.
	Limits schema.Limits

	// StepDiffs puts each step's changes in the trajectory. It reads the whole
	// working folder after every step.
	StepDiffs bool

	// KeepArtifacts fills Result.Artifacts.
	KeepArtifacts bool

	// Secrets are values, such as tokens that the task was given, to blank in the tests'
	// output and the row's Detail. One of fewer than six bytes is left as it is.
	Secrets []string
}

// A StandIn is a [ModelClient] that plays from a task's own solutions, and so
// must be told which attempt it is in. Its model must be marked as a stand-in.
type StandIn interface {
	Play(t *task.Task, replicate int, seed uint64) (ModelClient, error)
}

// Result is the record of an attempt.
type Result struct {
	// Row holds all that the loop observed. Its place in a run, its sandbox and
	// the paths of its files are left for the caller.
	Row schema.Row

	// Trajectory is the conversation, in the Agent Trajectory Interchange Format.
	Trajectory json.RawMessage

	// Diff is what the attempt changed in its working folder, as git apply reads
	// it. If it could not be taken, the trajectory's notes say why.
	Diff []byte

	// Artifacts is a tar archive, of at most 64 MiB, of the last submission's
	// artifacts. If it could not be taken, the trajectory's notes say why.
	Artifacts []byte

	// Gradings holds each run of the tests and of the check, in order, with its output.
	Gradings []Grading
}

// Run takes an attempt through the repair loop. The result is valid even with an
// error, and holds all that was spent. There is an error exactly when the row's
// stop is a fault; a model that fails is not an error.
func Run(ctx context.Context, a Attempt) (Result, error) {
	l := &loop{Attempt: a}
	l.row = schema.Row{ID: a.ID, Model: a.Caller.Model, Replicate: a.Replicate, Limits: a.Limits, Started: time.Now().UTC()}
	if err := l.prepare(); err != nil {
		l.close(&StopError{schema.StopHarnessFault, err})
		return Result{Row: l.row}, err
	}
	l.changes = watch(ctx, a.Sandbox, a.StepDiffs)
	end := l.check(ctx, l.start(ctx))
	fault := end.Stop.Kind() == schema.KindFault
	if fault && ctx.Err() != nil && end.Stop != schema.StopSpendWall {
		end = &StopError{schema.StopInterrupted, context.Cause(ctx)}
	}
	diff, err := l.changes.finish(ctx)
	if err != nil {
		l.trajectory.note(atif.NoDiff + err.Error())
		l.caller.Logger.DebugContext(ctx, "no diff was taken", "task", a.Task.Name, "error", err)
	}
	l.close(end)

	result := Result{Row: l.row, Diff: diff, Artifacts: l.keptArtifacts(), Gradings: l.gradings}
	if result.Trajectory, err = l.trajectory.encode(l.row); err != nil {
		l.caller.Logger.WarnContext(ctx, "the trajectory could not be written", "task", a.Task.Name, "error", err)
	}
	if fault {
		return result, cmp.Or[error](end.Cause, end)
	}
	return result, nil
}

// converse runs the repair loop for as long as one worker of the agent lasts. It returns
// nextStep if the task's next step is to begin.
func (l *loop) converse(ctx context.Context) *StopError {
	box, err := l.sequence.Sandbox(l.Sandbox)
	if err != nil {
		return &StopError{schema.StopSandboxFault, err}
	}
	session := &Session{Sandbox: box, Caller: l.caller.Caller, LaterStep: l.sequence.Index() > 0, loop: l, claimed: l.row.Cost.Claimed.Or(schema.USD{})}
	described, err := l.equip(ctx, session)
	if err != nil {
		return &StopError{schema.StopSandboxFault, err}
	}
	l.opening = l.sequence.Part().Instruction + described
	if l.caller.Meter != nil {
		session.Caller.Meter = stepMeter{l.caller.Meter, l}
	}
	worker, err := l.Agent.Start(ctx, session)
	if err != nil {
		return &StopError{schema.StopHarnessFault, fmt.Errorf("starting %s: %w", l.row.Agent.Name, err)}
	}
	if closer, ok := worker.(io.Closer); ok {
		defer func() {
			if err := closer.Close(); err != nil {
				l.trajectory.note("The agent did not close: " + err.Error())
			}
		}()
	}
	return l.attribute(l.run(ctx, worker))
}

// A loop is an attempt under way.
type loop struct {
	Attempt
	caller prepared

	working atomic.Bool  // the agent is at work, and may take steps
	calling atomic.Int64 // the number of the step whose call is under way, if one is

	// mu is held throughout a step. While the agent works, it guards the rest.
	mu        sync.Mutex
	interrupt context.CancelCauseFunc // of the agent's work
	end       *StopError              // why it was interrupted

	tally      tally.Tally
	clock      clock
	failure    error // of the last call to the attempt's model, if it was rejected
	rejections int   // since the last reply

	row        schema.Row
	trajectory *trajectory
	current    *atif.Step // the last reply since the last submission
	changes    *changes
	artifacts  map[int]archive // by step of the task
	gradings   []Grading

	sequence *verifier.Sequence
	opening  string             // the first message of the step under way
	players  []ModelClient      // a stand-in's, for each step of the task
	grades   []schema.StepGrade // since the last submission
}

// prepare finds, before anything is spent, whatever would spoil the attempt.
func (l *loop) prepare() (err error) {
	if l.Task == nil || l.Sandbox == nil {
		return errors.New("an attempt needs a task and a sandbox")
	}
	custom, _ := l.Verifier.(*verifier.Custom)
	l.row.Task, l.sequence, l.artifacts = custom.Record(l.Task), verifier.NewSequence(l.Task), map[int]archive{}
	if l.Agent == nil {
		l.Agent = l.Scaffold
	} else if l.Caller.Client == nil {
		l.Caller.Client = noClient{}
	}
	if err := cmp.Or(l.identify(), l.startTally(), l.chooseVerifier()); err != nil {
		return err
	}
	if l.caller, err = l.Caller.prepare(); err != nil {
		return err
	}
	l.trajectory = newTrajectory(l.row)
	return l.castStandIn()
}

func (l *loop) castStandIn() error {
	standIn, ok := l.Caller.Client.(StandIn)
	if !ok {
		return nil
	}
	if !l.row.Model.StandIn {
		return fmt.Errorf("%q is scripted, so its model must be marked StandIn", l.row.Model.Name)
	}
	for _, part := range l.Task.Parts() {
		player, err := standIn.Play(part, l.Replicate, l.Seed)
		if err != nil {
			return err
		}
		l.players = append(l.players, player)
	}
	return nil
}

// noClient is the client of an attempt that was given none.
type noClient struct{}

func (noClient) Complete(context.Context, Request) (Response, error) {
	return Response{}, &Error{Class: Invalid, Message: "the caller has no Client", Unbilled: true}
}

func (l *loop) identify() (err error) {
	if l.row.Agent, err = l.Agent.Identity(l.row.Model); err != nil {
		return err
	}
	if l.row.ModelID, err = l.row.Model.ID(); err != nil {
		return err
	}
	l.row.PolicyID, err = l.row.Agent.ID(l.row.ModelID)
	return err
}

func (l *loop) startTally() (err error) {
	l.tally, err = tally.New(l.Limits, l.Caller.Model, l.Caller.Prices)
	return err
}

func (l *loop) chooseVerifier() error {
	if l.Check != "" {
		if err := verifier.Command(l.Check).Check(l.submission()); err != nil {
			return err
		}
	}
	if l.Verifier == nil {
		if slices.ContainsFunc(l.Task.Parts(), func(t *task.Task) bool { return t.Rubric != nil || t.Verifier.Separate != nil }) {
			return errors.New("the task may need a judge or a second sandbox: give the attempt a Verifier from verifier.New")
		}
		l.Verifier = verifier.New(verifier.Options{})
	}
	if checker, ok := l.Verifier.(verifier.Checker); ok {
		for _, part := range l.Task.Parts() {
			sub := l.submission()
			sub.Task = part
			if err := checker.Check(sub); err != nil {
				return err
			}
		}
	}
	return nil
}
