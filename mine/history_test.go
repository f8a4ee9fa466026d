package mine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/mine"
)

var dryRun = mine.Options{DryRun: true}

func TestAPullRequestIsOneChange(t *testing.T) {
	r := newRepo(t, files{"a.go": ""})
	// In each, the source and the tests come in separate commits.
	n := 0
	split := func(commit func(string, files) string, source, tests string) string {
		n++
		commit(source, files{"a.go": strings.Repeat("\n", n)})
		return commit(tests, files{"a_test.go": strings.Repeat("\n", n)})
	}
	work := func() { split(r.commit, "Work", "Test it") }
	r.merge("Merge pull request #1 from dev/topic\n\nMerged", work)
	r.commit("Squashed (#2)\n\n* Work\n* Test it", files{"a.go": "//", "a_test.go": "//"})
	r.committed = r.committed.AddDate(0, 0, 1)
	split(r.commitNow, "Rebased", "Test it")
	split(r.commit, "Numbered (#4)", "Test it (#4)")
	alone := split(r.commit, "Source alone", "Tests alone")
	r.merge("Merge branch 'develop'", func() {
		r.merge("Merge pull request #5 from dev/a\n\nFirst of a release", work)
		r.merge("Merge pull request #6 from dev/b\n\nSecond of a release", work)
	})
	r.commit("Documents", files{"README.md": "a", "tests/README.md": "a"})

	result := r.mine(dryRun)
	var titles []string
	for _, c := range result.Changes {
		if c.Has(mine.Untried) {
			titles = append(titles, c.Title)
		}
	}
	if diff := cmp.Diff([]string{"Second of a release", "First of a release", "Numbered (#4)", "Rebased", "Squashed (#2)", "Merged"}, titles); diff != "" {
		t.Error(diff)
	}
	expect(t, result, alone, mine.Dropped, mine.NoSource)
	if got := result.Funnel[:3]; !cmp.Equal(got, []mine.Stage{{"commits", 19}, {"changes", 10}, {"candidates", 6}}) {
		t.Errorf("the funnel starts %v", got)
	}
}

func TestRangeSinceAndSkip(t *testing.T) {
	r, _ := shellRepo(t)
	first, second, third := r.commit("A", priceChange(2)), r.commit("B", priceChange(3)), r.commit("C", priceChange(4))
	for name, c := range map[string]struct {
		opts mine.Options
		want int
	}{
		"range":    {mine.Options{Range: first + ".." + second}, 1},
		"since":    {mine.Options{Since: time.Date(2026, 1, 4, 0, 0, 0, 0, time.UTC)}, 2},
		"skip":     {mine.Options{Skip: []string{strings.ToUpper(third[:7])}}, 2},
		"reversed": {mine.Options{Range: third + ".." + first}, 0},
		"too late": {mine.Options{Since: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}, 0},
	} {
		c.opts.DryRun = true
		result := r.mine(c.opts)
		if got := result.Count("candidates"); got != c.want || result.CodedWarnings.Has("empty_range") != (c.want == 0) {
			t.Errorf("%s: %d candidates and the warnings %q, want %d", name, got, result.Warnings, c.want)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	r, _ := shellRepo(t)
	old := r.commit("A", priceChange(2))
	edge, newest := r.commit("B", priceChange(3)), r.commit("C", priceChange(4))
	shallow := &repo{TB: t, dir: filepath.Join(t.TempDir(), "shallow")}
	r.git("clone", "-q", "--depth=2", "file://"+r.dir, shallow.dir)

	result := shallow.mine(dryRun)
	expect(t, result, newest, mine.Review, mine.Untried)
	expect(t, result, edge, mine.Dropped, mine.NoParent)
	if !result.CodedWarnings.Has("shallow_clone") {
		t.Errorf("the warnings are %q", result.Warnings)
	}
	written := filepath.Join(t.TempDir(), "written")
	for _, c := range []struct{ dir, revisions, want string }{
		{t.TempDir(), "", "is not a git repository"},
		{filepath.Join(r.dir, "tests"), "", "name the top folder"},
		{"https://example.com/shop.git", "", "is not a folder"},
		{newRepo(t, nil).dir, "", "has no commits"},
		{r.dir, "v9..main", `"v9..main" names a commit`},
		{r.dir, "main...main", "two dots"},
		{r.dir, "--output=" + written, "names a commit"},
		{shallow.dir, old + "..HEAD", "shallow clone"},
	} {
		_, err := mine.Run(t.Context(), c.dir, mine.Options{DryRun: true, Range: c.revisions})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: the error is %v, want %q", c.dir, c.revisions, err, c.want)
		}
	}
	if _, err := os.Stat(written); err == nil {
		t.Error("a range was read as an option")
	}
}
