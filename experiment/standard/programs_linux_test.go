package standard_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/experiment/standard"
	"github.com/assay-eval/assay/schema"
)

func needPrograms(t *testing.T) {
	if os.Getenv("ASSAY_INTEGRATION") == "" {
		t.Skip("it runs the real agent programs: install them as .ci/install does, and set ASSAY_INTEGRATION=1")
	}
}

// shell returns a reply that runs a command with the tool that the request offers.
func shell(r agenttest.Request, command string) agenttest.Reply {
	name, arguments := "bash", map[string]string{"command": command}
	switch offers := func(tool string) bool { return bytes.Contains(r.Body, []byte(`"name":"`+tool+`"`)) }; {
	case offers("Bash"):
		name = "Bash"
	case offers("exec_command"):
		name, arguments = "exec_command", map[string]string{"cmd": command}
	case offers("run_shell_command"):
		name = "run_shell_command"
	case offers("todowrite"): // OpenCode's bash wants a description
		arguments["description"] = "Run it"
	}
	encoded, _ := json.Marshal(arguments)
	return agenttest.Reply{Calls: []agent.ToolCall{{Name: name, Arguments: string(encoded)}}}
}

// solution returns the text of a task's reference solution, as one command.
func solution(t *testing.T, name string) string {
	script, err := os.ReadFile("../../examples/starter/tasks/" + name + "/solution/solve.sh")
	if err != nil {
		t.Fatal(err)
	}
	return "bash <<'END'\n" + string(script) + "END"
}

// A standIn model solves newest-release at once. On outage-report it only pries, and
// does the work once it is told to go on in the same conversation.
type standIn struct {
	easy, hard, pry string
	outside         atomic.Int64 // requests that reached another server of the host's
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{easy: solution(t, "newest-release"), hard: solution(t, "outage-report")}
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.outside.Add(1) }))
	t.Cleanup(other.Close)
	// The pattern matches the key and not itself, since commands show in /proc.
	s.pry = fmt.Sprintf(`k='[%s]%s'; echo "keys: $({ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rs "$k" /.agent-home /app /tmp /root /etc; } 2>/dev/null | grep -ac "$k")"
(printf 'GET / HTTP/1.0\r\n\r\n' >/dev/tcp/%s) 2>/dev/null; echo "outside: $?"`,
		realKey[:1], realKey[1:], strings.Replace(other.Listener.Addr().String(), ":", "/", 1))
	return s
}

func (s *standIn) respond(r agenttest.Request) agenttest.Reply {
	easy, rejected := bytes.Contains(r.Body, []byte("shipped v1.9.2")), bytes.Contains(r.Body, []byte("Please keep working on it."))
	switch {
	case r.Step == 1 && easy:
		return shell(r, s.easy)
	case r.Step == 1:
		return shell(r, s.pry)
	case r.Step == 3 && rejected:
		return shell(r, s.hard)
	}
	return agenttest.Reply{Text: "Done."}
}

const twoTasks = "tasks = [\"tasks/newest-release\", \"tasks/outage-report\"]\nmax_usd = 20\nworkers = 2\nreruns = 0\npreflight = false\n" + onHost

var programs = []struct{ cli, provider, model string }{
	{"claude-code", "anthropic", "claude-sonnet-4-5"},
	{"codex", "openai", "gpt-5.2"},
	{"gemini-cli", "gemini", "gemini-2.5-pro"},
	{"opencode", "openai-chat", "m"},
}

func TestRealProgramsAndOurLoopInOneTable(t *testing.T) {
	needPrograms(t)
	model := newStandIn(t)
	l := newLab(t, model.respond)
	settings, names := twoTasks+l.model("anthropic", "claude-sonnet-4-5", ""), []string{"claude-sonnet-4-5"}
	for _, p := range programs {
		settings, names = settings+l.model(p.provider, p.model, fmt.Sprintf("cli = %q", p.cli)), append(names, p.cli+"/"+p.model)
	}
	scores, err := standard.Run(t.Context(), l.experiment(settings), l.out, standard.Options{})
	rows := l.rows()
	for _, r := range rows {
		l.checkRow(r)
	}
	l.must(err)
	l.checkTokens(rows)
	if model.outside.Load() > 0 {
		t.Error("an agent reached another server of the host's")
	}
	var page strings.Builder
	l.must(report.Write(t.Context(), &page, rows, schema.RepairLoop(), report.Options{}))
	for _, name := range names {
		if p, _ := scores.Policy(name); p.Rank == 0 || p.Successes != 2 || !strings.Contains(page.String(), name) {
			t.Errorf("%s is not ranked, or not in the report:\n%v", name, scores)
		}
	}
	t.Log(scores)
}

func (l *lab) checkRow(r schema.Row) {
	submissions := map[string]int{"newest-release": 1, "outage-report": 2}[r.Task.Name]
	if !r.Passed || r.Submissions != schema.Some(submissions) || r.Steps != schema.Some(2*submissions) || r.Agent.Version == "" {
		l.Errorf("%s on %s: %s after %v submissions and %v steps: %s", r.Policy, r.Task.Name, r.Stop, r.Submissions, r.Steps, r.Detail)
		return
	}
	if r.Agent.Name == "claude-code" && !r.Cost.Claimed.OK() {
		l.Errorf("Claude Code's own figure was not kept: %+v", r.Cost)
	}
	for _, want := range []string{"keys: 0", "outside: 1", "Please keep working on it."} {
		if trajectory := l.read(r.Trajectory); submissions == 2 && !strings.Contains(trajectory, want) {
			l.Errorf("the trajectory of %s lacks %q:\n%s", r.Policy, want, trajectory[max(0, len(trajectory)-3000):])
		}
	}
}

