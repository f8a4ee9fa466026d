package stat

import (
	"math"
	"slices"
)

// Outcomes is what one policy's attempts came to, task by task.
type Outcomes struct {
	Weights []float64 // positive, or zero for a task that the policy lacks
	Costs   []float64 // the mean cost of an attempt
	Charges []float64 // the mean of what an attempt is charged
	Rates   []float64 // the share of attempts that succeeded

	// A failure may be charged Budget in place of its cost, or Replacement on top.
	Budget, Replacement float64

	// Limit is the most that an attempt could cost, or zero if that is not known.
	Limit float64
}

// Ratio returns the cost per success.
func (o Outcomes) Ratio() Ratio {
	return Ratio{Product(o.Weights, o.Charges), Product(o.Weights, o.Rates)}
}

// Value returns that of the [Outcomes.Ratio].
func (o Outcomes) Value() float64 { return Divide(dot(o.Weights, o.Charges), dot(o.Weights, o.Rates)) }

// What a failure is taken to cost, in mean attempts, until the sample has shown
// some. In ShallowSWE's published runs a failure cost 3 to 12 times its policy's
// mean success. A task that dear is dear for a rival too, so in a comparison only
// half of it counts against one side.
const (
	failureCost       = 8
	pairedFailureCost = failureCost / 2
)

// A profile is what the unseen tasks of a policy are modelled on.
type profile struct {
	Outcomes
	tasks             int
	weight            float64 // of an unseen task, in the units of smooth weights
	mean              float64 // cost
	cheapest, dearest float64
	skew              float64 // the mean cost over the median, at least 1
	unproven          float64 // 1 with no failure, falling towards 0 as they are seen
}

func (o Outcomes) profile() profile {
	p := profile{Outcomes: o, mean: Mean(o.Costs, o.Weights), skew: 1}
	costs := make([]float64, 0, len(o.Costs))
	var failures float64
	for t, w := range o.Weights {
		if w > 0 {
			costs, failures = append(costs, o.Costs[t]), failures+(1-o.Rates[t])
		}
	}
	slices.Sort(costs)
	p.tasks = len(costs)
	p.cheapest, p.dearest, p.unproven = costs[0], costs[p.tasks-1], 1/(1+failures)
	p.weight = weightUnit * Mean(o.Weights, o.Weights)
	if median := (costs[(p.tasks-1)/2] + costs[p.tasks/2]) / 2; p.mean > median {
		p.skew = p.mean / median
	}
	return p
}

// failure returns the cost of an unseen failure that is at first taken to cost
// factor mean attempts.
func (p profile) failure(factor float64) float64 { return unseenFailure(p.mean, factor, p.unproven) }

func unseenFailure(mean, factor, unproven float64) float64 {
	return mean * (1 + float64((factor-1)*unproven))
}

// charge returns what a failure of that cost can be charged. Under a budget it is
// still the cost if that is higher, since a success may cost as much.
func (p profile) charge(cost float64) float64 { return max(cost, p.Budget) + p.Replacement }

// beyond limits how far past the costs seen a heavy tail is taken to reach. A few
// dozen tasks cannot show their tail, and several hundred can.
func (p profile) beyond(share float64) float64 { return max(0, min(share, 50/float64(p.tasks))) }

// unlucky returns the charge of a failed task that is dearer than any seen. A
// mean up to a fifth above the median is ordinary, and more suggests a heavy tail.
func (p profile) unlucky() float64 {
	return p.charge(float64(max(p.dearest, p.failure(failureCost)) * (1 + p.beyond(p.skew/1.2-1))))
}

// lucky returns the cost of a solved task that is cheaper than most.
func (p profile) lucky() float64 { return p.mean - float64((p.mean-p.cheapest)*p.unproven) }

// unluckyBeside returns the charge of a task that p fails and its rival solves.
// Only the part of a heavy tail that the two do not share counts.
func (p profile) unluckyBeside(rival profile) float64 {
	var gap float64
	for t := 0; t < len(p.Costs) && p.mean > 0 && rival.mean > 0; t++ {
		gap = max(gap, math.Abs(p.Costs[t]/p.mean-rival.Costs[t]/rival.mean))
	}
	tail := p.mean * (1 + float64(gap*p.beyond((max(p.skew, rival.skew)-1)/2)))
	return p.charge(max(tail, p.failure(pairedFailureCost)))
}
