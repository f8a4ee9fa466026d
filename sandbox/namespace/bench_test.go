//go:build linux

package namespace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/enginesuite"
	"github.com/assay-eval/assay/sandbox/internal/group"
)

// inTurn runs steps by turns, and returns the median milliseconds of each.
func inTurn(b *testing.B, steps ...func()) []float64 {
	times := make([][]float64, len(steps))
	for b.Loop() {
		for i, step := range steps {
			begin := time.Now()
			step()
			times[i] = append(times[i], time.Since(begin).Seconds()*1000)
		}
	}
	b.ReportMetric(0, "ns/op")
	var medians []float64
	for _, t := range times {
		slices.Sort(t)
		medians = append(medians, t[len(t)/2])
	}
	return medians
}

func run(b *testing.B, box sandbox.Sandbox, args ...string) {
	if r, err := box.Exec(b.Context(), sandbox.Command{Args: args}); err != nil || r.ExitCode != 0 {
		b.Fatal(r, err)
	}
}

// BenchmarkStart times from nothing to the exit of a first command, and then the
// cleaning up. Bubblewrap gets the same namespaces, but a read-only /usr in place
// of overlays, and no filter. A helper is kept from the last sandbox, or is new.
func BenchmarkStart(b *testing.B) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		b.Skip(err)
	}
	args := strings.Fields(`--unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr
		--symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp /bin/true`)
	for _, helper := range []string{"kept", "new"} {
		b.Run(helper, func(b *testing.B) {
			p := newProvider(b, "")
			if helper == "new" {
				p.helpers.close() // so that it keeps none
			}
			var box *box
			ms := inTurn(b, func() {
				box = start(b, p, host)
				run(b, box, "true")
			}, func() { must(b, box.Close(b.Context())) }, func() { must(b, exec.Command(bwrap, args...).Run()) })
			b.ReportMetric(ms[0], "start-ms")
			b.ReportMetric(ms[1], "close-ms")
			b.ReportMetric(ms[2], "bwrap-ms")
			b.ReportMetric(ms[0]/ms[2], "start/bwrap")
		})
	}
}

func BenchmarkExec(b *testing.B) {
	box := start(b, newProvider(b, ""), host)
	ms := inTurn(b, func() { run(b, box, "bash", "-c", "true") }, func() {
		cmd := exec.Command("/bin/bash", "-c", "true")
		cmd.Env = []string{"LC_CTYPE=C.UTF-8", "SHELL=/bin/bash", "HOME=/root"}
		must(b, cmd.Run())
	})
	b.ReportMetric(ms[0], "exec-ms")
	b.ReportMetric(ms[1], "bare-ms")
	b.ReportMetric(ms[0]/ms[1], "exec/bare")
}

// BenchmarkFork times a fork and its close, and then the parent's next command, which
// wakes it. The baseline is a fork of a sandbox that has a process, and so is copied.
func BenchmarkFork(b *testing.B) {
	for _, files := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(files, "files"), func(b *testing.B) {
			p := newProvider(b, "")
			idle, busy := start(b, p, host), start(b, p, host)
			change := fmt.Sprintf("mkdir /tmp/{0..%d}; for i in {1..%d}; do echo $i >/tmp/$((i/50))/$i; done", files/50, files)
			run(b, idle, "bash", "-c", change)
			run(b, busy, "bash", "-c", change+"; sleep 9000 &")
			fork := func(parent *box) {
				fork, err := parent.Clone(b.Context(), group.Place{})
				must(b, err)
				must(b, fork.Close(b.Context()))
			}
			ms := inTurn(b, func() { fork(idle) }, func() { run(b, idle, "true") }, func() { fork(busy) })
			b.ReportMetric(ms[0], "fork-ms")
			b.ReportMetric(ms[1], "next-command-ms")
			b.ReportMetric(ms[2], "copied-ms")
		})
	}
}

func BenchmarkForkMounted(b *testing.B) {
	enginesuite.BenchmarkForkMounted(b, newProvider(b, ""), host)
}

// BenchmarkLife reports the CPU time, over all processes, of an attempt's
// sandboxes: a start with limits, a command, a fork, a command and two closes.
func BenchmarkLife(b *testing.B) {
	p, spec := newProvider(b, ""), host
	spec.WorkDir, spec.Limits = "/tmp", sandbox.Limits{MemoryMB: 512, Pids: 512, CPUs: 1}
	must(b, start(b, p, spec).Close(b.Context()))
	before := cpuTime(b)
	for b.Loop() {
		box := start(b, p, spec)
		run(b, box, "touch", "file")
		fork, err := box.Clone(b.Context(), group.Place{})
		must(b, err)
		run(b, fork, "cat", "file")
		must(b, errors.Join(fork.Close(b.Context()), box.Close(b.Context())))
	}
	must(b, p.Close()) // the janitor's time is counted once it has ended
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
}

func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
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
			data, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", box.helper.process.Pid))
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
