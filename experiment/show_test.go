package experiment_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// ledgerOf writes a row for each "task policy replicate rerun stop".
func ledgerOf(t *testing.T, lines ...string) string {
	t.Helper()
	dir := t.TempDir()
	w, err := ledger.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for i, line := range lines {
		r := schema.Row{ID: fmt.Sprint("id", i)}
		if _, err := fmt.Sscan(line, &r.Task.Name, &r.Model.Name, &r.Replicate, &r.Rerun, &r.Stop); err != nil {
			t.Fatal(err)
		}
		r.Passed = r.Stop == schema.StopPassed
		if err := w.Append(r); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func show(dir, task, policy, attempt string) (*experiment.Shown, error) {
	return experiment.Show(dir, experiment.ShowOptions{Selection: experiment.Selection{Task: task, Policy: policy, Attempt: attempt}})
}

func TestShowTellsABadModelFromABadTask(t *testing.T) {
	dir := ledgerOf(t,
		"easy a 0 0 provider_fault", "easy a 0 1 passed", "easy b 0 0 passed",
		"hard a 0 0 submission_cap", "hard b 0 0 passed",
		"unfair a 0 0 failed", "unfair b 0 0 submission_cap",
		"lone a 0 0 failed", "lone b 0 0 step_cap",
		"long a 0 0 step_cap", "long b 0 0 wall_clock",
		"broken a 0 0 verifier_fault", "broken b 0 0 passed",
		"down a 0 0 sandbox_fault")
	shown, err := show(dir, "", "", "")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range shown.Tasks {
		got = append(got, fmt.Sprint(d.Task, " ", d.Suspect, " ", d.Passed, d.Failed, d.NotCounted))
	}
	want := []string{"broken tests 1 0 1", "unfair task 0 2 0", "long limits 0 1 1", "down setup 0 0 1", "lone unknown 0 2 0", "hard model 1 1 0", "easy none 2 0 1"}
	if diff := cmp.Diff(want, got); diff != "" || shown.Next[0].Task != "broken" || shown.Evidence != nil {
		t.Errorf("%s%+v", diff, shown.Next)
	}
	// One policy's view is still judged by the others, and leads to the pass.
	shown, err = show(dir, "hard", "a", "")
	if err != nil || shown.Tasks[0].Suspect != experiment.SuspectModel || shown.Next[0].Selection != (experiment.Selection{Task: "hard", Policy: "b", Attempt: "1"}) {
		t.Errorf("got %+v, %v", shown, err)
	}
}

func TestShowChoosesAnAttempt(t *testing.T) {
	dir := ledgerOf(t, "t a 1 1 failed", "t a 0 0 passed", "t a 1 0 quota", "t b 0 0 passed", "parser a 0 0 passed")
	for _, c := range [][4]string{
		{"t", "a", "", "id0 is 3"}, {"t", "a", "2", "id2 is 2"}, {"", "", "id1", "id1 is 1"}, {"t", "b", "", "id3 is 1"}, {"parser", "", "1", "id4 is 1"},
		{"Parse", "", "", `no attempt at a task "Parse"; its tasks are parser and t`},
		{"t", "c", "", `t has no attempt of a policy "c"; its policies are a and b`},
		{"t", "a", "4", "numbered from 1 to 3"}, {"t", "b", "id0", "numbered from 1 to 1"},
		{"t", "", "1", "name its task and policy"}, {"", "", "1", "name its task and policy"},
	} {
		shown, err := show(dir, c[0], c[1], c[2])
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(shown.Attempt.ID, " is ", shown.Attempt.Number)
		}
		if !strings.Contains(got, c[3]) {
			t.Errorf("%q: got %s", c, got)
		}
	}
	_, err := show(t.TempDir(), "", "", "")
	wantError(t, err, "is not a run's folder")
}

// text returns what Show prints of the only attempt.
func (l *lab) text() string {
	l.Helper()
	shown, err := show(l.out, "t0", "cheap", "")
	l.must(err)
	var b strings.Builder
	l.must(shown.Write(&b))
	return b.String()
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestShowPrintsWhatWasStoredAsText(t *testing.T) {
	l := newLab(t, 1)
	l.run(model("cheap"), attempterFunc(func(context.Context, experiment.Job, spend.Meter) (experiment.Result, error) {
		return experiment.Result{
			Row: schema.Row{Stop: schema.StopSubmissionCap, Checkpoints: []schema.Checkpoint{{Submission: 1}}},
			Trajectory: []byte(`{"steps": [null, {"source": "agent", "extra": {"submission": {"submission": 1}},
				"tool_calls": [{"tool_call_id": "1", "function_name": "bash\u001b[2J", "arguments": {"command": "ls"}}, {"tool_call_id": "2", "function_name": "edit", "arguments": {"path": "p"}}],
				"observation": {"results": [{"source_call_id": "2", "content": "edited"}, {"source_call_id": "1", "content": "1\n2\n3\n4\n5\n6\n7\n8\n"}]}}]}`),
			Diff:     []byte("+a\r\n+\xff\n"),
			Gradings: []agent.Grading{{Submission: 1, Output: schema.Some("\x1b]0;title\a\u009b\u202eFAIL\nNotes")}},
		}, nil
	}))
	text := l.text()
	wantText(t, text, "It used all its submissions.", "    | ls\n    > 1\n    > 2\n    > 3\n    > [2 lines not shown]\n    > 6\n    > 7\n    > 8\n",
		"    | {\"path\": \"p\"}\n    > edited\n  Submission 1 failed the tests.\n", "  | +a\\r\n", `  | \x1b]0;title\a\u009b\u202eFAIL`+"\n  | Notes\n")
	if strings.ContainsAny(text, "\x1b\a\r\u009b\u202e") {
		t.Errorf("it could drive a terminal: %q", text)
	}

	file := "out/gradings/" + l.ledger().Rows[0].ID + ".json"
	fixture, err := os.ReadFile("testdata/gradings-v1.json")
	l.must(err)
	l.write(file, string(fixture))
	wantText(t, l.text(), "Submission 1, step one, failed the tests, with a score of 50% (timed out).", "tidy       0.5     0%     model-judged", "[9 bytes omitted",
		"Submission 1 was rejected by the check (exit status 2).\n  Nothing was printed.", "Submission 2, step one, has no grade: no reward\n  | pytest: not found")
	l.write(file, `{"version": 2}`)
	wantText(t, l.text(), "Submission 1 failed the tests.", ".json cannot be read")
	l.must(os.RemoveAll(filepath.Join(l.out, "gradings")))
	wantText(t, l.text(), "Submission 1 failed the tests.", "No test output was stored.")
}

func TestEvidenceStaysInItsFolderAndEndsWithItsRow(t *testing.T) {
	l := newLab(t, 0)
	l.write("private.diff", "private")
	l.write("out/t.json", `{"steps": [{"source": "agent", "message": "one"}, {"source": "agent", "message": "two"}]}`)
	l.write("out/gradings/id.json", `{"version": 1, "gradings": [{"submission": 1}, {"submission": 2, "passed": true}]}`)
	e := experiment.ReadEvidence(schema.Row{
		ID: "id", Trajectory: "t.json", Diff: "../private.diff", Origin: schema.Origin{File: filepath.Join(l.out, "ledger.jsonl")},
		Calibration: &schema.Calibration{}, Steps: schema.Some(1), Submissions: schema.Some(1),
	})
	if e.Diff != "" || len(e.Turns) != 1 || len(e.Gradings) != 1 || len(e.Notes) != 2 {
		t.Errorf("got %+v", e)
	}
}
