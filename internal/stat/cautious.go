package stat

import (
	"math"
	"slices"
)

// The intervals in this file allow for the task that a sample missed.
//
// A resample gives each task an exponential weight, as the Bayesian bootstrap
// does, and gives one more to a task that was not seen: an unlucky one for the
// upper bound, and a lucky one for the lower. For a plain rate of failure that is
// the Clopper-Pearson interval, and for a bounded mean it is Gaffke's.

// Cost is a cost per success.
type Cost struct {
	Interval

	// AtLimit is the upper bound if the unseen task costs Outcomes.Limit, and
	// infinite without a limit.
	AtLimit float64
}

// smoothSums is [Bootstrap.Sums] under smooth weights.
func (b Bootstrap) smoothSums(columns [][]float64, visit func(i int, sums []float64)) {
	multiply(columns, b.N(), weightMatrix(b.Seed), visit)
}

// ratioColumns returns each policy's weighted charges and successes, in turn.
func ratioColumns(policies []Outcomes) (columns [][]float64) {
	for _, o := range policies {
		r := o.Ratio()
		columns = append(columns, r.Num, r.Den)
	}
	return columns
}

// A spread is a policy's weighted sums in each resample.
type spread struct {
	profile
	charges, successes []float64
}

// spreads works once on a policy that is given again and again, as in pairs.
func (b Bootstrap) spreads(policies []Outcomes) []spread {
	var unique []Outcomes
	places := make([]int, len(policies))
	for k, o := range policies {
		if places[k] = slices.IndexFunc(unique, o.is); places[k] < 0 {
			places[k], unique = len(unique), append(unique, o)
		}
	}
	found, spreads := b.spreadsOf(unique), make([]spread, len(policies))
	for k, place := range places {
		spreads[k] = found[place]
	}
	return spreads
}

// is reports whether the two are copies of one value, which share their slices.
func (o Outcomes) is(other Outcomes) bool {
	same := func(x, y []float64) bool { return len(x) == len(y) && len(x) > 0 && &x[0] == &y[0] }
	return same(o.Costs, other.Costs) && same(o.Charges, other.Charges) && same(o.Rates, other.Rates) && same(o.Weights, other.Weights) &&
		o.Budget == other.Budget && o.Replacement == other.Replacement && o.Limit == other.Limit
}

func (b Bootstrap) spreadsOf(policies []Outcomes) []spread {
	spreads := make([]spread, len(policies))
	if len(policies[0].Weights) < 2 { // one task has no interval, and so needs no resamples
		for k, o := range policies {
			spreads[k].profile = o.profile()
		}
		return spreads
	}
	Share(len(policies), func(k int) {
		spreads[k] = spread{policies[k].profile(), make([]float64, b.N()), make([]float64, b.N())}
	})
	b.smoothSums(ratioColumns(policies), func(i int, sums []float64) {
		for k := range spreads {
			spreads[k].charges[i], spreads[k].successes[i] = sums[2*k], sums[2*k+1]
		}
	})
	return spreads
}

// failing returns the cost per success in resample i with one more task, of weight
// w, that fails.
func (s *spread) failing(i int, w, charge float64) float64 {
	return Divide(s.charges[i]+float64(w*s.weight*charge), s.successes[i])
}

// solving is failing for a task that is solved.
func (s *spread) solving(i int, w, charge float64) float64 {
	w = float64(w * s.weight)
	return Divide(s.charges[i]+float64(w*charge), s.successes[i]+w)
}

// unseenWeights returns the unseen task's weight in each resample. Resamples are
// in no order, so evenly spaced quantiles serve, with less noise than draws.
func (b Bootstrap) unseenWeights() []float64 {
	weights := make([]float64, b.N())
	for i := range weights {
		weights[i] = exponential(i, len(weights))
	}
	return weights
}

// Costs returns the cost per success of some policies on the same tasks. One
// task gives [0, +Inf].
func (b Bootstrap) Costs(policies []Outcomes) []Cost {
	unseen, costs := b.unseenWeights(), make([]Cost, len(policies))
	for first := 0; first < len(policies); first += batch {
		spreads := b.spreads(policies[first:min(first+batch, len(policies))])
		share(len(spreads), func() func(int) {
			values := make([]float64, b.N())
			return func(k int) { costs[first+k] = spreads[k].cost(unseen, values, b.Level.Tail()) }
		})
	}
	return costs
}

// cost overwrites values, which has a place for each resample.
func (s *spread) cost(unseen, values []float64, tail float64) Cost {
	value := s.Value()
	c := Cost{Interval{value, 0, math.Inf(1)}, math.Inf(1)}
	if s.tasks < 2 {
		return c
	}
	upper := func(charge float64) float64 {
		for i, w := range unseen {
			values[i] = s.failing(i, w, charge)
		}
		return max(value, highest(values, tail))
	}
	lucky := min(s.lucky(), value)
	for i, w := range unseen {
		values[i] = s.solving(i, w, lucky)
	}
	c.Low = min(value, lowest(values, tail))
	c.High = upper(s.unlucky())
	if s.Limit > 0 {
		c.AtLimit = upper(s.charge(max(s.Limit, s.dearest)))
	}
	return c
}

// CostRatios returns, for pairs on the same tasks, the first's cost per success
// over the second's. Both must be positive and finite. For each bound, the unseen
// task is one that one side fails and the other solves at its mean cost.
func (b Bootstrap) CostRatios(pairs [][2]Outcomes) []Interval {
	unseen, intervals := b.unseenWeights(), make([]Interval, len(pairs))
	upper := func(x, y *spread, values []float64) float64 {
		if x.tasks < 2 {
			return math.Inf(1)
		}
		unlucky, usual := x.unluckyBeside(y.profile), min(y.mean, y.Value())
		for i, w := range unseen {
			values[i] = x.failing(i, w, unlucky) / y.solving(i, w, usual)
		}
		return highest(values, b.Level.Tail())
	}
	for first := 0; first < len(pairs); first += batch {
		var policies []Outcomes
		for _, pair := range pairs[first:min(first+batch, len(pairs))] {
			policies = append(policies, pair[0], pair[1])
		}
		spreads := b.spreads(policies)
		share(len(spreads)/2, func() func(int) {
			values := make([]float64, b.N())
			return func(k int) {
				x, y := &spreads[2*k], &spreads[2*k+1]
				value := x.Value() / y.Value()
				intervals[first+k] = Interval{value, min(value, 1/upper(y, x, values)), max(value, upper(x, y, values))}
			}
		})
	}
	return intervals
}
