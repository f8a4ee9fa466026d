package temporal

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/temporaltest"
	"github.com/assay-eval/assay/schema/ledger"
)

// unbatched gives a cluster no place for its handovers, so that each attempt and each
// allowance is a workflow of its own, as with a coordinator that knows no exchanges.
type unbatched struct{ *Cluster }

func (u unbatched) Prepare(ctx context.Context, p experiment.Preparation) (map[string]string, error) {
	p.Cache = ""
	return u.Cluster.Prepare(ctx, p)
}

// BenchmarkCoordinator measures attempts that do no work, each with one allowance. It has
// two baselines: local is the ledger and wall alone, and unbatched is a workflow for each
// attempt and allowance, at a tenth of the count. Give it one, such as -benchtime 3000x.
func BenchmarkCoordinator(b *testing.B) {
	loop := &spender{steps: 5, trajectory: []byte("{}")}
	b.Run("local", func(b *testing.B) { measure(b, newLab(b), b.N, 100, loop) })
	cluster := func(b *testing.B, inFlight int) (*lab, *Cluster) {
		temporaltest.Start(b)
		l := newLab(b)
		l.options.LostAfter = time.Minute
		for range 4 {
			l.work(WorkOptions{attempter: loop, Workers: inFlight / 4})
		}
		return l, l.connect()
	}
	b.Run("unbatched-100", func(b *testing.B) {
		l, c := cluster(b, 100)
		measure(b, l, 1+b.N/10, 100, unbatched{c})
		reportLoad(b, l, c, 1+b.N/10)
	})
	for _, inFlight := range []int{100, 1000} {
		b.Run(fmt.Sprint("cluster-", inFlight), func(b *testing.B) {
			l, c := cluster(b, inFlight)
			measure(b, l, b.N, inFlight, c)
			reportLoad(b, l, c, b.N)
		})
	}
}

func measure(b *testing.B, l *lab, attempts, inFlight int, a experiment.Attempter) {
	plan := l.plan(fmt.Sprintf("replicates = %d\nworkers = %d\nmax_usd = 100000.0", attempts, inFlight))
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
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(summary.Attempts-attempts), "reruns")
	b.ReportMetric(float64(attempts)/b.Elapsed().Seconds(), "attempts/s")
}

// reportLoad reports the server's own count of its work, once every workflow has closed.
func reportLoad(b *testing.B, l *lab, c *Cluster, attempts int) {
	workflows := l.closedWorkflows(c)
	var transitions int64
	for _, w := range workflows {
		transitions += w.StateTransitionCount
	}
	b.ReportMetric(float64(len(workflows))/float64(attempts), "workflows/attempt")
	b.ReportMetric(float64(transitions)/float64(attempts), "transitions/attempt")
}
