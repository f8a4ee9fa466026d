package metrics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// failingEvery returns 200 tasks at one cost, of which every nth fails.
func failingEvery(policy string, cost float64, n int) (rows []schema.Row) {
	for t := range 200 {
		rows = append(rows, attemptAt(policy, t, cost, (t+1)%n != 0))
	}
	return rows
}

// Small costs $1 and solves 90%, large $3 and all, and tiny $0.10 and half.
func threeSizes() []schema.Row {
	return slices.Concat(failingEvery("small", 1, 10), failingEvery("large", 3, 1000), failingEvery("tiny", 0.1, 2))
}

func rounded(e schema.Opt[metrics.Estimate]) float64 { return math.Round(valueOf(e)*1e6) / 1e6 }

func TestMonthlySavingByHand(t *testing.T) {
	opts := metrics.Options{Current: "large", Volume: 1000, Resamples: 2000}
	r := mustScore(t, threeSizes(), opts)
	s := r.Savings
	equal(t, "choice", fmt.Sprint(s.Choice.Policy, rounded(s.Choice.Monthly), rounded(s.Choice.Unsolved), math.Round(s.CurrentSpend), s.Candidates), "small2000 100 3000 2")
	mentions(t, r, "large costs $3000.00 and leaves 0 unsolved", "Moving to small saves $2000.00 a month", "unsolved by +100 (", "gone if an unsolved task costs you $20.00")
	alone, together := s.Policies[1].Unsolved.Or(metrics.Estimate{}), s.Choice.Unsolved.Or(metrics.Estimate{})
	if s.Choice.Level != 0.975 || together.Low >= alone.Low || together.High <= alone.High {
		t.Errorf("the choice's interval is %v at %v, and alone %v", together, s.Choice.Level, alone)
	}

	opts.FailureCost = schema.Dollars(5)
	s = mustScore(t, threeSizes(), opts).Savings
	equal(t, "priced", []float64{rounded(s.Choice.Monthly), rounded(s.Choice.Spend), rounded(s.Policies[0].Monthly)}, []float64{1500, 2000, 400})

	// Small saves $2 a task and fails one in ten. Tiny's $2.90 for one in two needs a cheaper failure still.
	opts.FailureCost = schema.Dollars(50)
	mentions(t, mustScore(t, threeSizes(), opts), "no move to make. Moving to small would pay if an unsolved task cost you under $20.00.")

	// A saving is in what is spent, however a failure is charged in the ranking.
	opts = metrics.Options{Current: "small", Volume: 1000, Resamples: 100}
	r = mustScore(t, withBudget(threeSizes(), 100), opts)
	mentions(t, r, "Moving to large costs $2000.00 more a month", "unsolved by -100 (")

	// The task that tiny fails has three quarters of the weight.
	opts.Current, opts.Basket = "large", &metrics.Basket{Weights: map[string]float64{"t0": 1, "t1": 3}}
	two := slices.DeleteFunc(threeSizes(), func(r schema.Row) bool { return r.Task.Name != "t0" && r.Task.Name != "t1" })
	equal(t, "weighted", rounded(mustScore(t, two, opts).Savings.Policies[0].Unsolved), 750)
}

func TestAFailureCostChangesTheRecommendation(t *testing.T) {
	// A task costs 0.1 + F/2 with tiny, 1 + F/10 with small, and 3 with large.
	for dollars, want := range map[float64]string{0: "recommended small", 0.5: "recommended tiny", 8: "recommended small", 21: "cannot_tell large", 100: "recommended large"} {
		r := mustScore(t, threeSizes(), metrics.Options{FailureCost: schema.Dollars(dollars), Resamples: 1000, Suspect: []string{"t9"}})
		equal(t, fmt.Sprint("at $", dollars), fmt.Sprint(r.Recommendation.Verdict, " ", r.Recommendation.Policy), want)
		equal(t, "without one task", r.WithoutSuspects.Changed, false)
	}
	opts := metrics.Options{FailureCost: schema.Dollars(0.5), Floor: schema.Some(0.9), Resamples: 1000}
	equal(t, "above a floor", mustScore(t, threeSizes(), opts).Recommendation.Policy, "small")

	opts.Floor = schema.Opt[float64]{}
	r := mustScore(t, append(threeSizes(), attemptAt("lucky", 0, 0.01, true)), opts)
	mentions(t, r.Recommendation, "Use tiny", "$0.350 a task", "too few tasks to judge: lucky")
}