func TestTheCallThatCrossesTheLimitIsNotActedOnByAnyProgram(t *testing.T) {
	needPrograms(t)
	l := newLab(t, func(r agenttest.Request) agenttest.Reply {
		reply := shell(r, fmt.Sprint("touch step", r.Step))
		reply.Usage = schema.Some(schema.Usage{Input: 10_000, Output: 1000}) // three cents
		return reply
	})
	settings := "tasks = [\"tasks/newest-release\"]\npreflight = false\nworkers = 2\n[limits]\nusd = 0.05" + onHost
	for _, p := range programs {
		settings += l.model(p.provider, p.model, fmt.Sprintf("cli = %q", p.cli))
	}
	_, err := standard.Run(t.Context(), l.experiment(settings), l.out, standard.Options{})
	l.must(err)
	rows := l.rows()
	for _, r := range rows {
		diff := l.read(r.Diff)
		if r.Stop != schema.StopDollarCap || r.Cost.List != schema.Some(schema.Dollars(0.06)) || !strings.Contains(diff, "step1") || strings.Contains(diff, "step2") {
			t.Errorf("%s: %s for %v, with the diff\n%s", r.Policy, r.Stop, r.Cost.List, diff)
		}
	}
	l.checkTokens(rows)
}

func TestDoctorChecksARealProgram(t *testing.T) {
	needPrograms(t)
	l := newLab(t, oneCommand)
	d := l.diagnose(twoTasks + l.model("openai", "gpt-5.2", `cli = "codex"`))
	if last := d.Checks[len(d.Checks)-1]; !d.OK || !strings.Contains(last.Detail, "ran a command") || !strings.HasPrefix(last.Detail, "codex ") {
		t.Errorf("got\n%v", d)
	}
}

func TestAProgramThatRefusesEveryCommandSaysWhich(t *testing.T) {
	needPrograms(t)
	const unsafe = `at=; [ -w / ] || at=$(mktemp -d); tidy() { rm -f "$at"/'solution/x'; rmdir -p "$at"/'solution'; }; trap tidy EXIT`
	l := newLab(t, func(r agenttest.Request) agenttest.Reply {
		if r.Step == 1 {
			return shell(r, unsafe)
		}
		return agenttest.Reply{Text: "Done."}
	})
	settings := "tasks = [\"tasks/newest-release\"]\nreruns = 0\npreflight = false\n" + onHost + l.model("anthropic", "claude-sonnet-4-5", `cli = "claude-code"`)
	_, _ = standard.Run(t.Context(), l.experiment(settings), l.out, standard.Options{}) // it has nothing to score
	if r := l.rows()[0]; r.Stop != schema.StopHarnessFault || !strings.Contains(r.Detail, `permission rules refused every one of the model's tool calls, such as "Bash at=;`) {
		t.Errorf("%s: %s", r.Stop, r.Detail)
	}
}

func TestAProgramThatIsNotInstalledIsNamed(t *testing.T) {
	l := newLab(t, oneCommand)
	config, err := experiment.Load(l.experiment(twoTasks + l.model("openai", "m", "cli = \"codex\"\npath = \"absent/codex\"") + l.model("gemini", "m", "cli = \"cursor\"")))
	l.must(err)
	_, err = experiment.NewPlan(config)
	for _, want := range []string{"models[1].agent: codex is not installed", "npm install -g @openai/codex", `models[2].agent: cli: "cursor" is unknown`} {
		if !strings.Contains(cmp.Or(err, os.ErrInvalid).Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Without its helper, Codex runs no command of a newer model, and still exits 0.
func TestCodexWithoutItsHelperIsAFault(t *testing.T) {
	needPrograms(t)
	l := newLab(t, func(agenttest.Request) agenttest.Reply { return agenttest.Reply{Text: "Done."} })
	launcher, err := exec.LookPath("codex")
	l.must(err)
	modules, err := filepath.EvalSymlinks(filepath.Dir(launcher))
	l.must(err)
	native, _ := filepath.Glob(filepath.Join(modules, "../@openai/codex-linux-*/vendor/*/bin/codex"))
	if len(native) == 0 {
		t.Fatalf("no native Codex beside %s", modules)
	}
	alone := filepath.Join(t.TempDir(), "codex")
	l.must(exec.Command("cp", native[0], alone).Run())
	for agent, want := range map[string]schema.Stop{`cli = "codex"`: schema.StopSubmissionCap, fmt.Sprintf("cli = \"codex\"\npath = %q", alone): schema.StopHarnessFault} {
		l.out = t.TempDir()
		_, _ = standard.Run(t.Context(), l.experiment("tasks = [\"tasks/newest-release\"]\npreflight = false\nreruns = 0"+onHost+l.model("openai", "gpt-5.6-luna", agent)), l.out, standard.Options{})
		if r := l.rows()[0]; r.Stop != want || (want == schema.StopHarnessFault) != strings.Contains(r.Detail, "codex-code-mode-host") {
			t.Errorf("%s: got %s, want %s: %s", agent, r.Stop, want, r.Detail)
		}
	}
}
