package enginesuite

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/assay-eval/assay/internal/enginetest"
	"github.com/assay-eval/assay/sandbox"
)

// Benchmark times a sandbox's whole life, one command and one fork. Each runs by
// turns with a bare process, and the medians of both are reported.
func Benchmark(b *testing.B, provider sandbox.Provider) {
	spec := sandbox.Spec{Image: sandbox.Image{Ref: enginetest.NewRegistry(b).Push("tools", enginetest.Image(b))}, WorkDir: "/tmp"}
	run := func(b *testing.B, box sandbox.Sandbox, script string) {
		if r, err := box.Exec(b.Context(), bash(script)); err != nil || r.ExitCode != 0 {
			b.Fatal(r, err)
		}
	}
	box, err := provider.Start(b.Context(), spec)
	must(b, err)
	run(b, box, "for i in {1..10}; do echo $i >$i; done")
	measure(b, "Start", func(b *testing.B) {
		box, err := provider.Start(b.Context(), spec)
		must(b, err)
		run(b, box, "true")
		must(b, box.Close(b.Context()))
	})
	measure(b, "Exec", func(b *testing.B) { run(b, box, "true") })
	measure(b, "Fork", func(b *testing.B) {
		fork, err := box.(sandbox.Forker).Fork(b.Context(), sandbox.ForkOptions{})
		must(b, err)
		must(b, fork.Close(b.Context()))
	})
	b.Run("ForkMounted", func(b *testing.B) { BenchmarkForkMounted(b, provider, spec) })
}

// BenchmarkForkMounted forks, by turns, a sandbox with a program of 256 MiB and
// 1,000 small files mounted, and one with nothing mounted.
func BenchmarkForkMounted(b *testing.B, provider sandbox.Provider, spec sandbox.Spec) {
	dir := b.TempDir()
	must(b, os.WriteFile(filepath.Join(dir, "program"), bytes.Repeat([]byte{1}, 256<<20), 0o755))
	for i := range 1000 {
		must(b, os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), []byte{1}, 0o644))
	}
	var boxes [2]sandbox.Forker
	for i, mounts := range [][]sandbox.Mount{nil, {{Source: dir, Target: "/agent"}}} {
		spec.Mounts = mounts
		box, err := provider.Start(b.Context(), spec)
		must(b, err)
		defer func() { must(b, box.Close(b.Context())) }()
		_, err = box.Exec(b.Context(), bash("for i in {1..10}; do echo $i >/tmp/$i; done"))
		must(b, err)
		boxes[i] = box.(sandbox.Forker)
	}
	var times [2][]time.Duration
	for b.Loop() {
		for i, box := range boxes {
			begin := time.Now()
			fork, err := box.Fork(b.Context(), sandbox.ForkOptions{})
			must(b, err)
			must(b, fork.Close(b.Context()))
			times[i] = append(times[i], time.Since(begin))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "plain-ms")
	b.ReportMetric(median(times[1]), "mounted-ms")
	b.ReportMetric(median(times[1])/median(times[0]), "mounted/plain")
}

// median is in milliseconds.
func median(d []time.Duration) float64 {
	return slices.Sorted(slices.Values(d))[len(d)/2].Seconds() * 1000
}

func measure(b *testing.B, name string, ours func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		var times, bare []time.Duration
		for b.Loop() {
			begin := time.Now()
			ours(b)
			middle := time.Now()
			must(b, exec.Command("/bin/bash", "-c", "true").Run())
			times, bare = append(times, middle.Sub(begin)), append(bare, time.Since(middle))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(times), "ms")
		b.ReportMetric(median(bare), "bare-ms")
	})
}
