package metrics_test

import (
	"math"
	"slices"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// within allows for the noise of 10,000 resamples.
func within(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 0.04*want) {
		t.Errorf("%s = %v, want about %v", what, got, want)
	}
}

func odds(p float64) float64 { return p / (1 - p) }

func budgeted(t *testing.T, outcomes string, opts metrics.Options) metrics.Estimate {
	return mustScore(t, withBudget(runs("m", 0.01, outcomes), 0.5), opts).Policies[0].CPSC.ReferenceBudget.Or(metrics.Estimate{})
}

// With equal costs c and budget B, the cost per success is c + B p/(1-p) at a failure
// rate p, so its bounds follow from Clopper and Pearson's printed ones.
func TestRareFailuresGetExactBounds(t *testing.T) {
	for _, c := range []struct {
		outcomes         string
		level, low, high float64
	}{
		{tasksOf(18, "P"), 0.95, 0, 0.1853},
		{tasksOf(18, "P"), 0.90, 0, 0.1533},
		{tasksOf(18, "PPP"), 0.95, 0, 0.1853}, // replicates show no more tasks
		{tasksOf(19, "P") + "F", 0.95, 0.0013, 0.2487},
		{tasksOf(15, "P") + tasksOf(5, "F"), 0.95, 0.0866, 0.4910},
	} {
		e := budgeted(t, c.outcomes, metrics.Options{Level: c.level})
		within(t, "low", e.Low, 0.01+0.5*odds(c.low))
		within(t, "high", e.High, 0.01+0.5*odds(c.high))
	}
	old := budgeted(t, tasksOf(18, "P"), metrics.Options{Interval: metrics.Studentized})
	equal(t, "the studentized interval knows only what it saw", old, metrics.Estimate{Value: 0.01, Low: 0.01, High: 0.01})
}

func TestAnUnseenFailureIsChargedAsTheVariantCharges(t *testing.T) {
	rows := edited(runs("m", 0.01, tasksOf(18, "P")), func(_ int, r *schema.Row) {
		r.Calibration = &schema.Calibration{Budget: someUSD(0.5), Replacement: someUSD(2)}
	})
	c := mustScore(t, rows, metrics.Options{}).Policies[0].CPSC
	for variant, charge := range map[metrics.Variant]float64{metrics.Realized: 0.08, metrics.ReferenceBudget: 0.5, metrics.Escalation: 2.08} {
		within(t, string(variant), c.Of(variant).Or(metrics.Estimate{}).High, 0.01+charge*odds(0.1853))
	}
}

func TestTheLimitBoundsWhatNoSampleShows(t *testing.T) {
	limited := func(limit float64) *metrics.Result {
		return mustScore(t, edited(slices.Concat(runs("a", 0.01, tasksOf(18, "P")), runs("b", 0.1, tasksOf(18, "P"))), func(_ int, r *schema.Row) {
			r.Limits.USD = someUSD(limit)
		}), metrics.Options{})
	}
	tight, loose := limited(1), limited(100)
	within(t, "bound", tight.Policies[0].LimitBound.Or(0), 0.01+1*odds(0.1853))
	within(t, "bound", loose.Policies[0].LimitBound.Or(0), 0.01+100*odds(0.1853))
	equal(t, "the answer ignores the limit", loose.Recommendation, tight.Recommendation)
	mentions(t, tight, "run to the dollar limit", "decides no verdict")
	equal(t, "with no limit", mustScore(t, runs("a", 0.01, "P P"), metrics.Options{}).Policies[0].LimitBound.OK(), false)
}

func TestAnUnseenFailureCanDecideTheRanking(t *testing.T) {
	// One failure at $0.50 would outweigh all that separates these two.
	rows := withBudget(slices.Concat(runs("a", 0.010, tasksOf(18, "P")), runs("b", 0.011, tasksOf(18, "P"))), 0.5)
	r := mustScore(t, rows, metrics.Options{}).Recommendation
	equal(t, "verdict", r.Verdict, metrics.CannotTell)
	// If both meet a failure it is nearly a toss-up, and a loses if only it does:
	// it is cheapest in a little over 1/4 + 1/4 + 1/8 of resamples.
	if p := r.ProbCheapest.Or(0); p < 0.625 || p > 0.66 {
		t.Errorf("P(cheapest) = %v, want a little over 0.625", p)
	}
	cost := mustCompare(t, rows, schema.RepairLoop(), metrics.Options{}, "").Pairs[0].Cost
	equal(t, "the ratio's interval holds 1", cost.Ratio.Contains(1), true)
	equal(t, "compare agrees", cost.ProbCheaper, r.ProbCheapest)
}

func TestLevelSetsEveryInterval(t *testing.T) {
	rows := slices.Concat(runs("a", 1, tasksOf(15, "P")+tasksOf(5, "F")), runs("b", 2, tasksOf(20, "P")))
	r := mustScore(t, rows, metrics.Options{Level: 0.99, Floor: schema.Some(0.5)})
	// Wilson's 99% interval for 15 of 20, with z = 2.576.
	rate := named(t, r, "a").SolveRate.Or(metrics.Estimate{})
	equal(t, "solve rate", []float64{math.Round(1000 * rate.Low), math.Round(1000 * rate.High)}, []float64{463, 913})
	mentions(t, r, "99% interval", "99% cautious intervals")
	pair := func(level float64) metrics.Pair {
		return mustCompare(t, rows, schema.RepairLoop(), metrics.Options{Level: level}, "").Pairs[0]
	}
	if narrow, wide := pair(0.8), pair(0.9999); wide.Cost.Ratio.High <= narrow.Cost.Ratio.High || wide.SolveRate.Difference.Low >= narrow.SolveRate.Difference.Low {
		t.Errorf("99.99%% is no wider than 80%%: %v and %v", wide, narrow)
	}
	for _, level := range []float64{95, 1, 0.05, math.NaN()} {
		_, err := metrics.Score(rows, schema.RepairLoop(), metrics.Options{Level: level})
		mentions(t, err, "such as 0.95")
	}
}

func TestBootstrapOfAnyStatistic(t *testing.T) {
	mean := func(xs []float64) (sum float64) {
		for _, x := range xs {
			sum += x / float64(len(xs))
		}
		return sum
	}
	// The mean of 20 draws from half zeros and half ones is binomial: its central 95%
	// runs from 6 to 14, and at Student's 1.6% in each tail from 5 to 15.
	coins := slices.Repeat([]float64{0, 1}, 10)
	for method, want := range map[metrics.Method]metrics.Estimate{metrics.Percentile: {Value: 0.5, Low: 0.3, High: 0.7}, "": {Value: 0.5, Low: 0.25, High: 0.75}} {
		got, err := metrics.Bootstrap(coins, mean, metrics.Options{Interval: method})
		equal(t, "interval", []any{got, err}, []any{want, nil})
	}
	one, _ := metrics.Bootstrap([]float64{3}, mean, metrics.Options{})
	equal(t, "one task", one, metrics.Estimate{Value: 3, Low: math.Inf(-1), High: math.Inf(1)})
	_, err := metrics.Bootstrap(nil, mean, metrics.Options{})
	mentions(t, err, "no tasks")
	_, err = metrics.Bootstrap([]float64{math.NaN()}, mean, metrics.Options{})
	mentions(t, err, "is NaN")
}
