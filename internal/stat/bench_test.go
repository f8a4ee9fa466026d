package stat

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
)

// BenchmarkIntervals makes the intervals of 40 policies on 500 tasks from 10,000
// resamples, beside numpy's percentile intervals from a count-matrix product.
// ASSAY_PYTHON names an interpreter whose numpy has an optimised BLAS.
func BenchmarkIntervals(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	ratios := make([]Ratio, 40)
	for k := range ratios {
		for range 500 {
			ratios[k].Num = append(ratios[k].Num, random.ExpFloat64())
			ratios[k].Den = append(ratios[k].Den, float64(min(1, random.IntN(3))))
		}
	}
	policies := make([]Outcomes, len(ratios))
	for k, r := range ratios {
		policies[k] = Outcomes{Weights: slices.Repeat([]float64{1}, len(r.Num)), Costs: r.Num, Charges: r.Num, Rates: r.Den}
	}
	b.Run("cautious", func(b *testing.B) {
		for b.Loop() {
			Bootstrap{}.Costs(policies)
		}
	})
	b.Run("percentile", func(b *testing.B) {
		for b.Loop() {
			Bootstrap{Percentile: true}.Ratios(ratios)
		}
	})
	b.Run("studentized", func(b *testing.B) {
		for b.Loop() {
			Bootstrap{}.Ratios(ratios)
		}
	})
	b.Run("numpy", func(b *testing.B) {
		out, err := exec.Command(cmp.Or(os.Getenv("ASSAY_PYTHON"), "python3"), "testdata/baseline.py").Output()
		if err != nil {
			b.Skipf("no baseline, which needs Python with numpy: %v", err)
		}
		seconds, err := strconv.ParseFloat(string(bytes.TrimSpace(out)), 64)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(seconds*1e9, "ns/op")
	})
}

// BenchmarkTile times this processor's kernel beside the portable one.
func BenchmarkTile(b *testing.B) {
	const tasks = 500
	counts, panel, sums := make([]float64, tileRows*tasks), make([]float64, tileColumns*tasks), make([]float64, tileRows*tileColumns)
	for name, kernel := range map[string]func(counts, panel, sums []float64, tasks, width int){"native": tile, "portable": tileGo} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				kernel(counts, panel, sums, tasks, tileColumns)
			}
		})
	}
}
