package agent_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/boxtest"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
)

const (
	added   = "diff --git a/answer.txt b/answer.txt\nnew file mode 100644\n--- /dev/null\n+++ b/answer.txt\n@@ -0,0 +1,1 @@\n"
	changed = "diff --git a/answer.txt b/answer.txt\n--- a/answer.txt\n+++ b/answer.txt\n@@ -1,1 +1,1 @@\n-41\n+42\n"
)

var litteringTests = tasktest.Files{"tests/test.sh": "touch /app/litter\n" + tasktest.Test(tasktest.Check)}

func TestFinalAndStepDiffs(t *testing.T) {
	a := attempt(schema.Limits{Submissions: 2}, runs("echo 41 >answer.txt"), done, runs("ls"), runs("echo 42 >answer.txt"), done)
	a.Task = tasktest.Load(t, litteringTests)
	a.Sandbox, a.Verifier, a.StepDiffs = boxtest.Start(t, a.Task), nil, true
	result := run(t, a)
	if !result.Row.Passed || string(result.Diff) != added+"+42\n" {
		t.Errorf("stop %s, with the diff\n%s", result.Row.Stop, result.Diff)
	}
	var trajectory struct {
		Steps []struct{ Extra struct{ Diff string } }
	}
	if err := json.Unmarshal(result.Trajectory, &trajectory); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, step := range trajectory.Steps {
		got = append(got, step.Extra.Diff)
	}
	if want := []string{"", "", added + "+41\n", "", "", "", changed, ""}; !slices.Equal(got, want) {
		t.Errorf("got the step diffs %q, want %q", got, want)
	}
}

func TestArtifactsAreThoseOfTheLastSubmission(t *testing.T) {
	keep := func(second string) agent.Result {
		a := attempt(schema.Limits{Submissions: 2}, runs("echo 41 >answer.txt; echo first >out"), done, runs("echo 42 >answer.txt; "+second), done)
		a.Task = tasktest.Load(t, tasktest.Files{"task.toml": `artifacts = ["out"]`})
		a.Sandbox, a.Verifier, a.KeepArtifacts = boxtest.Start(t, a.Task), nil, true
		return run(t, a)
	}
	if got := string(keep("echo second >out").Artifacts); !strings.Contains(got, "second") || strings.Contains(got, "first") {
		t.Errorf("the archive is %q", strings.ReplaceAll(got, "\x00", ""))
	}
	got := keep("truncate -s 65M out")
	if !got.Row.Passed || got.Artifacts != nil || !strings.Contains(string(got.Trajectory), "submission 2 were not kept: they are larger than the limit of 64 MiB") {
		t.Errorf("stop %s, with %d bytes of artifacts and the trajectory\n%s", got.Row.Stop, len(got.Artifacts), got.Trajectory)
	}
}

func TestOneShotInASandboxThatCannotFork(t *testing.T) {
	a := attempt(schema.Limits{Submissions: 1}, runs("echo 42 >answer.txt"), done)
	a.Task = tasktest.Load(t, litteringTests)
	box := boxtest.Start(t, a.Task)
	a.Verifier, a.Sandbox = nil, struct {
		sandbox.Sandbox
		sandbox.Describer
	}{box, box.(sandbox.Describer)}
	if result := run(t, a); !result.Row.Passed || string(result.Diff) != added+"+42\n" {
		t.Errorf("stop %s, with the diff\n%s", result.Row.Stop, result.Diff)
	}
}

// Were these faults, the attempt would be rerun until the model did better.
func TestAModelThatWrecksItsSandboxFails(t *testing.T) {
	for _, wreck := range []string{"rm -rf /app", "rm -rf /app; touch /app", "rm -f /usr/bin/bash"} {
		a := attempt(schema.Limits{Submissions: 2}, runs(wreck), runs("ls"), done)
		a.Task = tasktest.Load(t, nil)
		a.Sandbox, a.Verifier = boxtest.Start(t, a.Task), nil
		if r := run(t, a).Row; r.Stop != schema.StopSubmissionCap {
			t.Errorf("after %q: stop %s, %s", wreck, r.Stop, r.Detail)
		}
	}
}

// The example has no Output comment, since it would fail on a host that cannot isolate.
func TestExampleRun(t *testing.T) {
	boxtest.Start(t, tasktest.Load(t, nil)) // skips on such a host
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	stdout := os.Stdout
	os.Stdout = file
	ExampleRun()
	os.Stdout = stdout
	if got, err := os.ReadFile(file.Name()); err != nil || !strings.HasPrefix(string(got), "passed 1 <nil>\ndiff --git") {
		t.Errorf("got %q, %v", got, err)
	}
}
