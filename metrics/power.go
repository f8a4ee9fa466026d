package metrics

import (
	"math"
	"slices"
	"sort"

	"github.com/assay-eval/assay/internal/stat"
)

// mostSimulated is the size of run up to which power is simulated. Below it the
// skew of costs moves power by up to ten points; above, a normal curve is close.
const mostSimulated = 1000

// A trial is a future sign-flip test of per-task differences.
type trial struct {
	level, z      float64
	gap, variance float64   // of one task's difference
	step          float64   // half the distance between the values that their sum can take
	curve         []float64 // simulated power, by number of tasks
}

// trial returns the test of a target, if the variance is scale times the pilot's.
func (n *noise) trial(t Target, replicates int, scale float64) trial {
	r := float64(replicates)
	tr := trial{level: t.Alpha / float64(t.Comparisons), gap: n.effect, variance: scale * (n.between + n.within/r)}
	tr.z = stat.NormalQuantile(1 - float64(tr.level/2))
	if t.Measure == BySolveRate {
		// Rates that differ by the gap vary within these bounds, whatever a small
		// pilot happened to show.
		tr.step = 1 / r
		tr.variance = min(max(tr.variance, tr.gap*(tr.step-tr.gap)), 1-float64(tr.gap*tr.gap))
	}
	return tr
}

// simulated returns the trial at the pilot's variance, with its power simulated
// from differences shaped like the pilot's, for runs of up to about that size.
func (n *noise) simulated(t Target, replicates, tasks int) trial {
	tr := n.trial(t, replicates, 1)
	if tasks > mostSimulated {
		return tr
	}
	values := mapped(n.shape, func(x float64) float64 { return tr.gap + float64(x*math.Sqrt(tr.variance)) })
	if tr.step == 1 { // a task can only be won, lost or tied
		const parts = 20_000
		discordant := tr.variance + float64(tr.gap*tr.gap)
		wins, losses := int(math.Round((discordant+tr.gap)*parts/2)), max(0, int(math.Round((discordant-tr.gap)*parts/2)))
		values = slices.Concat(slices.Repeat([]float64{1}, wins), slices.Repeat([]float64{-1}, losses), make([]float64, max(0, parts-wins-losses)))
	}
	if len(values) > 0 {
		tr.curve = stat.PowerCurve(values, tr.level, tr.step, 2*tasks, n.seed)
	}
	return tr
}

// power returns the chance that the test detects the gap on that many tasks.
func (t trial) power(tasks int) float64 {
	switch {
	case math.Ldexp(2, -tasks) > t.level:
		return 0 // even if every task agreed, p could not be small enough
	case tasks < len(t.curve):
		return t.curve[tasks]
	}
	// Flipping signs spreads the sum by the differences' size, gap included.
	size := float64(tasks)
	critical := float64(t.z * math.Sqrt(size*(t.variance+float64(t.gap*t.gap))))
	return stat.NormalCDF((float64(size*t.gap) - t.step - critical) / math.Sqrt(size*max(t.variance, slack)))
}

// needed returns the tasks that reach the power, and never very few.
func (t trial) needed(power float64) int {
	for tasks := fewTasks; tasks < len(t.curve); tasks++ {
		if t.power(tasks) >= power {
			return tasks
		}
	}
	return fewTasks + sort.Search(mostTasks-fewTasks, func(more int) bool { return t.power(fewTasks+more) >= power })
}
