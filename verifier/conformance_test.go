package verifier_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"testing"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/memory"
	"github.com/assay-eval/assay/verifier"
	"github.com/assay-eval/assay/verifier/verifiertest"
)

func TestDeclaredVerifiersConform(t *testing.T) {
	for name, files := range map[string]tasktest.Files{
		"script": nil,
		"rubric": {
			"tests/test.sh": tasktest.Absent,
			"task.toml":     "[[rubric.criteria]]\nname = 'right'\nweight = 1\ncommand = 'touch seen; grep -x 42 answer.txt'\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			boxes := tasktest.Sandboxes(t)
			verifiertest.Run(t, verifiertest.Config{
				Verifier: verifier.New(verifier.Options{Sandboxes: boxes}), Task: tasktest.Load(t, files), Sandboxes: boxes,
				Solve: func(ctx context.Context, box sandbox.Sandbox) error {
					_, err := box.Exec(ctx, sandbox.Command{Args: []string{"bash", "-c", "echo 42 >answer.txt"}})
					return err
				},
			})
		})
	}
}

// Custom makes a sound verifier of one that is careless with files and scores.
func TestCustomConforms(t *testing.T) {
	careless := func(_ context.Context, sub verifier.Submission) (verifier.Verdict, error) {
		box := sub.Sandbox
		err := box.CopyOut(t.Context(), "/app/answer.txt", io.Discard)
		if fake, ok := box.(*memory.Sandbox); ok {
			fake.RemoveAll("/app")
		}
		if errors.Is(err, fs.ErrNotExist) {
			return verifier.Verdict{Feedback: "the answer is 42"}, nil
		}
		return verifier.Verdict{Passed: true}, err
	}
	verifiertest.Run(t, verifiertest.Config{
		Verifier: &verifier.Custom{Name: "careless/1", Verifier: verifier.Func(careless)},
		Task:     tasktest.Load(t, nil), Sandboxes: verifier.Sandboxes{Provider: memory.Provider{}},
		Solve: func(_ context.Context, box sandbox.Sandbox) error {
			return box.(*memory.Sandbox).WriteFile("answer.txt", []byte("42"))
		},
	})
}

func TestCustomLeavesAnImpossibleScoreUngraded(t *testing.T) {
	box, err := memory.Provider{}.Start(t.Context(), sandbox.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	sub := verifier.Submission{Task: tasktest.Load(t, nil), Sandbox: box}
	for _, given := range []verifier.Verdict{{Score: 85}, {Score: -1}, {Score: math.NaN()}, {Passed: true, Score: 0.5}} {
		custom := &verifier.Custom{Name: "v", Verifier: verifier.Func(func(context.Context, verifier.Submission) (verifier.Verdict, error) {
			return given, nil
		})}
		if v, err := custom.Verify(t.Context(), sub); err == nil || v.Passed {
			t.Errorf("%+v gave %+v, %v", given, v, err)
		}
	}
}
