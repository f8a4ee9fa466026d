package agent_test

import (
	"context"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/boxtest"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
)

// BenchmarkStep runs attempts of 1,050 steps of "true" in a real sandbox, priced
// and metered in memory. A bare bash runs between every two steps, so that both
// meet the same load. It reports medians: of the bare runs, of all steps, and of
// the steps around the 10th and the 1,000th. The ratio of means, mean/bare, also
// holds each step's share of writing the row, trajectory and diff.
func BenchmarkStep(b *testing.B) {
	const steps = 1050
	task := tasktest.Load(b, nil)
	var bare, all, early, late []time.Duration
	var bareTotal, total time.Duration
	for b.Loop() {
		a := attempt(schema.Limits{Steps: steps})
		a.Task, a.Sandbox, a.Caller.Meter = task, boxtest.Start(b, task), &meter{}
		var last time.Time
		a.Caller.Client = clientFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
			began := time.Now()
			step, took := len(req.Messages)/2, began.Sub(last)
			if step > 0 {
				all = append(all, took)
			}
			if step >= 2 && step <= 18 {
				early = append(early, took)
			} else if step >= 992 && step <= 1008 {
				late = append(late, took)
			}
			cmd := exec.Command("/bin/bash", "-c", "true")
			cmd.Env = []string{"LC_CTYPE=C.UTF-8", "SHELL=/bin/bash", "HOME=/root"} // as in the sandbox, since it changes the cost
			if err := cmd.Run(); err != nil {
				b.Fatal(err)
			}
			last = time.Now()
			bare, bareTotal = append(bare, last.Sub(began)), bareTotal+last.Sub(began)
			return runs("true").Response, nil
		})
		began := time.Now()
		if row := run(b, a).Row; row.Stop != schema.StopStepCap {
			b.Fatal(row.Stop, row.Detail)
		}
		total += time.Since(began)
	}
	median := func(d []time.Duration) float64 { slices.Sort(d); return float64(d[len(d)/2].Microseconds()) }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(bare), "bare-µs")
	b.ReportMetric(median(all), "step-µs")
	b.ReportMetric(median(early), "step10-µs")
	b.ReportMetric(median(late), "step1000-µs")
	b.ReportMetric(median(all)/median(bare), "step/bare")
	b.ReportMetric(float64(total-bareTotal)/float64(bareTotal), "mean/bare")
}
