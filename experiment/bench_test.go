package experiment_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
)

// BenchmarkManyAttempts runs attempts that buy one token and have no sandbox, which leaves
// the wall, the ledger and the run's own books. The baseline is a tenth of the attempts.
func BenchmarkManyAttempts(b *testing.B) {
	const tasks, fewer = 100, 2000
	for b.Loop() {
		small, smallHeap := manyAttempts(b, tasks, fewer/tasks)
		large, largeHeap := manyAttempts(b, tasks, 10*fewer/tasks)
		b.ReportMetric(10*fewer/large.Seconds(), "attempts/s")
		b.ReportMetric(large.Seconds()/small.Seconds(), "x-time")
		b.ReportMetric((largeHeap-smallHeap)/(9*fewer), "heap-B/attempt")
	}
	b.ReportMetric(0, "ns/op")
}

// manyAttempts returns the time of a collection, and the bytes in use at its end.
func manyAttempts(b *testing.B, tasks, replicates int) (time.Duration, float64) {
	l := newLab(b, tasks)
	run, err := experiment.Open(b.Context(), l.plan(fmt.Sprintf("workers = 200\nreplicates = %d", replicates)+model("cheap")), l.out, experiment.Options{
		Progress: func(experiment.Summary) {},
		// A puppet remembers its jobs, so each attempt has a new one.
		Attempter: attempterFunc(func(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
			return new(puppet).Attempt(ctx, job, meter)
		}),
	})
	l.must(err)
	defer run.Close()
	began := time.Now()
	summary, err := run.Collect(b.Context())
	took := time.Since(began)
	if l.must(err); summary.Done != tasks*replicates {
		b.Fatalf("%+v", summary)
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return took, float64(stats.HeapAlloc)
}
