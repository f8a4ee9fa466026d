package standard_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/experiment/standard"
	"github.com/assay-eval/assay/internal/enginetest"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
)

func command(script string) string { return "command = '''" + script + "'''" }

// answer has [tasktest.CommandAgent] write 41, and 42 once that is rejected.
func answer(r agenttest.Request) agenttest.Reply {
	switch {
	case !bytes.Contains(r.Body, []byte("turn 1")):
		return agenttest.Reply{Text: "done"}
	case bytes.Contains(r.Body, []byte("keep working")):
		return agenttest.Reply{Text: "echo 42 | tee answer.txt"}
	}
	return agenttest.Reply{Text: "echo 41 | tee answer.txt"}
}

func (l *lab) runCommand(script, sandbox string, files tasktest.Files) schema.Row {
	l.Helper()
	settings := fmt.Sprintf("tasks = [%q]\nreruns = 0\npreflight = false\n", tasktest.Write(l, "answer", files))
	_, err := standard.Run(l.Context(), l.experiment(settings+sandbox+l.model("openai-chat", "m", command(script))), l.out, standard.Options{})
	rows := l.rows()
	if len(rows) != 1 {
		l.Fatalf("%d rows, and the error %v", len(rows), err)
	}
	return rows[0]
}

func TestACommandReachesOnlyTheProxyOnEveryBackEnd(t *testing.T) {
	for _, kind := range []string{"namespace", "containerd", "docker"} {
		t.Run(kind, func(t *testing.T) {
			l, image := newLab(t, answer), "host"
			switch t.Setenv("ASSAY_CACHE", t.TempDir()); kind {
			case "containerd":
				t.Setenv("CONTAINERD_ADDRESS", enginetest.Containerd(t))
			case "docker":
				t.Setenv("DOCKER_HOST", enginetest.Docker(t))
				t.Setenv("ASSAY_DOCKER_NETWORK", "host")
			}
			if kind != "namespace" {
				image = enginetest.NewRegistry(t).Push("tools", enginetest.Image(t))
			}
			// Both the task and the experiment ask for the network, and still it has none.
			direct := strings.Replace(strings.TrimPrefix(l.server.URL, "http://"), ":", "/", 1)
			row := l.runCommand("! (: >/dev/tcp/"+direct+") 2>/dev/null || exit 7"+tasktest.CommandAgent,
				fmt.Sprintf("[sandbox]\nkind = %q\nnetwork = true\nimages = { host = %q }\n", kind, image), nil)
			if !row.Passed || row.Submissions != schema.Some(2) || row.Policy != "command/m" || row.Sandbox.Kind != kind || row.Sandbox.Network {
				t.Errorf("got %s after %v submissions, in %+v: %s", row.Stop, row.Submissions, row.Sandbox, row.Detail)
			}
			l.checkTokens([]schema.Row{row})
		})
	}
}

func TestABrokenProgramIsAFaultWhateverItsStatus(t *testing.T) {
	for script, want := range map[string]string{
		"echo 42 >answer.txt": "it made no call",
		"no-such-agent":       "command not found",
		"(" + tasktest.CommandAgent + "); echo crashed >&2; exit 3": "exit status 3",
		strings.Replace(tasktest.CommandAgent, `"m"`, `"other"`, 1): "none of its calls was answered",
	} {
		if row := newLab(t, answer).runCommand(script, onHost, nil); row.Stop != schema.StopHarnessFault || !strings.Contains(row.Detail, want) {
			t.Errorf("want a fault with %q, and got %s: %s", want, row.Stop, row.Detail)
		}
	}
}

func TestAProgramIsStillWhileItIsGraded(t *testing.T) {
	// What it leaves running would change the file, and call, during the slow tests.
	script := "(" + tasktest.CommandAgent + ")\n(sleep 0.3; echo late >late.txt;" + tasktest.CommandAgent + ") >/dev/null 2>&1 &"
	l := newLab(t, answer)
	row := l.runCommand(script, "[limits]\nsubmissions = 1"+onHost, tasktest.Files{"tests/test.sh": "sleep 1\n" + tasktest.Test(tasktest.Check)})
	if diff := l.read(row.Diff); row.Stop != schema.StopFailed || len(l.server.Billed()) != 2 || strings.Contains(diff, "late") {
		t.Errorf("got %s after %d calls, and the diff\n%s", row.Stop, len(l.server.Billed()), diff)
	}
}

func TestASideCallIsPricedAtItsOwnRate(t *testing.T) {
	l := newLab(t, func(agenttest.Request) agenttest.Reply {
		return agenttest.Reply{Text: "done", Usage: schema.Some(schema.Usage{Input: 100, Output: 100})}
	})
	script := "(" + strings.Replace(tasktest.CommandAgent, `"m"`, `"side"`, 1) + ")" + tasktest.CommandAgent
	row := l.runCommand(script, "[limits]\nsubmissions = 1"+onHost, nil)
	if want := schema.Dollars(0.0002 + 0.0012); row.Cost.List != schema.Some(want) || row.Calls[0].Model != "side" {
		t.Errorf("got %+v and the calls %+v, want %v", row.Cost, row.Calls, want)
	}
}
