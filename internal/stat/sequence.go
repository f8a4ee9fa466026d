package stat

import "math"

// The bounds in this file are confidence sequences: each is wrong with a chance of
// at most alpha at any time in an endless stream of tasks, so they may be read
// after every task and stopped on.

// A Tally counts the successes in a stream. A task may be solved in part.
type Tally struct{ Tasks, Solved float64 }

// bets are the rates that a Tally is tested for, as shares of the way from the
// rate in doubt to 1.
var bets = [...]float64{0.08, 0.16, 0.3, 0.5, 0.75, 0.95}

// Above reports whether the true rate is shown to be above rate. The evidence is a
// mixture of likelihood ratios, so by Ville's inequality it needs no large sample.
func (t Tally) Above(rate, alpha float64) bool {
	if rate <= 0 {
		return t.Solved > 0
	}
	if t.Solved <= float64(rate*t.Tasks) {
		return false
	}
	var evidence float64
	for _, bet := range bets {
		won, lost := Log(1+float64(bet*(1-rate))/rate), Log(1-bet)
		evidence += Exp(min(50, float64(t.Solved*won)+float64((t.Tasks-t.Solved)*lost)))
	}
	return evidence >= float64(len(bets))/alpha
}

// Below is Above, for the other side.
func (t Tally) Below(rate, alpha float64) bool { return t.failures().Above(1-rate, alpha) }

func (t Tally) failures() Tally { return Tally{t.Tasks, t.Tasks - t.Solved} }

// Rate returns the rates that neither Above, at low, nor Below, at high, rules out.
func (t Tally) Rate(low, high float64) Interval {
	return Interval{t.Solved / t.Tasks, t.least(low), 1 - t.failures().least(high)}
}

func (t Tally) least(alpha float64) float64 {
	low, high := 0.0, t.Solved/t.Tasks
	for range 30 {
		if mid := (low + high) / 2; t.Above(mid, alpha) {
			low = mid
		} else {
			high = mid
		}
	}
	return low
}

// A Result is what one policy was charged on one task, and the share that it solved.
type Result struct{ Charge, Solved float64 }

// A Duel follows two policies, A and B, through the same tasks.
type Duel struct {
	tasks   float64
	sums    [4]float64 // A's charges and successes, then B's
	cross   [4][4]float64
	dearest float64 // of B's charges
}

// Tasks returns how many have been added.
func (d *Duel) Tasks() int { return int(d.tasks) }

// Add takes in one more task.
func (d *Duel) Add(a, b Result) {
	v := [4]float64{a.Charge, a.Solved, b.Charge, b.Solved}
	d.tasks, d.dearest = d.tasks+1, max(d.dearest, b.Charge)
	for i, x := range v {
		d.sums[i] += x
		for j, y := range v {
			d.cross[i][j] += float64(x * y)
		}
	}
}

// tuning is rho squared in the normal mixture. It makes the bound tightest at
// about fifty tasks, and nearly as tight from ten to several hundred.
const tuning = 0.2

// Least returns a lower bound on A's cost per success over B's. It is the
// asymptotic sequence of Waudby-Smith and others (2024) on the log of that ratio.
// As in [Bootstrap.CostRatios], it allows for one unseen task that A solves and B
// fails, at a charge of at least failure.
func (d *Duel) Least(alpha, failure float64) float64 {
	switch {
	case d.sums[3] == 0:
		return 0
	case d.sums[0] == 0 && d.sums[2] == 0: // both are free
		return 1
	case d.sums[0] == 0:
		return 0
	case d.sums[2] == 0 && failure == 0:
		return math.Inf(1)
	}
	more := *d
	more.Add(Result{d.sums[0] / d.tasks, 1}, Result{d.unlucky(pairedFailureCost, failure), 0})
	return more.ratio() * Exp(-more.radius(alpha))
}

// Cost returns bounds on B's cost per success, where A is charged 1 for each
// success. The unseen task is B's failure for the upper, and its success for the lower.
func (d *Duel) Cost(alpha, failure float64) (low, high float64) {
	if d.sums[2] == 0 && failure == 0 {
		return 0, 0
	}
	unit := Result{1, 1}
	lucky, unlucky := *d, *d
	lucky.Add(unit, Result{0, 1})
	unlucky.Add(unit, Result{d.unlucky(failureCost, failure), 0})
	if d.sums[2] > 0 {
		low = Exp(-lucky.radius(alpha)) / lucky.ratio()
	}
	if d.sums[3] == 0 {
		return low, math.Inf(1)
	}
	return low, Exp(unlucky.radius(alpha)) / unlucky.ratio()
}

// unlucky returns the charge of a failure of B's that is at first taken to cost
// factor mean attempts.
func (d *Duel) unlucky(factor, least float64) float64 {
	unproven := 1 / (1 + d.tasks - d.sums[3])
	return max(least, d.dearest, unseenFailure(d.sums[2]/d.tasks, factor, unproven))
}

func (d *Duel) ratio() float64 { return d.sums[0] / d.sums[1] / (d.sums[2] / d.sums[3]) }

// radius returns how far the log of the ratio may be out.
func (d *Duel) radius(alpha float64) float64 {
	slopes := [4]float64{1 / d.sums[0], -1 / d.sums[1], -1 / d.sums[2], 1 / d.sums[3]}
	var variance float64 // of the log ratio
	for i, x := range slopes {
		for j, y := range slopes {
			variance += float64(float64(x*y) * d.cross[i][j])
		}
	}
	variance = max(0, variance) * d.tasks / (d.tasks - 1)
	spread := float64(d.tasks*tuning) + 1
	errors := math.Sqrt(2 * spread / (spread - 1) * Log(math.Sqrt(spread)/(2*alpha)+1))
	return min(50, errors*math.Sqrt(variance))
}
