package cli_test

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/assay-eval/assay/internal/refdata"
)

// BenchmarkScore runs assay score on ShallowSWE's site rows repeated under new
// task names, beside Python's bare json.load of the larger file (348 MB).
func BenchmarkScore(b *testing.B) {
	prices := refdata.Path(b, "shallowswe/site/prices-openrouter-2026-07-18-site-plus-inkling-preview.json")
	small, large := repeatSiteRows(b, 10), repeatSiteRows(b, 100)
	b.Run("x10", func(b *testing.B) { benchProcess(b, "assay", "score", small, "--prices", prices) })
	b.Run("x100", func(b *testing.B) { benchProcess(b, "assay", "score", large, "--prices", prices) })
	b.Run("x100-json", func(b *testing.B) { benchProcess(b, "assay", "score", large, "--prices", prices, "--json") })
	b.Run("x100-python", func(b *testing.B) {
		benchProcess(b, cmp.Or(os.Getenv("ASSAY_PYTHON"), "python3"), "-c", "import json, sys; json.load(open(sys.argv[1]))", large)
	})
}

func benchProcess(b *testing.B, program string, args ...string) {
	if _, err := exec.LookPath(program); err != nil {
		b.Skip(err)
	}
	for b.Loop() {
		var stderr bytes.Buffer
		cmd := exec.Command(program, args...)
		cmd.Stderr = &stderr
		if err := cmd.Run(); err != nil {
			b.Fatalf("%v: %s", err, &stderr)
		}
		state := cmd.ProcessState
		b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
		b.ReportMetric(float64(state.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
	}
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