func TestSavingsThatCannotBeGiven(t *testing.T) {
	unpriced := attemptAt("free", 0, 0, true)
	unpriced.Cost = schema.Cost{}
	rows := append(threeSizes(), unpriced, attemptAt("elsewhere", 999, 1, true))
	for want, opts := range map[string]metrics.Options{
		`no policy "huge"`:        {Current: "huge", Volume: 1},
		"nothing to save against": {Current: "free", Volume: 1},
		"needs both":              {Volume: 1},
		"give from 1 to":          {Current: "large", Volume: -1},
	} {
		if _, err := metrics.Score(rows, schema.RepairLoop(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	r := mustScore(t, rows, metrics.Options{Current: "elsewhere", Volume: 1, Resamples: 100})
	mentions(t, r.Savings, "The saving is unknown")
	equal(t, "listed without figures", fmt.Sprint(len(r.Savings.Policies), r.Savings.Policies[0].Monthly.OK()), "4 false")

	one := []schema.Row{attemptAt("a", 0, 2, true), attemptAt("b", 0, 1, true)}
	mentions(t, mustScore(t, one, metrics.Options{Current: "a", Volume: 10}).Savings, "saves $10.00 a month, and", "do not rule out a loss")

	bad := []metrics.Prospect{{Name: "a", Tasks: map[string]metrics.TaskProspect{"t": {Weight: 1, Cost: math.NaN()}}}}
	if _, err := metrics.BestBuy(bad, metrics.Options{}); err == nil {
		t.Error("a cost that is not a number was taken")
	}
}

func (p costModel) prospect(random *rand.Rand, name string, tasks int) metrics.Prospect {
	pr := metrics.Prospect{Name: name, Tasks: map[string]metrics.TaskProspect{}}
	for t := range tasks {
		pr.Tasks[fmt.Sprint(t)] = metrics.TaskProspect{Weight: 1, Cost: p.cost(random), Solved: map[bool]float64{true: 1}[random.Float64() < p.solved]}
	}
	return pr
}

func savingOptions(n int, failure float64) metrics.Options {
	return metrics.Options{Current: "now", Volume: 1, FailureCost: schema.Dollars(failure), Resamples: 500, Seed: uint64(n)}
}

func mustSave(t *testing.T, prospects []metrics.Prospect, choice string, opts metrics.Options) *metrics.Savings {
	s, err := metrics.NewSavings(prospects, metrics.Choice{Name: choice}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSavingCoverage(t *testing.T) {
	for _, c := range []struct {
		name           string
		now, next      costModel
		failure, least float64
	}{
		{"ordinary", costModel{solved: 0.75, mean: 1, sigma: 0.7}, costModel{solved: 0.65, mean: 0.3, sigma: 0.7}, 5, 0.94},
		{"rare failures", costModel{solved: 0.995, mean: 1, sigma: 0.5}, costModel{solved: 0.97, mean: 0.3, sigma: 0.5}, 100, 0.94},
		// These two fall short, as the manual says: many suites hold no hint of the tail.
		{"sigma 2", costModel{solved: 0.9, mean: 1, sigma: 2}, costModel{solved: 0.9, mean: 0.3, sigma: 2}, 0, 0.83},
		{"runaways", costModel{solved: 0.9, mean: 1, sigma: 0.5}, costModel{solved: 0.9, mean: 0.3, sigma: 0.5, runaways: 0.02}, 0, 0.5},
	} {
		lost := c.now.solved - c.next.solved
		truth := c.now.meanCost() - c.next.meanCost() - c.failure*lost
		for _, tasks := range []int{10, 36, 100} {
			got := share(t, tasks, func(random *rand.Rand, n int) []float64 {
				s := mustSave(t, []metrics.Prospect{c.now.prospect(random, "now", tasks), c.next.prospect(random, "next", tasks)}, "", savingOptions(n, c.failure))
				return []float64{holds(s.Policies[0].Monthly, truth), holds(s.Policies[0].Unsolved, lost)}
			})
			if t.Logf("%s, %d tasks: saving %.1f%%, unsolved %.1f%%", c.name, tasks, 100*got[0], 100*got[1]); got[0] < c.least || got[1] < 0.93 {
				t.Errorf("want at least %v and 0.93", c.least)
			}
		}
	}
}

func TestSavingCoverageOfTheBestOfMany(t *testing.T) {
	// All eleven are the same, so whichever leads saves nothing.
	model := costModel{solved: 0.7, mean: 1, sigma: 0.7}
	got := share(t, 0, func(random *rand.Rand, n int) []float64 {
		field, opts := []metrics.Prospect{model.prospect(random, "now", 100)}, savingOptions(n, 5)
		for k := range 10 {
			field = append(field, model.prospect(random, fmt.Sprint(k), 100))
		}
		quick := opts
		quick.Interval = metrics.NoIntervals
		best, _ := metrics.BestBuy(field[1:], quick)
		pair := []metrics.Prospect{field[0], field[1+best.Policy[0]-'0']}
		s, err := metrics.NewSavings(pair, metrics.Choice{Name: best.Policy, Among: 10}, opts)
		if err != nil {
			t.Fatal(err)
		}
		return []float64{holds(s.Choice.Monthly, 0), holds(s.Policies[0].Monthly, 0)}
	})
	if t.Logf("widened %.1f%%, alone %.1f%%", 100*got[0], 100*got[1]); got[0] < 0.95 {
		t.Error("want at least 95% when widened")
	}
}

func TestReferenceSavingCoverage(t *testing.T) {
	rows := referenceRows(t, "swebench/bash-only.csv", "")
	for _, failure := range []float64{0, 10} {
		for _, tasks := range []int{10, 36, 100} {
			var populations []population
			var truths []float64
			for _, other := range strongest[1:] {
				p := populationOf(rows, strongest[0], other)
				var truth float64
				for _, pair := range p {
					for i, row := range pair {
						truth += float64(1-2*i) * (row.Cost.Recorded.Or(schema.USD{}).Dollars() + map[bool]float64{false: failure}[row.Passed]) / float64(len(p))
					}
				}
				populations, truths = append(populations, p), append(truths, truth)
			}
			got := share(t, tasks, func(random *rand.Rand, n int) []float64 {
				opts, k := savingOptions(n, failure), n%len(truths)
				opts.Current, opts.Floor = strongest[0], schema.Some(1.0)
				return []float64{holds(mustScore(t, populations[k].suite(random, tasks), opts).Savings.Policies[0].Monthly, truths[k])}
			})
			if t.Logf("$%v a failure, %d tasks: %.1f%%", failure, tasks, 100*got[0]); got[0] < 0.94 {
				t.Error("want at least 94%")
			}
		}
	}
}
