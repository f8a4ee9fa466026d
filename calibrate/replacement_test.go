package calibrate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/assay-eval/assay/schema"
)

// The anchor's successes cost a log-normal amount, and its failures a fixed one.
func TestReplacementIntervalCoverage(t *testing.T) {
	const trials, attempts, sigma = 2000, 8, 0.4
	random := rand.New(rand.NewPCG(1, 2))
	for _, p := range []float64{0.75, 0.9, 0.97, 1} {
		for _, failure := range []float64{0.02, 0.2} {
			truth := 0.1*math.Exp(sigma*sigma/2) + (1-p)/p*failure
			covered := 0
			for range trials {
				var s sample
				for range attempts {
					r := schema.Row{Stop: schema.StopFailed, Cost: schema.Cost{List: schema.Some(schema.Dollars(failure))}}
					if random.Float64() < p {
						r.Passed, r.Stop = true, schema.StopPassed
						r.Cost.List = schema.Some(schema.Dollars(0.1 * math.Exp(sigma*random.NormFloat64())))
					}
					s = append(s, r)
				}
				if r := replacementCost(s); r != nil && r.Low.Dollars() <= truth && truth <= r.High.Dollars() {
					covered++
				}
			}
			t.Logf("solve rate %v, failures at $%v: covered %.1f%%", p, failure, 100*share(covered, trials))
			if share(covered, trials) < 0.93 {
				t.Errorf("that is below 93%%")
			}
		}
	}
}

func TestReplacementWorkedByHand(t *testing.T) {
	var s sample
	for _, cost := range []float64{0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.2, 0.2} {
		s = append(s, schema.Row{Passed: cost == 0.1, Stop: schema.StopFailed, Cost: schema.Cost{List: schema.Some(schema.Dollars(cost))}})
	}
	// Cost and failure are perfectly correlated, so the two log distances add. The
	// mean is 0.125 with standard error 0.0163663, t is 2.364624, and Wilson's
	// bounds are 0.4092754 and 0.9285208.
	cost := 2.364624 * 0.0163663 / 0.125
	r := replacementCost(s)
	for _, c := range [][2]float64{
		{r.Value.Dollars(), 1.0 / 6},
		{r.Low.Dollars(), 0.125 / 0.9285208 / math.Exp(cost)},
		{r.High.Dollars(), 0.125 / 0.4092754 * math.Exp(cost)},
	} {
		if math.Abs(c[0]-c[1]) > 1e-6 {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
	if r := replacementCost(s[6:]); r != nil {
		t.Errorf("with no success, R_t = %v", r)
	}
}
