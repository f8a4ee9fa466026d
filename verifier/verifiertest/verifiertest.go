// Package verifiertest holds a [verifier.Verifier] to its contract. Whether it
// grades a given task well is a question for package audit.
package verifiertest

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"sync"
	"testing"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// Config describes the verifier under test. Every field is required.
type Config struct {
	Verifier verifier.Verifier

	// Task is one that the verifier fails as it stands, and passes after Solve.
	Task  *task.Task
	Solve func(context.Context, sandbox.Sandbox) error

	// Sandboxes starts the task. Its sandboxes must fork and describe themselves,
	// as those of package memory do.
	Sandboxes verifier.Sandboxes
}

// Run runs the suite as subtests of t.
func Run(t *testing.T, config Config) {
	for _, check := range []struct {
		name string
		run  func(suite)
	}{
		{"Grades", suite.grades},
		{"Concurrent", suite.concurrent},
		{"FaultIsNoFailure", suite.faults},
		{"WithoutFork", suite.withoutFork},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(suite{t, config}) })
	}
}

type suite struct {
	*testing.T
	Config
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) start(solved bool) sandbox.Sandbox {
	s.Helper()
	box, err := s.Sandboxes.Start(s.Context(), s.Task)
	s.must(err)
	s.Cleanup(func() { s.must(box.Close(context.Background())) })
	if solved {
		s.must(s.Solve(s.Context(), box))
	}
	return box
}

// files describes all that an agent would find where it works, and where tests
// and rewards go.
func (s suite) files(box sandbox.Sandbox) map[string]string {
	s.Helper()
	found := map[string]string{}
	for _, dir := range []string{box.(sandbox.Describer).Describe().WorkDir, "/tests", "/logs"} {
		var archive bytes.Buffer
		if err := box.CopyOut(s.Context(), dir, &archive); !errors.Is(err, fs.ErrNotExist) {
			s.must(err)
		}
		for r := tar.NewReader(&archive); ; {
			h, err := r.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			s.must(err)
			data, err := io.ReadAll(r)
			s.must(err)
			found[h.Name] = fmt.Sprint(h.Mode, h.Linkname, string(data))
		}
	}
	return found
}

// expect grades a submission, and checks that its verdict holds together.
func (s suite) expect(sub verifier.Submission, pass bool) {
	s.Helper()
	v, err := s.Verifier.Verify(s.Context(), sub)
	switch {
	case err != nil:
		s.Errorf("the submission was left ungraded: %v", err)
	case v.Passed != pass:
		s.Errorf("Passed is %t, want %t: %s", v.Passed, pass, v.Output)
	case !(v.Score >= 0 && v.Score <= 1) || v.Passed != (v.Score == 1):
		s.Errorf("the score is %v with Passed %t; it must be from 0 to 1, and 1 exactly for a pass", v.Score, v.Passed)
	case v.Feedback.Sentence() == verifier.Unsatisfied.Sentence() && v.Feedback != "" && v.Feedback != verifier.Unsatisfied:
		s.Errorf("the feedback %q is not one of the classes", v.Feedback)
	case v.JudgeCost.Nanos() < 0:
		s.Errorf("the judge's cost is %v", v.JudgeCost)
	}
}

// grades follows the repair loop: a rejection, more work, and a pass.
func (s suite) grades() {
	box := s.start(false)
	for _, solved := range []bool{false, true} {
		if solved {
			s.must(s.Solve(s.Context(), box))
		}
		before := s.files(box)
		s.expect(verifier.Submission{Task: s.Task, Sandbox: box}, solved)
		if !maps.Equal(before, s.files(box)) {
			s.Error("grading changed the agent's files, or left tests or rewards among them: grade in a fork")
		}
	}
}

func (s suite) concurrent() {
	var wg sync.WaitGroup
	defer wg.Wait()
	for i := range 4 {
		solved := i%2 == 0
		box := s.start(solved)
		wg.Go(func() { s.expect(verifier.Submission{Task: s.Task, Sandbox: box}, solved) })
	}
}

func (s suite) faults() {
	box := s.start(true)
	ended, cancel := context.WithCancel(s.Context())
	cancel()
	if v, err := s.Verifier.Verify(ended, verifier.Submission{Task: s.Task, Sandbox: box}); err == nil && !v.Passed {
		s.Error("an ended context failed the submission; it must leave it ungraded, with an error")
	}
	s.must(box.Close(s.Context()))
	if _, err := s.Verifier.Verify(s.Context(), verifier.Submission{Task: s.Task, Sandbox: box}); err == nil {
		s.Error("a submission was graded though its sandbox was gone")
	}
}

// unforked hides a sandbox's Fork.
type unforked struct {
	sandbox.Sandbox
	sandbox.Describer
}

func (s suite) withoutFork() {
	box := s.start(true)
	sub := verifier.Submission{Task: s.Task, Sandbox: unforked{box, box.(sandbox.Describer)}}
	if checker, ok := s.Verifier.(verifier.Checker); !ok || checker.Check(sub) == nil {
		before := s.files(box)
		if _, err := s.Verifier.Verify(s.Context(), sub); err != nil {
			s.Errorf("it refuses a sandbox that cannot fork only once the work is paid for; say so in Check: %v", err)
		}
		if !maps.Equal(before, s.files(box)) {
			s.Error("grading in place changed files that the agent will see again: refuse unless Only is set")
		}
	}
	sub.Only = true
	s.expect(sub, true)
}
