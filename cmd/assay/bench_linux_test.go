package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
)

const (
	crowdSize    = 200
	crowdCommand = "echo 42 > answer.txt; ls -l"
)

// BenchmarkConcurrentAttempts runs 200 attempts at once against a provider that
// takes a second for each reply. It times the command, with its sandbox back end
// already open, up to its ranking. The ideal time is that of one attempt's replies.
//
// ShallowSWE's published attempts have 5 steps at their first decile and 11 on
// average, and those on SWE-bench 18 at their third decile and 29 at their median.
func BenchmarkConcurrentAttempts(b *testing.B) {
	for _, steps := range []int{5, 11, 18, 29} {
		b.Run(fmt.Sprint("steps=", steps), func(b *testing.B) {
			tr := crowd(b, crowdSize, func(r agenttest.Request) (reply agenttest.Reply) {
				if r.Step < steps {
					reply = agenttest.Bash(crowdCommand)
				}
				reply.Delay = time.Second
				return reply
			})
			beforeBare := treeSeconds()
			bare := bareCrowd(b, steps)
			before := treeSeconds()
			for b.Loop() {
				tr.out = b.TempDir()
				tr.run(0)
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N*steps), "x-ideal")
			b.ReportMetric(bare.Seconds()/float64(steps), "bare-x-ideal")
			b.ReportMetric(before-beforeBare, "bare-cpu-s")
			b.ReportMetric(secondsSince(before)/float64(b.N), "cpu-s/op")
			tr.allPassed(crowdSize)
		})
	}
}

// bareCrowd times the same waits, commands and tests with no harness and no sandbox. As
// in a run, the first attempt has a reply before the others begin.
func bareCrowd(b *testing.B, steps int) time.Duration {
	scripts := append(slices.Repeat([]string{crowdCommand}, steps-1), `[ "$(cat answer.txt)" = 42 ]`)
	began := time.Now()
	var attempts errgroup.Group
	for i := range crowdSize {
		dir := b.TempDir()
		attempts.Go(func() error {
			if i > 0 {
				time.Sleep(time.Second)
			}
			for _, script := range scripts {
				time.Sleep(time.Second)
				cmd := exec.Command("bash", "-c", script)
				cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "LC_CTYPE=C.UTF-8", "SHELL=/bin/bash"}
				if err := cmd.Run(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := attempts.Wait(); err != nil {
		b.Fatal(err)
	}
	return time.Since(began)
}

// BenchmarkConcurrentMemory runs 200 attempts at once, and then ten times as many. The
// provider holds back each one's submission until all have run a command, so all are in
// flight together.
//
// It reports the peak of the proportional set size of this process, which holds the
// provider too, and all below it; and what the kernel's own memory has grown by when all
// are in flight. Looking takes so much of a processor that it is not done in a timed run.
func BenchmarkConcurrentMemory(b *testing.B) {
	for _, size := range []int{crowdSize, 10 * crowdSize} {
		b.Run(fmt.Sprint("attempts=", size), func(b *testing.B) {
			for b.Loop() {
				crowdMemory(b, size)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func crowdMemory(b *testing.B, size int) {
	var waiting atomic.Int64
	gathered, released, peak := make(chan struct{}), make(chan struct{}), make(chan int)
	tr := crowd(b, size, func(r agenttest.Request) agenttest.Reply {
		if r.Step == 1 {
			return agenttest.Bash(crowdCommand)
		}
		if waiting.Add(1) == int64(size) {
			close(gathered)
		}
		select {
		case <-released:
		case <-time.After(5 * time.Minute):
			b.Errorf("only %d attempts were in flight together", waiting.Load())
		}
		return agenttest.Reply{}
	})
	self, kernel, before := strconv.Itoa(os.Getpid()), kernelKilobytes(), treeSeconds()
	go func() {
		for kilobytes, all := 0, gathered; ; {
			select {
			case peak <- kilobytes:
				return
			case <-all:
				kilobytes, kernel, all = max(kilobytes, treeKilobytes(self)), kernelKilobytes()-kernel, nil
				close(released)
			case <-time.After(2 * time.Second):
				kilobytes = max(kilobytes, treeKilobytes(self))
			}
		}
	}()
	tr.run(0)
	b.ReportMetric(float64(<-peak)/1024, "MB-in-all")
	b.ReportMetric(float64(kernel)/1024, "kernel-MB")
	b.ReportMetric(secondsSince(before)*1000/float64(size), "cpu-ms/attempt")
	tr.allPassed(size)
}

// crowd writes an experiment of so many attempts at once.
func crowd(b *testing.B, size int, respond func(agenttest.Request) agenttest.Reply) *trial {
	tr := newTrial(b)
	tr.task = tasktest.Write(b, "answer", nil)
	tr.write(agenttest.NewServer(respond), fmt.Sprintf("replicates = %d\nworkers = %[1]d\nmax_usd = %d", size, 5*size), "openai-chat")
	return tr
}

func (tr *trial) allPassed(attempts int) {
	rows := tr.rows()
	if i := slices.IndexFunc(rows, func(r schema.Row) bool { return !r.Passed }); i >= 0 {
		tr.Errorf("an attempt ended with %s: %s", rows[i].Stop, rows[i].Detail)
	} else if len(rows) != attempts {
		tr.Errorf("there are %d rows, want %d", len(rows), attempts)
	}
}

// kernelKilobytes returns the memory that the kernel cannot give back, over the whole machine.
func kernelKilobytes() (total int) {
	table, _ := os.ReadFile("/proc/meminfo")
	for _, name := range []string{"SUnreclaim", "KernelStack", "PageTables", "Percpu"} {
		total += field(table, name)
	}
	return total
}

// field returns the number after "name:" in a table of /proc, or zero.
func field(table []byte, name string) (n int) {
	if _, rest, ok := bytes.Cut(table, []byte("\n"+name+":")); ok {
		n, _ = strconv.Atoi(string(bytes.Fields(rest)[0]))
	}
	return n
}

// treeKilobytes sums the memory of a process and its descendants.
func treeKilobytes(pid string) (total int) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	total = field(rollup, "Pss")
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range bytes.FieldsSeq(children) {
			total += treeKilobytes(string(child))
		}
	}
	return total
}

// secondsSince returns the CPU time of a run. It first waits for the sandboxes' spare
// helpers to end, which they do within ten seconds, since they count only then.
func secondsSince(before float64) float64 {
	time.Sleep(12 * time.Second)
	return treeSeconds() - before
}

// treeSeconds returns the CPU time of this process and its ended descendants.
func treeSeconds() (total float64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if syscall.Getrusage(who, &usage) == nil {
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
		}
	}
	return total
}
