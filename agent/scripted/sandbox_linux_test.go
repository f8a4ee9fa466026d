package scripted_test

import (
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/boxtest"
	"github.com/assay-eval/assay/agent/scripted"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

func attempt(t *testing.T, m scripted.Model, tk *task.Task, replicate int) agent.Result {
	t.Helper()
	identity, err := m.Identity()
	if err != nil {
		t.Fatal(err)
	}
	result, err := agent.Run(t.Context(), agent.Attempt{
		Task: tk, Replicate: replicate, Sandbox: boxtest.Start(t, tk), Caller: agent.Caller{Client: m, Model: identity},
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestScript(t *testing.T) {
	tk := tasktest.Load(t, nil)
	peek := scripted.Bash("ls -d /solution /tests 2>/dev/null | wc -l | sed 's/^/found /'")
	result := attempt(t, scripted.Model{Name: "m", Script: []scripted.Action{peek, scripted.Submit, scripted.Reference, peek}}, tk, 0)
	r := result.Row
	if !r.Passed || r.Submissions.Or(0) != 2 || r.Steps.Or(0) != 5 || !r.Model.StandIn {
		t.Errorf("stop %s after %v steps and %v submissions", r.Stop, r.Steps, r.Submissions)
	}
	if trajectory := string(result.Trajectory); strings.Count(trajectory, "found 0") != 2 || !strings.Contains(trajectory, "scripted stand-in") {
		t.Errorf("the sandbox held tests or solutions, or the stand-in is not labelled: %s", trajectory)
	}
	if r := attempt(t, scripted.Model{Name: "m", Script: []scripted.Action{scripted.Submit}}, tk, 0).Row; r.Stop != schema.StopRefused {
		t.Errorf("a script that ran out stopped as %s", r.Stop)
	}
}

func TestAControlIsUndoneBeforeTheNextTry(t *testing.T) {
	tk := tasktest.Load(t, tasktest.Files{
		"solution/solve.sh":              "echo 42 >>answer.txt\n",
		"quality/wrong.sh":               "echo 41 >answer.txt; rm lib.sh\n",
		"quality/negative-controls.json": `{"negative_controls": [{"id": "wrong", "baseline": "base", "setup": "quality/wrong.sh"}]}`,
	})
	repaired := 0
	for replicate := range 6 {
		result := attempt(t, scripted.Model{Name: "m", Skill: 0.4}, tk, replicate)
		if !result.Row.Passed || strings.Contains(string(result.Diff), "lib.sh") {
			t.Errorf("replicate %d stopped as %s, with the diff\n%s", replicate, result.Row.Stop, result.Diff)
		}
		repaired += min(len(result.Row.Checkpoints)-1, 1)
	}
	if repaired == 0 {
		t.Error("no replicate played the control")
	}
}
