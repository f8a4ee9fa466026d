package agent

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// nextStep ends a conversation, and not the attempt.
var nextStep = &StopError{}

// start takes the agent through the task's steps. Most tasks have one.
func (l *loop) start(ctx context.Context) *StopError {
	for {
		if end := l.begin(ctx); end != nil {
			return end
		}
		if end := l.converse(ctx); end != nextStep {
			return end
		}
	}
}

// begin readies the sandbox, the clock and any stand-in for the step under way.
func (l *loop) begin(ctx context.Context) *StopError {
	at, part := l.sequence.Index(), l.sequence.Part()
	if l.clock.limit = 0; part.Agent.Timeout > 0 {
		l.clock.limit = l.clock.used + part.Agent.Timeout
	}
	if l.players != nil {
		l.caller.Client = l.players[at]
	}
	if len(l.Task.Steps) > 0 {
		l.trajectory.add("system", fmt.Sprintf("Step %d of %d, %s, begins in a new conversation.", at+1, len(l.Task.Steps), l.Task.Steps[at].Name))
	}
	spoilt, err := l.sequence.Begin(ctx, l.Sandbox)
	if err != nil {
		return &StopError{schema.StopSandboxFault, err}
	}
	if spoilt == nil {
		return nil
	}
	l.noteGrade(verifier.Verdict{})
	l.keepGrading(verifier.Verdict{Output: spoilt.Output}, nil)
	end := l.submitted(*spoilt)
	end.Cause = errors.New(spoilt.Output) // the sequence is lost, so the attempt has ended
	return end
}

// noteGrade keeps the verdict on a step, for the row to show once the submission is whole.
func (l *loop) noteGrade(v verifier.Verdict) {
	if len(l.Task.Steps) == 0 {
		return
	}
	grade := schema.StepGrade{Name: l.Task.Steps[l.sequence.Index()].Name, Submission: len(l.row.Checkpoints) + 1, Score: v.Score}
	if v.Passed {
		grade.Score = 1
	}
	l.grades = append(l.grades, grade)
	l.trajectory.note(fmt.Sprintf("In submission %d, step %s scored %g.", grade.Submission, grade.Name, grade.Score))
}

// keptArtifacts returns the archive of the last submission. That of a multi-step task has
// each step's artifacts under steps/NAME.
func (l *loop) keptArtifacts() []byte {
	if len(l.Task.Steps) == 0 || len(l.artifacts) == 0 {
		return l.artifacts[0]
	}
	var all archive
	tw := tar.NewWriter(&all)
	var err error
	for i, step := range l.Task.Steps {
		err = errors.Join(err, copyUnder(tw, path.Join("steps", step.Name), l.artifacts[i]))
	}
	if err := errors.Join(err, tw.Close()); err != nil {
		l.trajectory.note("The artifacts were not kept: " + err.Error())
		return nil
	}
	return all
}

func copyUnder(tw *tar.Writer, dir string, from archive) error {
	for tr := tar.NewReader(bytes.NewReader(from)); ; {
		h, err := tr.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if h.Name, h.Format = path.Join(dir, h.Name), tar.FormatUnknown; h.Typeflag == tar.TypeLink {
			h.Linkname = path.Join(dir, h.Linkname)
		}
		if err := tw.WriteHeader(h); err != nil {
			return err
		}
		if _, err := io.Copy(tw, tr); err != nil {
			return err
		}
	}
}
