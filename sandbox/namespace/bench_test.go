//go:build linux

package namespace

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

// race runs ours and a baseline by turns, and reports their medians.
func race(b *testing.B, baselineName string, ours, baseline func()) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, f := range []func(){ours, baseline} {
			begin := time.Now()
			f()
			times[i] = append(times[i], time.Since(begin))
		}
	}
	median := func(d []time.Duration) float64 { return slices.Sorted(slices.Values(d))[len(d)/2].Seconds() * 1000 }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "ms")
	b.ReportMetric(median(times[1]), baselineName+"-ms")
	b.ReportMetric(median(times[0])/median(times[1]), "ratio")
}

func run(b *testing.B, box sandbox.Sandbox, args ...string) {
	if r, err := box.Exec(b.Context(), sandbox.Command{Args: args}); err != nil || r.ExitCode != 0 {
		b.Fatal(r, err)
	}
}

// BenchmarkStart times a whole life: start, run true, and clean up. Bubblewrap
// gets the same namespaces, but a read-only /usr and no filter.
func BenchmarkStart(b *testing.B) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		b.Skip(err)
	}
	args := strings.Fields(`--unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr
		--symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp /bin/true`)
	p := newProvider(b, "")
	race(b, "bwrap", func() {
		box := start(b, p, host)
		run(b, box, "true")
		must(b, box.Close(b.Context()))
	}, func() { must(b, exec.Command(bwrap, args...).Run()) })
}

func BenchmarkExec(b *testing.B) {
	box := start(b, newProvider(b, ""), host)
	race(b, "bare", func() { run(b, box, "bash", "-c", "true") }, func() {
		cmd := exec.Command("/bin/bash", "-c", "true")
		cmd.Env = []string{"LANG=C.UTF-8", "HOME=/root"}
		must(b, cmd.Run())
	})
}

func BenchmarkFork(b *testing.B) {
	for _, files := range []int{10, 1000} {
		b.Run(fmt.Sprint(files, "files"), func(b *testing.B) {
			box := start(b, newProvider(b, ""), host)
			run(b, box, "bash", "-c", fmt.Sprintf("for i in {1..%d}; do echo $i >/tmp/$i; done", files))
			for b.Loop() {
				fork, err := box.Fork(b.Context(), sandbox.ForkOptions{})
				must(b, err)
				must(b, fork.Close(b.Context()))
			}
		})
	}
}

// BenchmarkMemory reports the proportional set size of 200 helpers together.
func BenchmarkMemory(b *testing.B) {
	for b.Loop() {
		p := newProvider(b, "")
		var boxes []*box
		for range 200 {
			boxes = append(boxes, start(b, p, host))
			run(b, boxes[len(boxes)-1], "true")
		}
		var total float64
		for _, box := range boxes {
			data, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", box.process.Pid))
			must(b, err)
			_, rest, _ := strings.Cut(string(data), "\nPss:")
			var kB float64
			_, err = fmt.Sscan(rest, &kB)
			must(b, err)
			total += kB
		}
		b.ReportMetric(total/1024, "MiB")
		must(b, p.Close())
	}
}
