package metrics_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

const simulatedSuites = 1000

var suiteSizes = []int{10, 18, 36}

// simulated returns the options of the nth suite. A floor of 1 mostly spares the
// recommendation, where that is not under test.
func simulated(n int, floor float64) metrics.Options {
	return metrics.Options{Resamples: 1000, Seed: uint64(n), Floor: schema.Some(floor)}
}

func withBudget(rows []schema.Row, budget float64) []schema.Row {
	c := &schema.Calibration{Budget: someUSD(budget)}
	return edited(slices.Clone(rows), func(_ int, r *schema.Row) { r.Calibration = c })
}

func holds(e schema.Opt[metrics.Estimate], truth float64) float64 {
	// A suite with no success states no cost, and so none that is wrong.
	if e, ok := e.Get(); ok && !e.Contains(truth) {
		return 0
	}
	return 1
}

// A costModel makes one attempt on each task. Its costs are lognormal, but for
// runaways, and stop at the limit.
type costModel struct {
	solved, mean, sigma float64
	runaways, limit     float64
}

const runawayFactor = 50

func (p costModel) cost(random *rand.Rand) float64 {
	cost := p.mean * math.Exp(p.sigma*random.NormFloat64()-p.sigma*p.sigma/2)
	if random.Float64() < p.runaways {
		cost *= runawayFactor
	}
	if p.limit > 0 {
		return min(cost, p.limit)
	}
	return cost
}

// meanCost is that of cost, from the lognormal's partial expectation.
func (p costModel) meanCost() float64 {
	below := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	capped := func(mean float64) float64 {
		if p.limit == 0 {
			return mean
		}
		z := (math.Log(p.limit/mean) + p.sigma*p.sigma/2) / p.sigma
		return mean*below(z-p.sigma) + p.limit*(1-below(z))
	}
	return (1-p.runaways)*capped(p.mean) + p.runaways*capped(p.mean*runawayFactor)
}

func (p costModel) realized() float64 { return p.meanCost() / p.solved }

func (p costModel) underBudget(budget float64) float64 {
	return p.meanCost() + budget*(1-p.solved)/p.solved
}

func (p costModel) suite(random *rand.Rand, policy string, tasks int) []schema.Row {
	rows := make([]schema.Row, tasks)
	for t := range rows {
		rows[t] = attemptAt(policy, t, p.cost(random), random.Float64() < p.solved)
		if p.limit > 0 {
			rows[t].Limits.USD = someUSD(p.limit)
		}
	}
	return rows
}

func attemptAt(policy string, task int, cost float64, passed bool) schema.Row {
	return attemptRow(policy, fmt.Sprint("t", task), passed, cost)
}

// share returns the mean of each figure over the seeded suites.
func share(t *testing.T, stream int, figures func(random *rand.Rand, n int) []float64) []float64 {
	t.Helper()
	if os.Getenv("ASSAY_INTEGRATION") == "" {
		t.Skip("it scores thousands of suites: set ASSAY_INTEGRATION=1")
	}
	random := rand.New(rand.NewPCG(1, uint64(stream)))
	var sums []float64
	for n := range simulatedSuites {
		for i, x := range figures(random, n) {
			if i == len(sums) {
				sums = append(sums, 0)
			}
			sums[i] += x
		}
	}
	for i := range sums {
		sums[i] /= simulatedSuites
	}
	return sums
}

func TestCoverageAtEverySolveRate(t *testing.T) {
	t.Parallel()
	for _, solved := range []float64{0.5, 0.9, 0.95, 0.99} {
		p := costModel{solved: solved, mean: 0.02, sigma: 0.6}
		for _, tasks := range suiteSizes {
			got := share(t, tasks, func(random *rand.Rand, n int) []float64 {
				rows := p.suite(random, "a", tasks)
				low := mustScore(t, withBudget(rows, 0.5), simulated(n, 1)).Policies[0].CPSC
				high := mustScore(t, withBudget(rows, 5), simulated(n, 1)).Policies[0].CPSC
				return []float64{holds(low.Realized, p.realized()), holds(low.ReferenceBudget, p.underBudget(0.5)), holds(high.ReferenceBudget, p.underBudget(5))}
			})
			t.Logf("%.2f solved, %d tasks: realized, $0.50 and $5 cover %.3f", solved, tasks, got)
			if slices.Min(got) < 0.93 {
				t.Errorf("%.2f solved, %d tasks: coverage = %.3f, want at least 0.93", solved, tasks, got)
			}
		}
	}
}

