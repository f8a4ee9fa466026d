package mine_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/mine"
)

// BenchmarkMine mines a range of a Go repository, beside the test runs that its
// tasks need, made on the host with no sandbox. Both sides start with no build cache.
func BenchmarkMine(b *testing.B) {
	dir, span, ok := strings.Cut(os.Getenv("ASSAY_MINE"), " ")
	if !ok {
		b.Skip(`set ASSAY_MINE to a Go repository and a range, as "../project v1.0..main"`)
	}
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	r := &repo{TB: b, dir: dir}
	for b.Loop() {
		opts := r.options()
		opts.Range, opts.Repeats, opts.Workers, opts.IncludeReview = span, 3, 1, true
		result := r.mine(opts)
		bare, cache := time.Duration(0), b.TempDir()
		for _, c := range result.Changes {
			if c.Task != "" {
				bare += bareRuns(r, filepath.Join(opts.Out, c.Task), cache, c.Failure)
			}
		}
		b.ReportMetric(result.Seconds, "mine-s")
		b.ReportMetric(result.BuildSeconds, "build-s")
		b.ReportMetric(bare.Seconds(), "bare-s")
		b.ReportMetric(result.Seconds/bare.Seconds(), "mine/bare")
	}
}

// bareRuns times a task's tests three times before its fix and three times after.
// If they do not compile before it, the starting tree's own are run too.
func bareRuns(r *repo, task, cache string, failure mine.Failure) (took time.Duration) {
	tree := r.TempDir()
	run := func(args ...string) error {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = tree, append(os.Environ(), "GOCACHE="+cache, "GOFLAGS=-vet=off")
		return cmd.Run()
	}
	test := func(times int) (err error) {
		began := time.Now()
		for range times {
			err = run("go", "test", "-count=1", "./...")
		}
		took += time.Since(began)
		return err
	}
	r.must(run("tar", "xf", filepath.Join(task, "environment", "tree.tar")))
	if failure == mine.Compile {
		_ = test(1) // only the time matters
	}
	r.must(run("tar", "xf", filepath.Join(task, "tests", "tests.tar")))
	if test(3) == nil {
		r.Errorf("%s passes before its fix", task)
	}
	r.must(run("git", "apply", filepath.Join(task, "solution", "fix.patch")))
	_ = test(3) // a test that fails on both sides is no fault
	return took
}

// BenchmarkScan finds the candidates among 10,000 commits, beside git listing their files.
func BenchmarkScan(b *testing.B) {
	r := newRepo(b, nil)
	var history strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&history, "commit refs/heads/main\ncommitter Dev <dev@example.com> %d +0000\ndata <<END\nChange %d\nEND\n", 1_700_000_000+i*3600, i)
		for _, suffix := range []string{"", "_test"}[:1+i%2] {
			fmt.Fprintf(&history, "M 644 inline p%d/f%d%s.go\ndata <<END\npackage p // %d\nEND\n", i%40, i%1000, suffix, i)
		}
	}
	cmd := exec.Command("git", "fast-import", "--quiet")
	cmd.Dir, cmd.Stdin = r.dir, strings.NewReader(history.String())
	r.must(cmd.Run())
	for b.Loop() {
		result := r.mine(mine.Options{DryRun: true})
		if got := result.Count("candidates"); got != 5000 {
			b.Fatalf("%d candidates", got)
		}
		began := time.Now()
		r.git("log", "--raw")
		b.ReportMetric(time.Since(began).Seconds(), "git-log-s")
		b.ReportMetric(result.Seconds, "scan-s")
	}
}
