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

func TestPlanAgreesWithConnorsFormula(t *testing.T) {
	// 20% of tasks are discordant. To detect two points, Connor's formula asks for
	// (1.96 √0.2 + 0.8416 √0.1996)² / 0.02² = 3,922 tasks, and continuity 2/0.02 more.
	rows := slices.Concat(runs("a", 1, tasksOf(90, "P")+tasksOf(10, "F")), runs("b", 3, tasksOf(10, "F")+tasksOf(90, "P")))
	goal := metrics.Goal{Measure: metrics.BySolveRate, Gap: 0.02}
	d := mustPlan(t, rows, goal).Designs[0]
	if math.Abs(float64(d.Tasks)/4022-1) > 0.02 || d.TasksLow >= d.Tasks || d.TasksHigh <= d.Tasks {
		t.Errorf("design = %+v, want about 4,022 tasks inside its range", d)
	}
	equal(t, "dollars", d.Expected, someUSD(4*float64(d.Tasks)))

	// Ten comparisons raise z from 1.96 to 2.807, and so tasks by (3.6486/2.8016)².
	goal.Comparisons = 10
	if got := float64(mustPlan(t, rows, goal).Designs[0].Tasks) / float64(d.Tasks); math.Abs(got-1.696) > 0.03 {
		t.Errorf("ten comparisons need %v times the tasks, want about 1.70", got)
	}
}

func TestAPilotThatAlwaysAgreesStillNeedsTasks(t *testing.T) {
	// Six wins and no loss are the least that the exact test accepts. At 5% of tasks
	// they take 157 tasks to be 80% likely.
	rows := slices.Concat(runs("a", 1, tasksOf(12, "P")), runs("b", 1, tasksOf(12, "P")))
	if d := mustPlan(t, rows, metrics.Goal{Measure: metrics.BySolveRate, Gap: 0.05}).Designs[0]; d.Tasks < 150 || d.Tasks > 165 {
		t.Errorf("design = %+v, want about 157 tasks", d)
	}
}

func TestForecast(t *testing.T) {
	// Task means are $1 and $3. The fault adds $1 over four scored attempts, and a
	// judge $0.25 to each.
	rows := edited(runs("m", 1, "PPX PF"), func(i int, r *schema.Row) {
		if i > 2 {
			r.Cost.List = someUSD(3)
		}
		if i != 2 {
			r.Cost.Judge = schema.Dollars(0.25)
		}
	})
	o := mustPlan(t, rows, metrics.Goal{Tasks: 100, Replicates: 3})
	equal(t, "expected", o.Run.Expected, someUSD(300*2.5))
	equal(t, "target", o.Target, nil)
	rows[0].Cost = schema.Cost{}
	equal(t, "unpriced", mustPlan(t, rows, metrics.Goal{Tasks: 100}).Run.Forecast, metrics.Forecast{})
}

func TestBadGoals(t *testing.T) {
	rows := slices.Concat(runs("a", 1, "P P F"), runs("b", 1, "P F P"))
	for want, goal := range map[string]metrics.Goal{
		"gap is 5": {Gap: 5}, "power is 80": {Power: 80}, "alpha is NaN": {Alpha: math.NaN()}, "unknown measure": {Measure: "speed"},
		"-1 tasks": {Tasks: -1}, "both policies": {A: "a", B: "a"}, `no policy "c"`: {B: "c"}, "shows no gap": {}, "needs more than": {Gap: 1e-6},
	} {
		_, err := metrics.Plan(rows, schema.RepairLoop(), metrics.Options{}, goal)
		mentions(t, err, want)
	}
	_, err := metrics.Plan(rows[:3], schema.RepairLoop(), metrics.Options{}, metrics.Goal{})
	mentions(t, err, "fewer than two policies")
}

// madeUp draws a suite whose tasks vary in difficulty and size. A policy's chance
// of passing is uniform from 0.4 to 0.8, plus its edge, and its cost is log-normal
// with a mean of exp(0.25).
func madeUp(random *rand.Rand, tasks, replicates int, edges ...float64) (rows []schema.Row) {
	for t := range tasks {
		chance, size := 0.4+0.4*random.Float64(), 0.5*random.NormFloat64()
		for p, edge := range edges {
			for i := range replicates {
				row := attemptRow(fmt.Sprint("p", p), fmt.Sprint("t", t), random.Float64() < chance+edge, math.Exp(size+0.5*random.NormFloat64()))
				row.Replicate = i
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func simulation(t *testing.T) {
	if testing.Short() {
		t.Skip("it scores hundreds of simulated suites")
	}
}

func TestReplicatesDeliverThePromisedPower(t *testing.T) {
	simulation(t)
	random := rand.New(rand.NewPCG(3, 0))
	o := mustPlan(t, madeUp(random, 2000, 3, 0, 0.18), metrics.Goal{Measure: metrics.BySolveRate, Gap: 0.18})
	for _, d := range []metrics.Design{o.Designs[0], o.Designs[3]} {
		checkPower(t, o, d, 600, func() []schema.Row { return madeUp(random, d.Tasks, d.Replicates, 0, 0.18) })
	}
}

func TestHolmHoldsTheFamilyWiseErrorRate(t *testing.T) {
	simulation(t)
	const suites = 400
	random, raw, adjusted := rand.New(rand.NewPCG(4, 0)), 0, 0
	for range suites {
		rows := edited(madeUp(random, 40, 2, 0, 0, 0, 0, 0), func(_ int, r *schema.Row) { r.Cost = schema.Cost{} })
		pairs := mustCompare(t, rows, schema.RepairLoop(), metrics.Options{Interval: metrics.NoIntervals}, "").Pairs
		if slices.ContainsFunc(pairs, func(p metrics.Pair) bool { return p.SolveRate.P <= 0.05 }) {
			raw++
		}
		if slices.ContainsFunc(pairs, func(p metrics.Pair) bool { return p.SolveRate.Holm <= 0.05 }) {
			adjusted++
		}
	}
	if adjusted > suites/20 || raw < suites/10 {
		t.Errorf("of %d suites of equal policies, %d show a difference with Holm and %d without; want at most 5%% and over 10%%", suites, adjusted, raw)
	}
}

func TestIntervalsAndForecastsCover(t *testing.T) {
	simulation(t)
	const suites = 400
	random, covered := rand.New(rand.NewPCG(5, 0)), map[string]int{"CPSC": 0, "solve rate": 0, "high cost": 0}
	for seed := range suites {
		rows := madeUp(random, 18, 3, 0)
		p := mustScore(t, rows, metrics.Options{Resamples: 500, Seed: uint64(seed)}).Policies[0]
		spent := mustScore(t, madeUp(random, 30, 2, 0), metrics.Options{Interval: metrics.NoIntervals}).Policies[0].Spend
		for what, ok := range map[string]bool{
			"CPSC":       p.CPSC.Realized.Or(metrics.Estimate{}).Contains(math.Exp(0.25) / 0.6),
			"solve rate": p.SolveRate.Or(metrics.Estimate{}).Contains(0.6),
			"high cost":  spent.Or(schema.USD{}).Less(mustPlan(t, rows, metrics.Goal{Tasks: 30, Replicates: 2}).Run.High.Or(schema.USD{})),
		} {
			if ok {
				covered[what]++
			}
		}
	}
	for what, n := range covered {
		if share := float64(n) / suites; share < 0.93 || share > 0.995 {
			t.Errorf("%s covers %.3f, want about 0.95 or a little more", what, share)
		}
	}
}
