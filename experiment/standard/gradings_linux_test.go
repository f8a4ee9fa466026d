package standard_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/snapshot"
	"github.com/assay-eval/assay/experiment/standard"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema/export"
)

// The tests print these two, which are in no file or command as they stand.
const (
	hiddenWords = "expected-forty-two"
	passedToken = "token-91c3e7"
	blab        = `echo "$TOKEN" expected-forty-$(echo two)` + "\n"
)

const judgedRubric = `
[[rubric.criteria]]
name = "right"
weight = 0.8
command = '''` + blab + tasktest.Check + `'''
[[rubric.criteria]]
name = "tidy"
weight = 0.2
judge = "Is it tidy?"
files = ["answer.txt"]
`

// repairs answers 41, and 42 once that is rejected. It is the judge too.
func repairs(r agenttest.Request) agenttest.Reply {
	switch {
	case r.Model == "side":
		return agenttest.Reply{Text: "It is neat. SCORE: 1"}
	case bytes.Contains(r.Body, []byte(`"turn `)):
		return answer(r)
	case r.Step%2 == 0:
		return agenttest.Reply{Text: "Done."}
	}
	return agenttest.Bash(fmt.Sprintf("echo %d >answer.txt", min(40+r.Step, 42)))
}

func TestTheTestsOutputIsStoredAndGoesNowhereElse(t *testing.T) {
	const env, said = "[verifier.env]\nTOKEN = '${TOKEN}'\n", `"[withheld] ` + hiddenWords + `\n"`
	const repaired = "Submission 1 failed the tests. " + said + "\nSubmission 2 passed the tests. " + said
	script := tasktest.Files{"task.toml": env, "tests/test.sh": blab + tasktest.Test(tasktest.Check)}
	for name, c := range map[string]struct {
		files           tasktest.Files
		agent, settings string
		want            string
	}{
		"the loop":  {files: script, want: repaired},
		"a program": {files: script, agent: command(tasktest.CommandAgent), want: repaired},
		"a check": {files: script, settings: "check = 'echo unhappy; exit 3'\n",
			want: repaired + "\nSubmission 2 was rejected by the check (exit status 3). \"unhappy\\n\""},
		"no reward": {files: script.With(tasktest.Files{"tests/test.sh": blab}),
			want: "Submission 1 has no grade: grading answer: tests/test.sh wrote neither reward.txt nor reward.json in /logs/verifier (exit status 0) " + said},
		"a timeout": {files: tasktest.Files{"task.toml": "[verifier]\ntimeout_sec = 1\n" + env, "tests/test.sh": blab + tasktest.Check + " || sleep 60\n" + tasktest.Test("true")},
			want: `Submission 1 failed the tests (timed out). "[withheld] ` + hiddenWords + `\ntests/test.sh timed out after 1s\n"`},
		"a rubric": {files: tasktest.Files{"task.toml": env + judgedRubric, "tests/test.sh": tasktest.Absent},
			want: `Submission 1 failed the tests, with a score of 20%. "== right (exit status 1)\n[withheld] ` + hiddenWords + `\n== tidy (the judge's reply)\nIt is neat. SCORE: 1\n"`},
		"steps": {files: script.With(tasktest.Files{
			"task.toml": env + "[[steps]]\nname = 'one'\n[[steps]]\nname = 'two'\n", "instruction.md": tasktest.Absent,
			"steps/one/instruction.md": "Begin.", "steps/two/instruction.md": "Go on.",
		}), want: "Submission 1, step one, failed the tests. " + said + "\nSubmission 1, step two, failed the tests. " + said},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, func(r agenttest.Request) agenttest.Reply {
				if bytes.Contains(r.Body, []byte(hiddenWords)) || bytes.Contains(r.Body, []byte("unhappy")) {
					t.Errorf("%s was sent the tests' output: %s", r.Model, r.Body)
				}
				return repairs(r)
			})
			t.Setenv("TOKEN", passedToken)
			judge := strings.Replace(l.model("openai-chat", "side", ""), "[[models]]", "[judge]", 1)
			settings := fmt.Sprintf("tasks = [%q]\nreruns = 0\npreflight = false\n", tasktest.Write(t, "answer", c.files))
			_, err := standard.Run(t.Context(), l.experiment(settings+c.settings+onHost+"pass_env = ['TOKEN']\n"+judge+l.model("openai-chat", "m", c.agent)), l.out, standard.Options{})
			shown, errShow := experiment.Show(l.out, experiment.ShowOptions{Selection: experiment.Selection{Task: "answer", Attempt: "1"}})
			if errShow != nil {
				t.Fatal(err, errShow)
			}
			var got strings.Builder
			for _, g := range shown.Evidence.Gradings {
				fmt.Fprintf(&got, "%s %q\n", g, g.Output)
			}
			if !strings.Contains(got.String(), c.want) {
				t.Errorf("got\n%swant\n%s", &got, c.want)
			}
			l.checkNothingLeaks()
		})
	}
}

// checkNothingLeaks searches the run's folder, and all that can be published from it.
func (l *lab) checkNothingLeaks() {
	l.Helper()
	public, rows := l.TempDir(), l.rows()
	_, err := export.WriteHarbor(filepath.Join(public, "harbor"), rows)
	l.must(err)
	if _, err := snapshot.Create(l.out, filepath.Join(public, "snapshot"), snapshot.Options{}); rows[0].Passed {
		l.must(err)
	}
	for _, dir := range []string{l.out, public} {
		l.must(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path)
			if bytes.Contains(data, []byte(passedToken)) || bytes.Contains(data, []byte(hiddenWords)) && filepath.Dir(path) != filepath.Join(l.out, "gradings") {
				l.Errorf("%s holds the tests' output or the token", path)
			}
			return err
		}))
	}
}
