package stat

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"
)

// methods returns each way to make the intervals of some random policies.
func methods(policies, tasks int) map[string]func() {
	random := rand.New(rand.NewPCG(1, 2))
	ratios, outcomes := make([]Ratio, policies), make([]Outcomes, policies)
	for k := range outcomes {
		o := Outcomes{Weights: slices.Repeat([]float64{1 / float64(tasks)}, tasks)}
		for range tasks {
			o.Costs, o.Rates = append(o.Costs, random.ExpFloat64()), append(o.Rates, float64(min(1, random.IntN(3))))
		}
		o.Charges = o.Costs
		outcomes[k], ratios[k] = o, o.Ratio()
	}
	return map[string]func(){
		"cautious":    func() { Bootstrap{}.Costs(outcomes) },
		"studentized": func() { Bootstrap{}.Ratios(ratios) },
		"percentile":  func() { Bootstrap{Percentile: true}.Ratios(ratios) },
	}
}

// fastest returns the seconds of the fastest turn, which is how the baseline is timed.
func fastest(b *testing.B, f func()) float64 {
	least := math.Inf(1)
	for b.Loop() {
		start := time.Now()
		f()
		least = min(least, time.Since(start).Seconds())
	}
	return least
}

// BenchmarkIntervals makes the intervals of 40 policies on 500 tasks from 10,000
// resamples, beside numpy's percentile intervals from a count-matrix product.
// ASSAY_PYTHON names an interpreter whose numpy has an optimised BLAS.
func BenchmarkIntervals(b *testing.B) {
	var numpy float64
	b.Run("numpy", func(b *testing.B) {
		out, err := exec.Command(cmp.Or(os.Getenv("ASSAY_PYTHON"), "python3"), "testdata/baseline.py").Output()
		if err != nil {
			b.Skipf("no baseline, which needs Python with numpy: %v", err)
		}
		if numpy, err = strconv.ParseFloat(string(bytes.TrimSpace(out)), 64); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(numpy*1e9, "ns/op")
	})
	for name, method := range methods(40, 500) {
		b.Run(name, func(b *testing.B) {
			if seconds := fastest(b, method); numpy > 0 {
				b.ReportMetric(numpy/seconds, "times-as-fast-as-numpy")
			}
		})
	}
}

// BenchmarkManyTasks sets 10 policies on 100,000 tasks beside a tenth of the tasks.
func BenchmarkManyTasks(b *testing.B) {
	few := methods(10, 10_000)
	for name, method := range methods(10, 100_000) {
		var tenth float64
		b.Run(name+"/tenth", func(b *testing.B) {
			b.ReportAllocs()
			tenth = fastest(b, few[name])
		})
		b.Run(name+"/all", func(b *testing.B) {
			b.ReportAllocs()
			if seconds := fastest(b, method); tenth > 0 {
				b.ReportMetric(seconds/tenth, "times-a-tenth")
			}
		})
	}
}

// BenchmarkTile times this processor's kernel beside the portable one.
func BenchmarkTile(b *testing.B) {
	const width = 2 * tileColumns
	drawn, panel, sums := new(tile), make([]float64, tileColumns*span), make([]float64, tileRows*width)
	b.Run("native", func(b *testing.B) {
		for b.Loop() {
			addTwoTiles(drawn, panel, panel, sums, width)
		}
	})
	b.Run("portable", func(b *testing.B) {
		for b.Loop() {
			addTileGo(drawn, panel, sums, width)
			addTileGo(drawn, panel, sums[tileColumns:], width)
		}
	})
}
