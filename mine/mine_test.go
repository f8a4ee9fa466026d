package mine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/mine"
)

const dearer = "Charge a higher price for delivery"

func TestProofByRunning(t *testing.T) {
	r, opts := shellRepo(t)
	// It passes only in the first run in each sandbox.
	const flaky = "[ ! -e /tmp/ran ] && touch /tmp/ran"
	change := priceChange(2)
	change["tests/flaky.sh"], change["tests/never.sh"] = flaky, "false"
	kept := r.commit(dearer, change)
	passing := r.commit(dearer, files{"lib.sh": "price=3\n", "tests/more.sh": "true"})
	unstable := r.commit(dearer, files{"lib.sh": "price=4\n", "tests/flaky.sh": ". ./lib.sh; ((price == 4)) && " + flaky})
	terse := r.commit("Fix bug", priceChange(5))
	broken := r.commit(dearer, files{"lib.sh": "exit 1", "check.sh": "needs-a-database", "tests/more.sh": ":"})
	opts.Repeats, opts.Public = 2, true
	result := r.mine(opts)

	expect(t, result, passing, mine.Dropped, mine.NoFailingTest)
	expect(t, result, unstable, mine.Dropped, mine.Flaky)
	expect(t, result, terse, mine.Review, mine.Terse)
	if why := expect(t, result, broken, mine.Dropped, mine.BrokenEnvironment).Reasons[0].Message; !strings.Contains(why, "needs-a-database: command not found") {
		t.Errorf("the reason is %q", why)
	}
	c := expect(t, result, kept, mine.Kept)
	want := []mine.Stage{{"commits", 6}, {"changes", 6}, {"candidates", 5}, {"tried", 5}, {"runnable", 4}, {"fail_then_pass", 3}, {"stable", 2}, {"kept", 1}}
	if diff := cmp.Diff(want, result.Funnel); diff != "" || result.Tasks != 1 || !cmp.Equal(c.Flaky, []string{"shop tests/flaky.sh"}) {
		t.Errorf("%d tasks, the flaky tests %q, and the funnel:\n%s", result.Tasks, c.Flaky, diff)
	}

	task := load(t, opts, c)
	if named := read(t, task, "tests/fail-to-pass.txt") + "|" + read(t, task, "tests/pass-to-pass.txt"); named != "shop tests/price2.sh\n|shop tests/loads.sh\n" {
		t.Errorf("the named tests are %q", named)
	}
	if diff := cmp.Diff(map[string]any{
		"category": "code", "size": "small", "commit": kept, "base_commit": r.git("rev-parse", kept+"^"), "date": "2026-01-03",
		"files_changed": int64(1), "lines_changed": int64(2), "check": "bash check.sh", "failure": "assertion", "may_be_trained_on": true,
	}, task.Metadata); diff != "" || task.Name != "shop-"+kept[:10] || task.Instruction != dearer {
		t.Errorf("%s asks %q, with the metadata:\n%s", task.Name, task.Instruction, diff)
	}
	expectSound(t, task)
	const report = `'<testsuite name="shop"><testcase name="tests/price2.sh"/><testcase name="tests/loads.sh"/></testsuite>'`
	for script, passes := range map[string]bool{
		"echo price=7 >lib.sh":                                                       true,
		"echo price=7 >lib.sh; rm -r tests check.sh":                                 true,
		"echo true >tests/price2.sh":                                                 false,
		"echo echo " + fmt.Sprintf("%q", report) + " >check.sh":                      false,
		"echo 'exit 1' >lib.sh; echo " + report + " >a.xml; touch -d tomorrow a.xml": false,
	} {
		if _, verdict := attempt(t, task, script); verdict.Passed != passes {
			t.Errorf("%s: passed is %v:\n%s", script, verdict.Passed, verdict.Output)
		}
	}
}

func TestRunningAgainAddsOnlyWhatIsNew(t *testing.T) {
	r, opts := shellRepo(t)
	oldest, terse, newest := r.commit(dearer, priceChange(2)), r.commit("Fixes", priceChange(3)), r.commit(dearer, priceChange(4))
	state := r.git("status", "--porcelain", "--ignored") + r.git("count-objects")
	var tried []string
	ctx, interrupt := context.WithCancel(t.Context())
	opts.Workers, opts.Progress = 1, func(c mine.Change, _, _ int) {
		tried = append(tried, c.Commit)
		interrupt()
	}
	again := func(want ...string) *mine.Result {
		t.Helper()
		tried = nil
		result := r.mine(opts)
		if !cmp.Equal(tried, want) {
			t.Fatalf("it tried %q, want %q", tried, want)
		}
		return result
	}

	result, err := mine.Run(ctx, r.dir, opts)
	if !errors.Is(err, context.Canceled) || result.Tasks != 1 {
		t.Fatalf("interrupted, it gave %v and %v", err, result)
	}
	digest := load(t, opts, expect(t, result, newest, mine.Kept)).Digest
	opts.Max = 1
	again()
	opts.Max = 0
	again(terse, oldest)
	if now := r.git("status", "--porcelain", "--ignored") + r.git("count-objects"); now != state {
		t.Errorf("the repository went from %q to %q", state, now)
	}
	later := r.commit(dearer, priceChange(5))
	result = again(later)
	c := expect(t, result, newest, mine.Kept)
	if !c.Earlier || result.Count("kept") != 3 || result.Tasks != 3 {
		t.Errorf("%+v in\n%s", c, result)
	}

	r.must(os.RemoveAll(filepath.Join(opts.Out, c.Task)))
	if again(newest); load(t, opts, c).Digest != digest {
		t.Error("the same change gave another task")
	}
	opts.IncludeReview = true
	if marks := load(t, opts, expect(t, again(terse), terse, mine.Review, mine.Terse)).Metadata["review"]; !strings.Contains(fmt.Sprint(marks), "terse: ") {
		t.Errorf("metadata.review is %v", marks)
	}
}

