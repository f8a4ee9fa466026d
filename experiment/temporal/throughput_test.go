package temporal

import (
	"fmt"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/temporaltest"
	"github.com/assay-eval/assay/schema/ledger"
)

// BenchmarkCoordinator measures attempts that do no work, each with one allowance.
// The local case is the cost of the ledger and wall alone. Give it a fixed count,
// such as -benchtime 1000x.
func BenchmarkCoordinator(b *testing.B) {
	temporaltest.Start(b)
	measure := func(l *lab, b *testing.B, inFlight int, a experiment.Attempter) {
		plan := l.plan(fmt.Sprintf("replicates = %d\nworkers = %d\nmax_usd = 100000.0", b.N, inFlight))
		run, err := experiment.Open(b.Context(), plan, l.out, experiment.Options{Attempter: a})
		l.must(err)
		defer run.Close()
		b.ResetTimer()
		summary, err := run.Collect(b.Context())
		b.StopTimer()
		if err != nil || !summary.Finished() {
			b.Fatalf("%+v, %v", summary, err)
		}
		for row, err := range ledger.Rows(l.out) {
			if l.must(err); !row.Passed {
				b.Log(row.Stop, row.Detail)
			}
		}
		b.ReportMetric(float64(summary.Attempts-b.N), "reruns")
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "attempts/s")
	}
	loop := &spender{steps: 5, trajectory: []byte("{}")}
	b.Run("local", func(b *testing.B) { measure(newLab(b), b, 100, loop) })
	for _, inFlight := range []int{100, 1000} {
		b.Run(fmt.Sprint("cluster-", inFlight), func(b *testing.B) {
			l := newLab(b)
			l.options.LostAfter = time.Minute
			for range 4 {
				l.work(WorkOptions{attempter: loop, Workers: inFlight / 4})
			}
			measure(l, b, inFlight, l.connect())
		})
	}
}
