package evidence_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/gate/evidence"
	"github.com/assay-eval/assay/schema"
)

const criteria = "testdata/criteria-v1.toml"

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// edited returns a copy of a file, under the same name, with some text replaced.
func edited(t *testing.T, path string, oldNew ...string) string {
	t.Helper()
	text := read(t, path)
	changed := strings.NewReplacer(oldNew...).Replace(text)
	if changed == text {
		t.Fatalf("%s has none of %q", path, oldNew)
	}
	return write(t, filepath.Join(t.TempDir(), filepath.Base(path)), changed)
}

func judge(t *testing.T, f evidence.Files) evidence.Record {
	t.Helper()
	r, err := evidence.Judge(f)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func summary(path string) evidence.Files {
	return evidence.Files{Evidence: []string{path}, Census: "testdata/census.json", Criteria: criteria}
}

func episodes(paths ...string) evidence.Files {
	return evidence.Files{Evidence: paths, Criteria: criteria}
}

// Users keep verdicts under version control and check them in CI, so these must
// be recomputed to the letter by every later release.
func TestVersion1VerdictsStillCheck(t *testing.T) {
	for stored, files := range map[string]evidence.Files{
		"testdata/verdict-v1-summary.json":  summary("testdata/summary.csv"),
		"testdata/verdict-v1-episodes.json": episodes("testdata/episodes.jsonl"),
		"testdata/verdict-v1-no-total.json": episodes(edited(t, "testdata/episodes.jsonl", `"cache_aware"`, `"later"`)),
	} {
		r := judge(t, files)
		if err := r.Check(stored); err != nil {
			t.Error(err)
		}
		if r.CriteriaDigest != schema.Digest([]byte(read(t, criteria))) {
			t.Errorf("%s is not the digest of the criteria file", r.CriteriaDigest)
		}
	}
}

func TestAStoredVerdictsCodesAreChecked(t *testing.T) {
	r, stored := judge(t, summary("testdata/summary.csv")), filepath.Join(t.TempDir(), "verdict.json")
	if err := errors.Join(r.Write(stored), r.Check(stored)); err != nil {
		t.Fatal(err)
	}
	if err := r.Check(edited(t, stored, `"no_intervals"`, `"smoke_set"`)); !errors.Is(err, evidence.ErrDiffers) {
		t.Errorf("an edited code: got %v", err)
	}
}

func TestAnEditedVerdictIsCaught(t *testing.T) {
	const stored = "testdata/verdict-v1-episodes.json"
	r := judge(t, episodes("testdata/episodes.jsonl"))
	for _, edit := range [][]string{
		{`"FAIL"`, `"PASS"`},
		{`"tasks": 12`, `"tasks": 120`},
		{`"version": 1,`, `"version": 1, "verdict": "PASS",`},
		{`"version": 1,`, `"version": 1, "approved": true,`},
		{`"version": 1,`, `"version": 1`},
	} {
		if err := r.Check(edited(t, stored, edit...)); !errors.Is(err, evidence.ErrDiffers) {
			t.Errorf("%q: got %v", edit, err)
		}
	}
	if err := r.Check(edited(t, stored, "\n", "\r\n", "  ", "\t")); err != nil {
		t.Errorf("white space counts as an edit: %v", err)
	}

	loosened := episodes("testdata/episodes.jsonl")
	loosened.Criteria = edited(t, criteria, "0.9", "0.8")
	for _, changed := range []evidence.Files{loosened, episodes(edited(t, "testdata/episodes.jsonl", `"model":"m"`, `"model":"n"`))} {
		if err := judge(t, changed).Check(stored); !errors.Is(err, evidence.ErrDiffers) {
			t.Errorf("a changed input: got %v", err)
		}
	}
}

func TestHowFilesWereSavedNeverChangesTheVerdict(t *testing.T) {
	const table = "testdata/summary.csv"
	for _, edit := range [][]string{
		{"strategy,", "\ufeffstrategy,", "\n", "\r\n"},
		{",", ";", ".", ","},
		{"strategy,n_tasks", "Routing totals\n\n Strategy , N Tasks"},
		{"20.25", "$20.25", "91.5", "91.5%", "\nprice", "\n,,,,,,\nprice"},
	} {
		if err := judge(t, summary(edited(t, table, edit...))).Check("testdata/verdict-v1-summary.json"); err != nil {
			t.Errorf("%q: %v", edit, err)
		}
	}
	lines := strings.Split(read(t, "testdata/episodes.jsonl"), "\n")
	slices.Reverse(lines)
	a := write(t, filepath.Join(t.TempDir(), "a.jsonl"), "\ufeff"+strings.Join(lines[:9], "\r\n"))
	b := write(t, filepath.Join(t.TempDir(), "b.jsonl"), strings.Join(lines[9:], "\n\n"))
	if err := judge(t, episodes(a, b)).Check("testdata/verdict-v1-episodes.json"); err != nil {
		t.Error(err)
	}
}

func TestABlankCostIsNotASaving(t *testing.T) {
	for _, cell := range []string{"", "NaN"} {
		if r := judge(t, summary(edited(t, "testdata/summary.csv", "20.25", cell))); r.Verdict != gate.Untested || r.Provisional != "" {
			t.Errorf("a cost of %q gives %s, provisionally %q", cell, r.Verdict, r.Provisional)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	const table, lines = "testdata/summary.csv", "testdata/episodes.jsonl"
	rules := func(oldNew ...string) evidence.Files {
		return evidence.Files{Evidence: []string{lines}, Criteria: edited(t, criteria, oldNew...)}
	}
	for want, files := range map[string]evidence.Files{
		"summary.csv:2: TotalCost_cacheaware": summary(edited(t, table, "20.25", "cheap")),
		"summary.csv:4: ":                     summary(edited(t, table, ",3,1.8", "")),
		"they may be fractions":               summary(edited(t, table, "91.5", "0.4", "92.0", "0.92", "93.5", "1")),
		"it is no summary table":              summary(edited(t, table, "strategy,", "model,")),
		"episodes.jsonl:37: ":                 episodes(write(t, filepath.Join(t.TempDir(), "episodes.jsonl"), read(t, lines)+`{"version":1,"ta`)),
		`attempt 1 needs "passed"`:            episodes(edited(t, lines, `"passed"`, `"pass"`)),
		`and "attempts"`:                      episodes(edited(t, lines, `"attempts"`, `"tries"`)),
		"two episodes":                        episodes(lines, lines),
		"criteria-v1.toml:5: leeway":          rules("tolerance", "leeway"),
		"criteria-v1.toml: coverage_floor":    rules("0.9", "90"),
		"upgrade Assay":                       rules("= 1\n", "= 2\n"),
		"a census needs":                      {Evidence: []string{table}, Census: edited(t, "testdata/census.json", "router_", "my_")},
		"name the router":                     {Evidence: []string{edited(t, table, "always-frontier", "yours")}},
	} {
		if _, err := evidence.Judge(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The gate's own run of the self-test is among the command's tests.
func TestSelfTestExposesBrokenGates(t *testing.T) {
	if testing.Short() {
		t.Skip("it judges several hundred planted suites")
	}
	v, err := evidence.SelfTest(func(evidence.Files) (gate.Verdict, error) { return gate.Pass, nil })
	if err != nil || v.Valid || v.Positive != 0.5 || v.Changed != 0 {
		t.Errorf("a gate that always passes: %+v, %v", v, err)
	}
}

func FuzzSummary(f *testing.F) {
	f.Add("strategy;n_tasks;AvgPerf%\nmine;3;1,5\nalways-frontier;3;\nprice-cascade;3;2")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := evidence.Judge(evidence.Files{Evidence: []string{write(t, filepath.Join(t.TempDir(), "t.csv"), text)}})
		if err == nil && r.Verdict != gate.Untested {
			t.Errorf("%s with no census", r.Verdict)
		}
	})
}
