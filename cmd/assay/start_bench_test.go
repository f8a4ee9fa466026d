package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// BenchmarkStart times the command's start beside an empty Go program's, and gives
// its size. --help pays for all that the libraries set up, as every real command does.
func BenchmarkStart(b *testing.B) {
	dir := b.TempDir()
	source := filepath.Join(dir, "empty.go")
	if err := os.WriteFile(source, []byte("package main\n\nfunc main() {}\n"), 0o666); err != nil {
		b.Fatal(err)
	}
	build := func(name, ldflags, pkg string) (path string, megabytes float64) {
		path = filepath.Join(dir, name+".exe")
		if out, err := exec.Command("go", "build", "-ldflags", ldflags, "-o", path, pkg).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
		info, err := os.Stat(path)
		if err != nil {
			b.Fatal(err)
		}
		return path, float64(info.Size()) / 1e6
	}
	empty, _ := build("empty", "", source)
	for name, ldflags := range map[string]string{"source": "", "release": "-s -w -X github.com/assay-eval/assay/cmd/assay/internal/early.release=v1.0.0"} {
		assay, size := build(name, ldflags, ".")
		for _, flag := range []string{"--version", "--help"} {
			b.Run(name+"/"+flag, func(b *testing.B) {
				var ratios []float64
				for b.Loop() {
					b.StopTimer()
					baseline := timeOf(b, empty)
					b.StartTimer()
					ratios = append(ratios, timeOf(b, assay, flag).Seconds()/baseline.Seconds())
				}
				slices.Sort(ratios)
				b.ReportMetric(ratios[len(ratios)/2], "x-empty")
				b.ReportMetric(size, "MB")
			})
		}
	}
}

func timeOf(b *testing.B, program string, args ...string) time.Duration {
	start := time.Now()
	if err := exec.Command(program, args...).Run(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}
