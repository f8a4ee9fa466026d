package agent

import (
	"fmt"

	"github.com/assay-eval/assay/internal/testoutput"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// Grading is one run of the tests, or of the visible check, on an attempt's work. It is
// for people. Its output can give the hidden tests away, so it is no part of the row or
// the trajectory, and no model, judge or strategy is shown it.
type Grading struct {
	Submission int    `json:"submission"`     // that it was made for, from 1
	Step       string `json:"step,omitzero"`  // of a multi-step task
	Check      bool   `json:"check,omitzero"` // it is the visible check's

	Passed bool                `json:"passed"`
	Score  schema.Opt[float64] `json:"score,omitzero"`
	Rubric *schema.Rubric      `json:"rubric,omitzero"`

	// Error is why there is no verdict, if there is none.
	Error string `json:"error,omitzero"`

	TimedOut bool `json:"timed_out,omitzero"`
	ExitCode int  `json:"exit_code,omitzero"` // of tests/test.sh or the check

	// Output is what was printed, without the attempt's Secrets. Of more than 32 KiB it
	// holds the first and last 16, and a line between them that counts the Omitted bytes.
	// It is missing only if it was not stored.
	Output  schema.Opt[string] `json:"output,omitzero"`
	Omitted int64              `json:"omitted_bytes,omitzero"`
}

// String gives the verdict in a sentence.
func (g Grading) String() string {
	text := fmt.Sprintf("Submission %d", g.Submission)
	if g.Step != "" {
		text += ", step " + g.Step + ","
	}
	switch {
	case g.Error != "" && g.Check:
		return text + " has no verdict of the check: " + g.Error
	case g.Error != "":
		return text + " has no grade: " + g.Error
	case g.Check && g.Passed:
		return text + " was accepted by the check."
	case g.Check:
		text += " was rejected by the check"
	case g.Passed:
		return text + " passed the tests."
	default:
		text += " failed the tests"
	}
	if score := g.Score.Or(0); score > 0 {
		text += ", with a score of " + words.Percent(score)
	}
	if g.TimedOut {
		text += " (timed out)"
	} else if g.ExitCode != 0 {
		text += fmt.Sprintf(" (exit status %d)", g.ExitCode)
	}
	return text + "."
}

// keepGrading records what the tests made of the step under way.
func (l *loop) keepGrading(v verifier.Verdict, err error) {
	g := l.grading(v, err)
	if g.Submission = len(l.row.Checkpoints) + 1; len(l.Task.Steps) > 0 {
		g.Step = l.Task.Steps[l.sequence.Index()].Name
	}
	l.gradings = append(l.gradings, g)
}

// keepCheck records what the visible check made of the last submission. If that has not
// been graded yet, it is the first.
func (l *loop) keepCheck(v verifier.Verdict, err error) {
	g := l.grading(v, err)
	g.Submission, g.Check = max(len(l.row.Checkpoints), 1), true
	l.gradings = append(l.gradings, g)
}

func (l *loop) grading(v verifier.Verdict, err error) Grading {
	output, omitted := testoutput.Keep(v.Output, l.Secrets)
	g := Grading{TimedOut: v.TimedOut, ExitCode: v.ExitCode, Output: schema.Some(output), Omitted: omitted}
	switch {
	case err != nil:
		g.Error = l.publishable(err)
	case v.Passed:
		g.Passed, g.Score, g.Rubric = true, schema.Some(1.0), v.Rubric
	default:
		g.Score, g.Rubric = schema.Some(v.Score), v.Rubric
	}
	return g
}

// publishable returns an error's message as a row may hold it.
func (l *loop) publishable(err error) string {
	return testoutput.Mask(testoutput.Unquoted(err), l.Secrets)
}
