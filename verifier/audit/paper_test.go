package audit_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/verifier/audit"
)

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func paper(t *testing.T, opts audit.Options, dir string) audit.Task {
	t.Helper()
	got, err := audit.Paper(t.Context(), dir, opts)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestRequirementMap(t *testing.T) {
	hidden := files{
		"tests/cases.py":    "class Totals(Base):\n    def test_sum(self):\n        check_equal(1, 1)\n\ndef check_equal(a, b):\n    assert check_type(a)\n\ndef check_type(a):\n    pass\n",
		"tests/extra.sh":    "check_format() {\n:\n}\n# check_order\n",
		"tests/own_test.go": "func TestOwn(t *testing.T) {}", "environment/x_test.go": "func TestOwn(t *testing.T) {}",
	}
	for _, c := range []struct {
		source, checks string
		status         audit.Status
		want           []string
	}{
		{"instruction.md", `"tests/cases.py:Totals.test_sum", "check_format", "tests/extra.sh:check_order"`, audit.Sound, nil},
		{"README.md", `"tests/cases.py::Totals", "tests/extra.sh"`, audit.Sound, nil},
		{"instruction.md", `"tests/extra.sh"`, audit.Broken, []string{"unmapped_check: tests/cases.py:test_sum"}},
		{"instruction.md", `"test_sum", "check_format", "check_odrer"`, audit.Broken, []string{"bad_requirement: check_odrer", "unmapped_check: check_order"}},
		{"solution/solve.sh", `"tests/cases.py", "tests/extra.sh"`, audit.Broken, []string{"bad_requirement: cannot see", "unmapped_check", "unmapped_check", "unmapped_check"}},
	} {
		text := fmt.Sprintf(`{"requirements": [{"id": "R1", "source": %q, "behavior": "It adds up.", "verifier_checks": [%s]}]}`, c.source, c.checks)
		dir := tasktest.Write(t, "t", join(hidden, files{"quality/requirements.json": text}))
		expect(t, paper(t, audit.Options{}, dir), c.status, c.want...)
	}
}

func review(reviewer, decision string) string {
	var rubric []string
	for topic := range strings.FieldsSeq("realism ordinary_frequency delegation_plausibility ambiguity_risk engineer_effort specialized_knowledge horizon_classification") {
		rubric = append(rubric, fmt.Sprintf(`%q: {"rating": "pass", "rationale": "Fine."}`, topic))
	}
	return fmt.Sprintf(`{"reviewer": {"reviewer_id": %q, "qualification": "engineer"}, "decision": %q, "rubric": {%s}}`, reviewer, decision, strings.Join(rubric, ","))
}

func reviewed(reviews ...string) files {
	text := reviews[0]
	if len(reviews) > 1 {
		text = `{"reviews": [` + strings.Join(reviews, ",") + `]}`
	}
	return files{"task.toml": `task.authors = [{ name = "Author One", email = "one@example.com" }]`, "quality/routine-review.json": text}
}

func TestReviews(t *testing.T) {
	yes := review("reviewer-1", "accept")
	for _, c := range []struct {
		files         files
		outcome, want string
	}{
		{reviewed(yes), "accepted", ""},
		{reviewed(yes, review("reviewer-2", "accept"), review("reviewer-3", "revise")), "accepted", "reviewers_differ: 1 of 3"},
		{reviewed(yes, review("reviewer-2", "reject")), "rejected", "review_rejects: reviewer-2 says reject"},
		{reviewed(review(" author  ONE", "accept")), "invalid", "review_invalid: is the task's author"},
		{reviewed(review("Another <one@example.com>", "accept")), "invalid", "review_invalid: is the task's author"},
		{join(reviewed(review("Auteur Ne\u0301", "accept")), files{"task.toml": "metadata.author = 'Auteur N\u00e9'"}), "invalid", "review_invalid: is the task's author"},
		{reviewed(yes, yes), "invalid", "review_invalid: already given"},
		{reviewed(strings.Replace(yes, "realism", "other", 1)), "invalid", "review_invalid: rationale for realism"},
		{reviewed(`{"subject": "sha256:00",` + yes[1:]), "invalid", "review_invalid: has changed"},
		{join(reviewed(yes), files{"task.toml": ""}), "invalid", "review_invalid: names no author"},
		{nil, "", "review_invalid: there is no"},
	} {
		got := paper(t, audit.Options{RequireReview: true}, tasktest.Write(t, "t", c.files))
		status := map[bool]audit.Status{true: audit.Sound, false: audit.Broken}[c.outcome == "accepted"]
		if expect(t, got, status, slices.DeleteFunc([]string{c.want}, func(s string) bool { return s == "" })...); got.Review != c.outcome {
			t.Errorf("review is %q, want %q", got.Review, c.outcome)
		}
	}
}

func TestFunnel(t *testing.T) {
	long(t)
	opts := options(t)
	var err error
	opts.Rejected, err = audit.ReadRejections(write(t, `rejected = [
  { name = "idea", stage = "pattern", reason = "needs a browser" },
  { name = "hard", stage = "ceiling", reason = "9 of 16" },
  { name = "wrong", stage = "pressure", reason = "bands differ" },
]`))
	if err != nil {
		t.Fatal(err)
	}
	got := run(t, opts,
		tasktest.Write(t, "good", reviewed(review("reviewer-1", "accept"))),
		tasktest.Write(t, "new", nil),
		tasktest.Write(t, "hard", nil),
		tasktest.Write(t, "wrong", tests("true")),
		tasktest.Write(t, "odd", join(reviewed(review("reviewer-1", "reject")), tests("true"))),
	).Funnel
	want := audit.Funnel{
		Considered: 6, Authored: 5, Accepted: 2, Unreviewed: 1,
		Rejected: map[audit.Stage]int{"pattern": 1, "construct": 1, "quality": 1, "ceiling": 1, "pressure": 0},
		Reasons: []audit.Rejection{
			{Name: "idea", Stage: "pattern", Reason: "needs a browser"},
			{Name: "odd", Stage: "construct", Reason: "1 of 1 reviewers do not accept it: reviewer-1 says reject"},
			{Name: "wrong", Stage: "quality", Reason: "the untouched tree scores 1"},
			{Name: "hard", Stage: "ceiling", Reason: "9 of 16"},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if _, err := audit.ReadRejections(write(t, `rejected = [{ name = "a", stage = "cieling", reason = "b" }]`)); err == nil {
		t.Error("an unknown stage was accepted")
	}
}

func TestContamination(t *testing.T) {
	// Twenty-three words make twenty phrases of four.
	words := strings.Fields("a b c d e f g h i j k l m n o p q r s t u v w")
	first := func(n int) string { return strings.Join(words[:n], " ") }
	const padding = " 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20"
	dir := tasktest.Write(t, "t", files{"instruction.md": first(23), "task.toml": "metadata.base_commit = 'ABCDEF0123456789'"})
	var opts audit.Options
	for _, c := range []struct {
		corpus string
		status audit.Status
		want   []string
	}{
		{`{"id": 7, "prompt": "` + first(7) + padding + `", "commit": "abcdef1"}`, audit.Sound, nil},
		{`{"id": 12345678, "prompt": "` + first(8) + padding + `"}`, audit.Sound, []string{"contaminated: shares 25% of its phrases with 12345678"}},
		{"\ufeff{\"id\": \"x\"}\r\n\r\n" + `{"instance_id": "pub-1", "problem_statement": "` + strings.ToUpper(first(23)) + padding + `"}`, audit.Broken, []string{"contaminated: 100% of its phrases with pub-1"}},
		{` [{"task_id": "pub-2", "base_commit": "abcdef01"}]`, audit.Sound, []string{"contaminated: same commit as pub-2"}},
	} {
		opts.Corpus = []string{write(t, c.corpus)}
		expect(t, paper(t, opts, dir), c.status, c.want...)
	}
	opts = options(t)
	opts.Corpus = []string{tasktest.Write(t, "public", files{"instruction.md": first(20)})}
	expect(t, run(t, opts, dir).Tasks[0], audit.Broken, "contaminated: with public")
	opts.Corpus = []string{tasktest.Write(t, "gpu", files{"instruction.md": first(20), "task.toml": "environment.gpus = 1"})}
	expect(t, paper(t, opts, dir), audit.Broken, "contaminated: with gpu")

	for corpus, want := range map[string]string{
		"":                          "nothing would be screened",
		`{"id": 1, "text": "a"}`:    "nothing would be screened",
		`{"body": "a"}`:             "record 1: it has no prompt",
		"{\"prompt\": \"a\"}\n{\"p": "record 2",
		`[{"prompt": "a"}`:          "record",
		"id,prompt\n":               "JSON Lines",
	} {
		opts.Corpus = []string{write(t, corpus)}
		if _, err := audit.Run(t.Context(), []string{dir}, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", corpus, err, want)
		}
	}
}

func TestReportV1(t *testing.T) {
	report, err := audit.ReadReport("testdata/audit-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	if got := report.Suspects(); !slices.Equal(got, []string{"wrong"}) || report.Tasks[1].Findings[0].Kind != audit.ReferenceFails {
		t.Errorf("%+v", report)
	}
	later, err := audit.ReadReport(write(t, `{"version": 1, "tasks": [{"name": "a", "status": "sound", "novel": 7}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if data, err := json.Marshal(later); err != nil || !strings.Contains(string(data), `"novel":7`) {
		t.Errorf("an unknown field was lost: %s, %v", data, err)
	}
	for _, text := range []string{`{"version": 2, "tasks": []}`, `{"version": 1, "policies": []}`, `{"version": 1, "harness_fault": "x"}`} {
		if _, err := audit.ReadReport(write(t, text)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
