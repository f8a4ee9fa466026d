package cli_test

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/assay-eval/assay/internal/stat"
)

// A tableShape is a grid of made-up results.
type tableShape struct {
	tasks, models, replicates int

	ladder bool // a task goes to the next model only until one solves it
}

// eachShape runs a benchmark on both shapes of a million rows, and on a tenth of each.
func eachShape(b *testing.B, run func(b *testing.B, path string, policies []stat.Outcomes)) {
	for _, s := range []tableShape{{500, 17, 12, false}, {500, 17, 118, false}, {10_000, 10, 1, false}, {100_000, 10, 1, false}} {
		b.Run(fmt.Sprintf("%dx%dx%d", s.tasks, s.models, s.replicates), func(b *testing.B) {
			path, policies := s.write(b)
			run(b, path, policies)
		})
	}
}

// BenchmarkManyRowsScore sets assay score beside a bare encoding/csv pass plus the
// resampling that the score needs.
func BenchmarkManyRowsScore(b *testing.B) {
	eachShape(b, func(b *testing.B, path string, policies []stat.Outcomes) {
		var score usage
		var reading, resampling float64
		for b.Loop() {
			score.run(b, "assay", "score", path)
			reading += timed(func() { readCSV(b, path) })
			resampling += timed(func() { resample(policies) })
		}
		score.report(b, "score")
		b.ReportMetric(reading/float64(b.N), "csv-s")
		b.ReportMetric(resampling/float64(b.N), "bootstrap-s")
		b.ReportMetric(score.seconds/(reading+resampling), "times-baseline")
	})
}

// BenchmarkManyRowsRoute sets assay route beside assay score.
func BenchmarkManyRowsRoute(b *testing.B) { besideScore(b, "route") }

// BenchmarkManyRowsReport sets assay report beside assay score.
func BenchmarkManyRowsReport(b *testing.B) {
	besideScore(b, "report", "--out", filepath.Join(b.TempDir(), "report.html"))
}

// BenchmarkRouterLog sets assay route beside assay score on a million rows of a ladder's
// log, in which most cells are imputed.
func BenchmarkRouterLog(b *testing.B) {
	path, _ := tableShape{tasks: 730_000, models: 4, replicates: 1, ladder: true}.write(b)
	runBesideScore(b, path, "route")
}

func besideScore(b *testing.B, command string, flags ...string) {
	eachShape(b, func(b *testing.B, path string, _ []stat.Outcomes) { runBesideScore(b, path, command, flags...) })
}

func runBesideScore(b *testing.B, path, command string, flags ...string) {
	var score, other usage
	for b.Loop() {
		score.run(b, "assay", "score", path)
		other.run(b, "assay", append([]string{command, path}, flags...)...)
	}
	score.report(b, "score")
	other.report(b, command)
	b.ReportMetric(other.seconds/score.seconds, "times-score")
}

func timed(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func readCSV(b *testing.B, path string) {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	for table := csv.NewReader(file); err == nil; {
		_, err = table.Read()
	}
	if !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
}

// resample makes each policy's interval, and compares those that reach the default floor.
func resample(policies []stat.Outcomes) {
	var bootstrap stat.Bootstrap
	bootstrap.Costs(policies)
	eligible := slices.DeleteFunc(slices.Clone(policies), func(o stat.Outcomes) bool { return stat.Mean(o.Rates, nil) < 0.9 })
	bootstrap.Cheapest(eligible, true)
	var pairs [][2]stat.Outcomes
	for _, rival := range eligible[1:] {
		pairs = append(pairs, [2]stat.Outcomes{rival, eligible[0]})
	}
	bootstrap.CostRatios(pairs)
}

// write saves a table in which dearer models solve more, and hard tasks cost more.
func (s tableShape) write(b *testing.B) (path string, policies []stat.Outcomes) {
	file, err := os.Create(filepath.Join(b.TempDir(), "results.csv"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	weights := slices.Repeat([]float64{1 / float64(s.tasks)}, s.tasks)
	for range s.models {
		costs := make([]float64, s.tasks)
		policies = append(policies, stat.Outcomes{Weights: weights, Costs: costs, Charges: costs, Rates: make([]float64, s.tasks)})
	}
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	fmt.Fprintln(w, "task,model,replicate,passed,cost")
	for t := range s.tasks {
		hardness := random.Float64()
		for m, o := range policies {
			for r := range s.replicates {
				passed, cost := 0, (0.02+0.05*float64(m))*(0.5+hardness)*(0.5+random.Float64())
				if random.Float64() < 0.75+0.45*float64(m+1)/float64(s.models)-0.3*hardness {
					passed = 1
				}
				fmt.Fprintf(w, "task-%d,model-%d,%d,%d,%.6f\n", t, m, r, passed, cost)
				o.Costs[t] += cost / float64(s.replicates)
				o.Rates[t] = min(1, o.Rates[t]+float64(passed)/float64(s.replicates))
			}
			if s.ladder && o.Rates[t] > 0 {
				break
			}
		}
	}
	if err := errors.Join(w.Flush(), file.Sync()); err != nil {
		b.Fatal(err)
	}
	return file.Name(), policies
}