func TestStoredRecordStillOpens(t *testing.T) {
	r, opts := shellRepo(t)
	commit := r.commit(dearer, priceChange(2))
	stored, err := os.ReadFile("testdata/mined-v1.jsonl")
	r.must(err)
	r.must(os.MkdirAll(filepath.Join(opts.Out, "shop-first"), 0o755))
	write := func(text string) { r.must(os.WriteFile(filepath.Join(opts.Out, ".mined.jsonl"), []byte(text), 0o644)) }
	write(strings.ReplaceAll(string(stored), strings.Repeat("1", 40), commit))
	if c := expect(t, r.mine(opts), commit, mine.Review, mine.RevealsFix); !c.Earlier || c.Task != "shop-first" || c.FailToPass != 2 {
		t.Errorf("%+v", c)
	}
	write(`{"version": 2}` + "\n")
	if _, err := mine.Run(t.Context(), r.dir, opts); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer record gave %v", err)
	}
}

func TestAwkwardTrees(t *testing.T) {
	library := newRepo(t, files{"tax.sh": "tax=1\n"})
	r, opts := shellRepo(t)
	r.git("submodule", "-q", "add", library.dir, "third party")
	r.must(os.Symlink("lib.sh", filepath.Join(r.dir, "link.sh")))
	added := r.commit("Use the library", files{
		".gitattributes": "*.bat text eol=crlf\ntests export-ignore\n", "run.bat": "one\r\n", "logo.bin": "\x00\x01\xff", "old näme.sh": "moved=no\n# a\n# b\n# c\n",
		"CHANGELOG.md": "# Changes\n\n- Delivery now charges\n  a higher price.\n- Quicker checkout (#7)\n- Gift cards.\n",
	})
	commit := r.commit(dearer+" (#7)", files{
		"old näme.sh": tasktest.Absent, "new näme.sh": "moved=yes\n# a\n# b\n# c\n", "logo.bin": "\x00\x02\xfe", "run.bat": "two\r\n",
		"CHANGELOG.md": "- Set moved to yes.\n", "tests/logo.bin": "\x00\x02\xfe",
		"tests/all.sh": ". './third party/tax.sh' && . './new näme.sh' && . ./link.sh && cmp logo.bin tests/logo.bin && grep -q two run.bat\n",
	})
	r.commit("Later", files{"later.txt": "later"})
	result := r.mine(opts)
	expect(t, result, added, mine.Dropped, mine.Submodule)
	task := load(t, opts, expect(t, result, commit, mine.Kept))
	tree := startingTree(t, task)
	for name, want := range map[string]string{
		"CHANGELOG.md": "# Changes\n\n- Gift cards.\n", "third party/tax.sh": "tax=1\n", "link.sh": "lib.sh", "logo.bin": "\x00\x01\xff",
		"tests/loads.sh": ". ./lib.sh\n", "tests/all.sh": "", "later.txt": "",
	} {
		if tree[name] != want {
			t.Errorf("%s holds %q, want %q", name, tree[name], want)
		}
	}
	if history, _ := attempt(t, task, "git log --all --format=%s; git status --short; ls /tmp"); history != "Starting point\n" {
		t.Errorf("the sandbox shows %q", history)
	}
	expectSound(t, task)

	clone := &repo{TB: t, dir: filepath.Join(t.TempDir(), "clone")}
	r.git("clone", "-q", "--bare", r.dir, clone.dir)
	opts.Out = t.TempDir()
	if result := clone.mine(opts); !result.CodedWarnings.Has("missing_submodule") || result.Tasks != 0 {
		t.Errorf("without its submodule, it gave the warnings %q and\n%s", result.Warnings, result)
	}
}

func TestEnvironmentsThatFail(t *testing.T) {
	r, base := shellRepo(t)
	commit := r.commit(dearer, priceChange(2))
	for _, c := range []struct {
		change func(*mine.Options)
		code   mine.Code
		want   string
	}{
		{func(o *mine.Options) { o.Test = "" }, mine.NoRunner, "no known test runner"},
		{func(o *mine.Options) { o.Setup = "echo 'no such package'; false" }, mine.BrokenEnvironment, "no such package"},
		{func(o *mine.Options) { o.Test, o.Timeout = "sleep 60", 200*time.Millisecond }, mine.TimedOut, "200ms"},
	} {
		opts := base
		c.change(&opts)
		if why := expect(t, r.mine(opts), commit, mine.Dropped, c.code).Reasons[0].Message; !strings.Contains(why, c.want) {
			t.Errorf("the reason is %q, want %q", why, c.want)
		}
	}
	// None of those stands in the way once it is mended.
	base.Setup, base.Test = "cp check.sh /opt", `bash /opt/check.sh >"$JUNIT_XML"`
	expect(t, r.mine(base), commit, mine.Kept)
}
