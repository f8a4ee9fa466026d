package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/internal/tasktest"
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
			tr, bare := crowd(b, steps), bareCrowd(b, steps)
			before := treeSeconds()
			for b.Loop() {
				tr.out = b.TempDir()
				tr.run(0)
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N*steps), "x-ideal")
			b.ReportMetric(bare.Seconds(), "bare-s")
			b.ReportMetric((treeSeconds()-before)/float64(b.N), "cpu-s/op")
		})
	}
}

// bareCrowd times the same waits, commands and tests with no harness and no sandbox.
func bareCrowd(b *testing.B, steps int) time.Duration {
	scripts := append(slices.Repeat([]string{crowdCommand}, steps-1), `[ "$(cat answer.txt)" = 42 ]`)
	began := time.Now()
	var attempts errgroup.Group
	for range crowdSize {
		dir := b.TempDir()
		attempts.Go(func() error {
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

// BenchmarkConcurrentMemory reports the peak, in such a run, of the proportional
// set size of this process, which holds the provider too, and all below it. Looking
// takes so much of a processor that it is not done in a timed run.
func BenchmarkConcurrentMemory(b *testing.B) {
	tr := crowd(b, 29)
	peak := make(chan int)
	go func() {
		for kilobytes := 0; ; {
			select {
			case peak <- kilobytes:
				return
			case <-time.After(500 * time.Millisecond):
				kilobytes = max(kilobytes, treeKilobytes(strconv.Itoa(os.Getpid())))
			}
		}
	}()
	for b.Loop() {
		tr.out = b.TempDir()
		tr.run(0)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(<-peak)/1024, "MB-in-all")
}

// crowd writes an experiment of 200 attempts at once, each of so many steps.
func crowd(b *testing.B, steps int) *trial {
	tr := newTrial(b)
	tr.task = tasktest.Write(b, "answer", nil)
	tr.write(agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		reply := agenttest.Reply{}
		if r.Step < steps {
			reply = agenttest.Bash(crowdCommand)
		}
		reply.Delay = time.Second
		return reply
	}), fmt.Sprintf("replicates = %d\nworkers = %[1]d\nmax_usd = 1000", crowdSize), "openai-chat")
	return tr
}

// treeKilobytes sums the memory of a process and its descendants.
func treeKilobytes(pid string) (total int) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	if _, rest, ok := bytes.Cut(rollup, []byte("\nPss:")); ok {
		total, _ = strconv.Atoi(string(bytes.Fields(rest)[0]))
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range bytes.FieldsSeq(children) {
			total += treeKilobytes(string(child))
		}
	}
	return total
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
