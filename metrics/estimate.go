package metrics

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/assay-eval/assay/internal/stat"
)

// Estimate is a finite value and its interval, at 95% unless an option says
// otherwise. A side that the data does not bound is infinite, and is written to JSON as null.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Wilson returns the rate of successes in independent trials, with Wilson's
// score interval. Counts that say nothing of a rate (no trials, or successes below
// zero or above the trials) get the interval [0, 1], around the nearest possible
// rate. Replicates of one task are not independent; [Score] allows for that.
func Wilson(successes, trials int) Estimate {
	if successes < 0 || successes > trials {
		return Estimate{Value: indicator(successes > 0 && trials > 0), High: 1}
	}
	rate := float64(successes) / float64(max(trials, 1))
	return Estimate(stat.Wilson(rate, float64(trials), stat.Z95))
}

// Contains reports whether x lies in the interval, bounds included.
func (e Estimate) Contains(x float64) bool { return e.Low <= x && x <= e.High }

// String returns the estimate to four digits, such as "0.0622 [0.04, 0.1067]".
func (e Estimate) String() string { return fmt.Sprintf("%.4g [%.4g, %.4g]", e.Value, e.Low, e.High) }

type storedEstimate struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
}

// MarshalJSON writes {"value", "low", "high"}, with null for an infinite bound.
func (e Estimate) MarshalJSON() ([]byte, error) {
	stored := storedEstimate{Value: e.Value}
	if !math.IsInf(e.Low, 0) {
		stored.Low = &e.Low
	}
	if !math.IsInf(e.High, 0) {
		stored.High = &e.High
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what [Estimate.MarshalJSON] writes.
func (e *Estimate) UnmarshalJSON(data []byte) error {
	var stored storedEstimate
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*e = Estimate{stored.Value, math.Inf(-1), math.Inf(1)}
	if stored.Low != nil {
		e.Low = *stored.Low
	}
	if stored.High != nil {
		e.High = *stored.High
	}
	return nil
}
