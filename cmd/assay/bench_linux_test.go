package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/internal/tasktest"
)

// BenchmarkConcurrentAttempts runs 200 attempts at once, from the start of the
// command to its ranking, against a provider that takes a second for each reply.
// The ideal time is that of one attempt's replies. Memory is the proportional set
// size of this process, which holds the provider too, and all below it, taken when
// half of the attempts have reached their last step but one.
func BenchmarkConcurrentAttempts(b *testing.B) {
	const attempts = 200
	for _, steps := range []int{5, 10, 20} {
		b.Run(fmt.Sprint("steps=", steps), func(b *testing.B) {
			tr := newTrial(b)
			tr.task = tasktest.Write(b, "answer", nil)
			var arrived atomic.Int64
			var sampling sync.WaitGroup
			var kilobytes int
			tr.write(agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
				reply := agenttest.Reply{}
				if r.Step < steps {
					reply = agenttest.Bash("echo 42 > answer.txt; ls -l")
				}
				if reply.Delay = time.Second; r.Step == steps-1 {
					if arrived.Add(1)%attempts == attempts/2 {
						sampling.Go(func() { kilobytes = max(kilobytes, treeKilobytes(strconv.Itoa(os.Getpid()))) })
					}
				}
				return reply
			}), fmt.Sprintf("replicates = %d\nworkers = %[1]d\nmax_usd = 1000", attempts), "openai-chat")
			before := treeSeconds()
			for b.Loop() {
				tr.out = b.TempDir()
				tr.run(0)
				sampling.Wait()
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N*steps), "x-ideal")
			b.ReportMetric((treeSeconds()-before)/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(kilobytes)/1024, "MB-in-all")
		})
	}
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
