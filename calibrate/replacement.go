package calibrate

import (
	"math"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Replacement is R_t: the anchor's spend on fresh attempts, failures included,
// divided by its successes. Low and High bound its 95% interval.
type Replacement struct {
	Value schema.USD `json:"value"`
	Low   schema.USD `json:"low"`
	High  schema.USD `json:"high"`
}

// replacementCost returns R_t, or nil if no attempt passed or one has no cost.
//
// R_t is a mean cost over a solve rate. Its interval joins Student's interval
// for the first to Wilson's for the second on the log scale, allowing for their
// correlation (the method of variance estimates recovery). Resampling would take
// eight passes out of eight as proof that the anchor never fails.
func replacementCost(s sample) *Replacement {
	var total schema.USD
	var costs, failures []float64
	for _, r := range s {
		if !scored(r) {
			continue
		}
		spend, ok := spendOf(r).Get()
		if !ok {
			return nil
		}
		total, costs, failures = total.Add(spend), append(costs, spend.Dollars()), append(failures, 1)
		if r.Passed {
			failures[len(failures)-1] = 0
		}
	}
	n, successes := float64(len(costs)), s.successes()
	if successes == 0 {
		return nil
	}
	value := total.Scale(1 / float64(successes))
	if total.IsZero() {
		return &Replacement{}
	}
	cost := stat.StudentQuantile(0.975, len(costs)-1) * math.Sqrt(stat.Variance(costs)/n) / stat.Mean(costs, nil)
	solved := stat.Wilson(float64(successes)/n, n, stat.Z95)
	rho, seen := stat.Correlation(costs, failures)
	if !seen {
		rho = 1 // no failure was seen, and one may cost more than any success
	}
	join := func(rate float64) float64 {
		return math.Sqrt(max(0, float64(cost*cost)+float64(rate*rate)+float64(2*rho*cost*rate)))
	}
	return &Replacement{
		Value: value,
		Low:   value.Scale(stat.Exp(-join(stat.Log(solved.High / solved.Value)))),
		High:  value.Scale(stat.Exp(join(stat.Log(solved.Value / solved.Low)))),
	}
}
