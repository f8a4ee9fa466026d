package metrics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// savedAs gives rows the file that a reader would have found them in.
func savedAs(file string, rows []schema.Row) []schema.Row {
	return edited(rows, func(i int, r *schema.Row) { r.Origin.File, r.ID = file, fmt.Sprint(file, i) })
}

func disagree(t *testing.T, rows ...[]schema.Row) bool {
	return mustScore(t, slices.Concat(rows...), metrics.Options{Interval: metrics.NoIntervals}).CodedWarnings.Has("sources_disagree")
}

func TestPoolingSourcesThatDisagreeWarns(t *testing.T) {
	good := func() []schema.Row { return runs("m", 1, tasksOf(16, "P")+"F F") }
	bad := func() []schema.Row { return runs("m", 1, "P "+tasksOf(17, "F")) }
	pooled := slices.Concat(savedAs("a.csv", good()), savedAs("b.csv", bad()))
	const warning = `"assay diff" can say what changed: m solves +83.3 points in a.csv against the rest, on 18 shared tasks`
	mentions(t, mustScore(t, pooled, metrics.Options{Resamples: 100}).Warnings, warning)
	mentions(t, matrixOf(t, pooled, metrics.MatrixOptions{}).Warnings, warning)

	inRun := func(run string, rows []schema.Row) []schema.Row {
		return edited(savedAs(run, rows), func(_ int, r *schema.Row) { r.Origin.File, r.Provenance.Run = "all.csv", run })
	}
	fileEach := func(job string, rows []schema.Row) []schema.Row {
		return edited(savedAs(job, rows), func(i int, r *schema.Row) { r.Origin.File = fmt.Sprintf("jobs/%s/%d/result.json", job, i) })
	}
	otherTasks := edited(bad(), func(_ int, r *schema.Row) { r.Task.Name += "-hard" })
	equal(t, "two runs in a file", disagree(t, inRun("1", good()), inRun("2", bad())), true)
	equal(t, "a file for each trial", disagree(t, fileEach("old", good()), fileEach("new", bad())), true)
	equal(t, "few tasks, with replicates", disagree(t, savedAs("a", runs("m", 1, tasksOf(4, "PPP"))), savedAs("b", runs("m", 1, tasksOf(4, "FFF")))), true)
	equal(t, "thrice the cost", disagree(t, savedAs("a", good()), savedAs("b", runs("m", 3, tasksOf(16, "P")+"F F"))), true)
	equal(t, "a steady 2% more", disagree(t, savedAs("a", good()), savedAs("b", runs("m", 1.02, tasksOf(16, "P")+"F F"))), false)
	equal(t, "shards of other tasks", disagree(t, savedAs("a", good()), savedAs("b", otherTasks)), false)
}

// A process is a policy's chance on each task, and its usual cost there.
type process struct{ chances, costs []float64 }

// newProcess draws tasks whose chances average rate: some sure, the rest less so.
func newProcess(random *rand.Rand, tasks int, rate float64) (p process) {
	for range tasks {
		p.chances = append(p.chances, 1-(1-rate)*2*random.Float64())
		p.costs = append(p.costs, 0.1*math.Exp(random.NormFloat64()))
	}
	return p
}

// draw runs the process once. An attempt's cost is lognormal about its task's.
func (p process) draw(random *rand.Rand, policy string, replicates int, sigma float64) (rows []schema.Row) {
	for t, chance := range p.chances {
		for i := range replicates {
			row := attemptRow(policy, fmt.Sprint("t", t), random.Float64() < chance, p.costs[t]*math.Exp(sigma*random.NormFloat64()))
			row.Replicate = i
			rows = append(rows, row)
		}
	}
	return rows
}

func TestSourcesOfOneProcessSeldomWarn(t *testing.T) {
	const suites = 300
	for _, c := range []struct {
		tasks, sources, policies int
		rate                     float64
	}{{18, 2, 1, 0.6}, {6, 2, 3, 0.95}, {10, 6, 2, 0.95}} {
		random, warned := rand.New(rand.NewPCG(1, uint64(c.tasks))), 0
		for range suites {
			var rows []schema.Row
			for policy := range c.policies {
				p := newProcess(random, c.tasks, c.rate)
				for source := range c.sources {
					rows = append(rows, savedAs(fmt.Sprint(source), p.draw(random, fmt.Sprint(policy), 1, 1))...)
				}
			}
			if disagree(t, rows) {
				warned++
			}
		}
		if t.Logf("%+v: %d of %d warn", c, warned, suites); warned > suites/20 {
			t.Error("that is over 5%")
		}
	}
}