func TestTheLimitsBoundCoversHeavyTails(t *testing.T) {
	t.Parallel()
	for name, p := range map[string]costModel{
		"sigma 2":     {solved: 0.95, mean: 0.02, sigma: 2, limit: 5},
		"2% runaways": {solved: 0.95, mean: 0.02, sigma: 0.6, runaways: 0.02, limit: 1},
	} {
		for _, tasks := range suiteSizes {
			got := share(t, tasks, func(random *rand.Rand, n int) []float64 {
				rows, old := p.suite(random, "a", tasks), simulated(n, 1)
				policy := mustScore(t, rows, simulated(n, 1)).Policies[0]
				bound := policy.CPSC.Realized.Or(metrics.Estimate{})
				bound.High = policy.LimitBound.Or(0)
				figures := []float64{holds(schema.Some(bound), p.realized()), holds(policy.CPSC.Realized, p.realized())}
				if old.Interval = metrics.Studentized; testing.Verbose() {
					figures = append(figures, holds(mustScore(t, rows, old).Policies[0].CPSC.Realized, p.realized()))
				}
				return figures
			})
			t.Logf("%s, %d tasks: the limit's bound, the interval and the studentized one cover %.3f", name, tasks, got)
			if got[0] < 0.93 {
				t.Errorf("%s, %d tasks: the limit's bound covers %.3f, want at least 0.93", name, tasks, got[0])
			}
		}
	}
}

func recommends(r *metrics.Result, policy string) float64 {
	if r.Recommendation.Verdict == metrics.Recommended && (policy == "" || r.Recommendation.Policy == policy) {
		return 1
	}
	return 0
}

func TestEqualPoliciesAreSeldomToldApart(t *testing.T) {
	t.Parallel()
	const budget = 0.5
	for _, solved := range []float64{0.5, 0.9, 0.95, 0.99} {
		p := costModel{solved: solved, mean: 0.02, sigma: 0.6}
		// This one never fails, and under the budget costs the same for each success.
		steady := costModel{solved: 1, mean: p.underBudget(budget), sigma: 0.6}
		for _, tasks := range suiteSizes {
			got := share(t, tasks, func(random *rand.Rand, n int) []float64 {
				a, b := p.suite(random, "a", tasks), p.suite(random, "b", tasks)
				return []float64{
					recommends(mustScore(t, slices.Concat(a, b), simulated(n, 0)), ""),
					recommends(mustScore(t, withBudget(slices.Concat(a, b), budget), simulated(n, 0)), ""),
					recommends(mustScore(t, withBudget(slices.Concat(a, steady.suite(random, "b", tasks)), budget), simulated(n, 0)), ""),
				}
			})
			t.Logf("%.2f solved, %d tasks: recommended (realized, under a budget, beside one that never fails) in %.3f", solved, tasks, got)
			if slices.Max(got) > 0.06 {
				t.Errorf("%.2f solved, %d tasks: recommended in %.3f, want at most 0.06", solved, tasks, got)
			}
		}
	}
}

// The median policy of ShallowSWE's site has a deviation of 0.57 in its tasks' log costs.
func TestHalfTheCostIsRecommended(t *testing.T) {
	cheap, dear := costModel{solved: 0.95, mean: 0.02, sigma: 0.6}, costModel{solved: 0.95, mean: 0.04, sigma: 0.6}
	got := share(t, 0, func(random *rand.Rand, n int) []float64 {
		return []float64{recommends(mustScore(t, slices.Concat(cheap.suite(random, "cheap", 36), dear.suite(random, "dear", 36)), simulated(n, 0)), "cheap")}
	})[0]
	if t.Logf("recommended in %.3f", got); got < 0.8 {
		t.Errorf("recommended in %.3f of suites, want at least 0.8", got)
	}
}

