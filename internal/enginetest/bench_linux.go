package enginetest

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

// Benchmark times a sandbox's whole life, one command and one fork. Each runs by
// turns with a bare process, and the medians of both are reported.
func Benchmark(b *testing.B, provider sandbox.Provider) {
	spec := sandbox.Spec{Image: sandbox.Image{Ref: NewRegistry(b).Push("tools", Image(b))}, WorkDir: "/tmp"}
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
		median := func(d []time.Duration) float64 { return slices.Sorted(slices.Values(d))[len(d)/2].Seconds() * 1000 }
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(times), "ms")
		b.ReportMetric(median(bare), "bare-ms")
	})
}
