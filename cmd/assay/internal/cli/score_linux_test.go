package cli_test

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/assay-eval/assay/internal/refdata"
)

// BenchmarkScore runs assay score on ShallowSWE's site rows repeated under new task
// names, in turn with Python's bare json.load. A hundred copies are 86,400 rows and
// 348 MB. Run it with -benchtime 5x for the worst of five.
func BenchmarkScore(b *testing.B) {
	prices := refdata.Path(b, "shallowswe/site/prices-openrouter-2026-07-18-site-plus-inkling-preview.json")
	for _, copies := range []int{10, 100} {
		b.Run(fmt.Sprint("x", copies), func(b *testing.B) {
			path := repeatSiteRows(b, copies)
			var assay, python usage
			worst := math.Inf(1)
			for b.Loop() {
				own := assay.run(b, "assay", "score", path, "--prices", prices)
				other := python.run(b, cmp.Or(os.Getenv("ASSAY_PYTHON"), "python3"), "-c", "import json, sys; json.load(open(sys.argv[1]))", path)
				worst = min(worst, other/own)
			}
			assay.report(b, "score")
			python.report(b, "python")
			b.ReportMetric(python.seconds/assay.seconds, "times-as-fast")
			b.ReportMetric(worst, "worst-times-as-fast")
		})
	}
}

// usage is what the runs of one program took: the sum of their times, and the highest peak.
type usage struct{ seconds, cpu, megabytes float64 }

// run returns the seconds that this run took. Linux counts the benchmark's own peak
// memory in a child's, so the benchmark must stay the smaller.
func (u *usage) run(b *testing.B, program string, args ...string) float64 {
	if _, err := exec.LookPath(program); err != nil {
		b.Skip(err)
	}
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatalf("%v: %s", err, &stderr)
	}
	seconds, state := time.Since(start).Seconds(), cmd.ProcessState
	u.seconds, u.cpu = u.seconds+seconds, u.cpu+(state.UserTime()+state.SystemTime()).Seconds()
	u.megabytes = max(u.megabytes, float64(state.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
	return seconds
}

func (u *usage) report(b *testing.B, name string) {
	b.ReportMetric(u.seconds/float64(b.N), name+"-s")
	b.ReportMetric(u.cpu/float64(b.N), name+"-cpu-s")
	b.ReportMetric(u.megabytes, name+"-MB")
}

func repeatSiteRows(b *testing.B, times int) string {
	data, err := os.ReadFile(refdata.Path(b, "shallowswe/site/rollouts.json"))
	if err != nil {
		b.Fatal(err)
	}
	const key = `"task_id": "`
	pieces := bytes.Split(bytes.Trim(data, "[] \n"), []byte(key))
	file, err := os.Create(filepath.Join(b.TempDir(), "rollouts.json"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	w, separator := bufio.NewWriter(file), "["
	for i := range times {
		fmt.Fprintf(w, "%s\n%s", separator, pieces[0])
		for _, piece := range pieces[1:] {
			fmt.Fprintf(w, "%scopy%d-%s", key, i, piece)
		}
		separator = ","
	}
	fmt.Fprintln(w, "]")
	// Without the sync, whichever program ran first would pay for the write-back.
	if err := errors.Join(w.Flush(), file.Sync()); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}