// Each suite takes its costs from two of the site's policies, the heavy-tailed among
// them, scaled to means of 1 and 2.
func TestReferenceHalfTheCostIsRecommended(t *testing.T) {
	var costs [][]float64
	for _, p := range mustScore(t, referenceRows(t, siteRows, sitePrices), metrics.Options{Interval: metrics.NoIntervals}).Policies {
		var relative []float64
		for _, c := range p.Cells {
			relative = append(relative, c.Charge.Or(0)/p.Diagnostics.Cost.Mean)
		}
		costs = append(costs, relative)
	}
	got := share(t, 0, func(random *rand.Rand, n int) []float64 {
		cheap, dear := costs[random.IntN(len(costs))], costs[random.IntN(len(costs))]
		var rows []schema.Row
		for task := range 36 {
			i := random.IntN(len(cheap))
			rows = append(rows, attemptAt("cheap", task, cheap[i], random.Float64() < 0.95), attemptAt("dear", task, 2*dear[i], random.Float64() < 0.95))
		}
		return []float64{recommends(mustScore(t, rows, simulated(n, 0)), "cheap")}
	})[0]
	if t.Logf("recommended in %.3f", got); got < 0.8 {
		t.Errorf("recommended in %.3f of suites, want at least 0.8", got)
	}
}

// lean keeps only what cost per success needs of each row.
func lean(rows []schema.Row) []schema.Row {
	return edited(rows, func(_ int, r *schema.Row) {
		*r = schema.Row{Task: schema.Task{Name: r.Task.Name}, Policy: r.Label(), Replicate: r.Replicate, Passed: r.Passed, Stop: r.Stop, Cost: r.Cost}
	})
}

func TestReferenceCoverageOfEverySitePolicy(t *testing.T) {
	t.Parallel()
	for _, budget := range []float64{0.5, 5} {
		rows := withBudget(lean(referenceRows(t, siteRows, sitePrices)), budget)
		truth := mustScore(t, rows, metrics.Options{Interval: metrics.NoIntervals}).Policies
		var names []string
		for _, p := range truth {
			names = append(names, p.Name)
		}
		all := populationOf(rows, names...)
		for _, tasks := range suiteSizes {
			got := share(t, tasks, func(random *rand.Rand, n int) (covered []float64) {
				opts := simulated(n, 1)
				r := mustScore(t, all.suite(random, tasks), opts)
				for _, want := range truth {
					c := named(t, r, want.Name).CPSC
					covered = append(covered, holds(c.Realized, valueOf(want.CPSC.Realized)), holds(c.ReferenceBudget, valueOf(want.CPSC.ReferenceBudget)))
				}
				return covered
			})
			worst := slices.Index(got, slices.Min(got))
			t.Logf("$%v, %d tasks: the least coverage is %.3f, of %s", budget, tasks, got[worst], names[worst/2])
			if got[worst] < 0.93 {
				t.Errorf("$%v, %d tasks: %s has coverage %.3f, want at least 0.93", budget, tasks, names[worst/2], got[worst])
			}
		}
	}
}

// Where failures are common, caution must cost little.
func TestReferenceCoverageOnSWEBench(t *testing.T) {
	t.Parallel()
	rows := referenceRows(t, "swebench/bash-only.csv", "")
	truth, all := mustScore(t, rows, metrics.Options{Interval: metrics.NoIntervals}), populationOf(rows, strongest...)
	measure := func(tasks int, method metrics.Method) (coverage, width float64) {
		var widths []float64
		coverage = share(t, tasks, func(random *rand.Rand, n int) []float64 {
			opts, covered := simulated(n, 1), 0.0
			opts.Interval = method
			for _, p := range mustScore(t, all.suite(random, tasks), opts).Policies {
				want, e := valueOf(named(t, truth, p.Name).CPSC.Realized), p.CPSC.Realized.Or(metrics.Estimate{High: math.Inf(1)})
				covered, widths = covered+holds(p.CPSC.Realized, want), append(widths, (e.High-e.Low)/want)
			}
			return []float64{covered / float64(len(strongest))}
		})[0]
		slices.Sort(widths)
		t.Logf("%d tasks: %s intervals cover %.3f, with a median width of %.3f", tasks, method, coverage, widths[len(widths)/2])
		return coverage, widths[len(widths)/2]
	}
	for _, tasks := range []int{18, 36} {
		coverage, width := measure(tasks, metrics.Cautious)
		if _, before := measure(tasks, metrics.Studentized); coverage < 0.94 || coverage > 0.97 || width > 1.15*before {
			t.Errorf("%d tasks: coverage = %.3f at %.2f times the studentized width, want 0.94 to 0.97 and at most 1.15", tasks, coverage, width/before)
		}
		if testing.Verbose() {
			measure(tasks, metrics.Percentile)
		}
	}
}
