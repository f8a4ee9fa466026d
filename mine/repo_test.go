package mine_test

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/mine"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
	"github.com/assay-eval/assay/verifier/audit"
)

type files = tasktest.Files

// A repo is a repository that a test builds. Each commit is a day after the last.
type repo struct {
	testing.TB
	dir                 string
	authored, committed time.Time
}

func newRepo(tb testing.TB, first files) *repo {
	tb.Helper()
	tasktest.Need(tb, "git")
	r := &repo{TB: tb, dir: filepath.Join(tb.TempDir(), "Shop"), committed: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)}
	r.must(os.Mkdir(r.dir, 0o755))
	r.git("init", "-q", "-b", "main")
	if first != nil {
		r.commit("Start", first)
	}
	return r
}

func (r *repo) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *repo) git(args ...string) string {
	r.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_AUTHOR_DATE="+r.authored.Format(time.RFC3339), "GIT_COMMITTER_DATE="+r.committed.Format(time.RFC3339))
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r *repo) nextDay() {
	r.committed = r.committed.AddDate(0, 0, 1)
	r.authored = r.committed
}

func (r *repo) commit(message string, changes files) string {
	r.Helper()
	r.nextDay()
	return r.commitNow(message, changes)
}

func (r *repo) commitNow(message string, changes files) string {
	r.Helper()
	for name, text := range changes {
		path := filepath.Join(r.dir, name)
		if text == tasktest.Absent {
			r.must(os.Remove(path))
		} else {
			r.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
		}
	}
	r.git("add", "-A")
	r.git("commit", "-q", "--allow-empty", "-m", message)
	return r.git("rev-parse", "HEAD")
}

// merge makes a branch with what work commits, and merges it.
func (r *repo) merge(message string, work func()) string {
	r.Helper()
	from, branch := r.git("branch", "--show-current"), fmt.Sprintf("topic-%d-%d", r.committed.Unix(), len(message))
	r.git("checkout", "-q", "-b", branch)
	work()
	r.git("checkout", "-q", from)
	r.nextDay()
	r.git("merge", "-q", "--no-ff", "-m", message, branch)
	return r.git("rev-parse", "HEAD")
}

func (r *repo) options() mine.Options {
	return mine.Options{Out: filepath.Join(r.TempDir(), "tasks"), Sandboxes: tasktest.Sandboxes(r).Provider, Image: sandbox.HostImage, Repeats: 1}
}

func (r *repo) mine(opts mine.Options) *mine.Result {
	r.Helper()
	result, err := mine.Run(r.Context(), r.dir, opts)
	r.must(err)
	return result
}

// expect returns the change of a commit, having checked its status and reasons.
func expect(tb testing.TB, result *mine.Result, commit string, status mine.Status, codes ...mine.Code) mine.Change {
	tb.Helper()
	for _, c := range result.Changes {
		if c.Commit != commit {
			continue
		}
		if c.Status != status || len(c.Reasons) != len(codes) || len(codes) > 0 && !c.Has(codes...) {
			tb.Fatalf("%q is %s for %v, want %s for %v", c.Title, c.Status, c.Reasons, status, codes)
		}
		return c
	}
	tb.Fatalf("no change ends in %s:\n%s", commit, result)
	return mine.Change{}
}

func load(tb testing.TB, opts mine.Options, c mine.Change) *task.Task {
	tb.Helper()
	t, err := task.Load(filepath.Join(opts.Out, c.Task))
	if err != nil {
		tb.Fatal(err)
	}
	return t
}

func read(tb testing.TB, t *task.Task, name string) string {
	tb.Helper()
	data, err := t.ReadFile(name)
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func startingTree(tb testing.TB, t *task.Task) files {
	tb.Helper()
	tree, archive := files{}, tar.NewReader(strings.NewReader(read(tb, t, "environment/tree.tar")))
	for h, err := archive.Next(); err == nil; h, err = archive.Next() {
		data, _ := io.ReadAll(archive)
		tree[h.Name] = string(data) + h.Linkname
	}
	return tree
}

// attempt runs a script as an agent would, and returns its output and its grade.
func attempt(tb testing.TB, t *task.Task, script string) (string, verifier.Verdict) {
	tb.Helper()
	boxes := tasktest.Sandboxes(tb)
	box, err := boxes.Start(tb.Context(), t)
	if err != nil {
		tb.Fatal(err)
	}
	defer box.Close(tb.Context())
	res, err := box.Exec(tb.Context(), sandbox.Command{Args: []string{"bash", "-ec", script}, Combined: true})
	if err != nil || res.ExitCode != 0 {
		tb.Fatalf("%s: %v\n%s", script, err, res.Stdout)
	}
	verdict, err := verifier.New(verifier.Options{Sandboxes: boxes}).Verify(tb.Context(), verifier.Submission{Task: t, Sandbox: box})
	if err != nil {
		tb.Fatal(err)
	}
	return res.Stdout.String(), verdict
}

// expectSound demands an audit with no finding, not even a warning.
func expectSound(tb testing.TB, t *task.Task) {
	tb.Helper()
	report, err := audit.Run(tb.Context(), []string{t.Dir}, audit.Options{Sandboxes: tasktest.Sandboxes(tb), Repeats: 1})
	if err != nil {
		tb.Fatal(err)
	}
	if got := report.Tasks[0]; got.Status != audit.Sound || len(got.Findings) > 0 {
		tb.Errorf("%s is %s: %+v", got.Name, got.Status, got.Findings)
	}
}

func integration(tb testing.TB) {
	if os.Getenv("ASSAY_INTEGRATION") == "" {
		tb.Skip("set ASSAY_INTEGRATION=1 to run real toolchains")
	}
}

// The shell project is the quickest to run. Each file in tests/ is one test.
const junitCommand = `echo '<testsuite name="shop">'
for t in tests/*.sh; do
	bash $t >&2 && echo "<testcase name='$t'/>" || echo "<testcase name='$t'><failure/></testcase>"
done
echo '</testsuite>'
`

func shellRepo(tb testing.TB) (*repo, mine.Options) {
	r := newRepo(tb, files{"check.sh": junitCommand, "lib.sh": "price=1\n", "tests/loads.sh": ". ./lib.sh\n"})
	opts := r.options()
	opts.Test = "bash check.sh"
	return r, opts
}

// priceChange raises the price, with a test that it is at least that.
func priceChange(price int) files {
	return files{"lib.sh": fmt.Sprintf("price=%d\n", price), fmt.Sprintf("tests/price%d.sh", price): fmt.Sprintf(". ./lib.sh; ((price >= %d))\n", price)}
}
