package ladders

import (
	"cmp"
	"math/bits"
	"slices"
)

// A remainder is the tasks that get past some rungs, with what each model could do
// on them. It works that out for all models in far fewer steps than there are cells.
type remainder struct {
	gains  []float64 // by model, the passes that it adds, but for rounding
	floors []float64 // by model, no more than it adds to the cost

	// certain says that every chance is 0 or 1, so that gains are exact.
	certain bool

	// These describe the grid.
	nanos    [][]float64   // by model, then task
	rejected [][]taskGroup // by model
	passed   [][]uint64    // by word of a taskSet, then model
	passes   []int32       // by model
	sizes    []float64     // each task's share of the costs
	least    [][]float64   // at [n][model], the least that tasks of n/sizeSteps in all can cost

	groups  []taskGroup // likeliest first
	reached []reachedTask
	counts  []int32
}

const (
	sizeSteps = 256

	// slack is more than rounding can change a sum over tasks by, as a share of it.
	slack = 1e-8
)

// A taskSet has a bit for each task.
type taskSet []uint64

func (s taskSet) add(task int) { s[task/64] |= 1 << (task % 64) }

// A taskGroup is the tasks that share one chance of a rejection. A check gives few
// different chances.
type taskGroup struct {
	chance float64
	tasks  taskSet
}

type reachedTask struct {
	task   int
	chance float64
}

// groupOf returns the tasks with that chance, from a new group if need be.
func (r *remainder) groupOf(groups *[]taskGroup, chance float64) taskSet {
	for _, g := range *groups {
		if g.chance == chance {
			return g.tasks
		}
	}
	*groups = append(*groups, taskGroup{chance, make(taskSet, len(r.passed))})
	return (*groups)[len(*groups)-1].tasks
}

func table[T any](rows, columns int) [][]T {
	return slices.Collect(slices.Chunk(make([]T, rows*columns), columns))
}

func newRemainder(g Grid) *remainder {
	words, models := (len(g.Rows)+63)/64, len(g.Models)
	r := &remainder{
		gains: make([]float64, models), floors: make([]float64, models), counts: make([]int32, models), certain: true,
		nanos: table[float64](models, len(g.Rows)), rejected: make([][]taskGroup, models),
		passed: table[uint64](words, models), passes: make([]int32, models),
	}
	for t, row := range g.Rows {
		for model, column := range g.Columns {
			c := &row[column]
			r.nanos[model][t] = c.nanos()
			r.passed[t/64][model] |= c.passes() << (t % 64)
			r.passes[model] += int32(c.passes())
			if rejected := 1 - c.Accepted; rejected > 0 {
				r.groupOf(&r.rejected[model], rejected).add(t)
				r.certain = r.certain && rejected == 1
			}
		}
	}
	r.measureTasks()
	return r
}

// measureTasks sets sizes and least. A task that is dear for one model is dear for most,
// so the sizes of some tasks say much about their cost. Any sizes would give true bounds.
func (r *remainder) measureTasks() {
	totals := make([]float64, len(r.nanos))
	r.sizes, r.least = make([]float64, len(r.nanos[0])), table[float64](sizeSteps+1, len(r.nanos))
	for model, costs := range r.nanos {
		for _, cost := range costs {
			totals[model] += cost
		}
		share := 1 / max(totals[model], 1) / float64(len(r.nanos))
		for t, cost := range costs {
			r.sizes[t] += cost * share
		}
	}
	for model, total := range totals {
		if total > 0 {
			r.boundCosts(model, total)
		}
	}
}

// boundCosts fills each size with the tasks on which the model is cheapest for theirs.
// Rounding each such rate down to a step saves sorting them.
func (r *remainder) boundCosts(model int, total float64) {
	const stepsPerMean = 32
	var sizeAt [4 * stepsPerMean]float64
	unit := total / stepsPerMean
	for t, cost := range r.nanos[model] {
		if r.sizes[t] > 0 {
			sizeAt[int(min(cost/(r.sizes[t]*unit), float64(len(sizeAt)-1)))] += r.sizes[t]
		}
	}
	var filled, cost float64
	n := 0
	for step, size := range sizeAt {
		rate := float64(step) * unit
		for ; n <= sizeSteps && float64(n)/sizeSteps <= filled+size; n++ {
			r.least[n][model] = max(0, cost+rate*(float64(n)/sizeSteps-filled)-slack*total)
		}
		filled, cost = filled+size, cost+rate*size
	}
}

// after makes it the tasks that are rejected on all those rungs.
func (r *remainder) after(rungs []int) {
	r.groups, r.reached = r.rejected[rungs[0]], r.reached[:0]
	for _, model := range rungs[1:] {
		r.groups = r.both(r.groups, r.rejected[model])
	}
	slices.SortFunc(r.groups, func(a, b taskGroup) int { return cmp.Compare(b.chance, a.chance) })

	// A task's chance is the sum of the drops in chance from its group on, so each drop
	// applies to all the groups so far.
	clear(r.gains)
	clear(r.floors)
	clear(r.counts)
	var size float64
	var tasks int
	for i, g := range r.groups {
		drop := g.chance
		if i+1 < len(r.groups) {
			drop -= r.groups[i+1].chance
		}
		for w, word := range g.tasks {
			for ; word != 0; word &= word - 1 {
				size, tasks = size+r.sizes[64*w+bits.TrailingZeros64(word)], tasks+1
			}
		}
		counts := r.passes
		if tasks < len(r.sizes) {
			counts = r.count(g.tasks)
		}
		for model, least := range r.least[int(size*(1-slack)*sizeSteps)] {
			r.gains[model] += drop * float64(counts[model])
			r.floors[model] += drop * least
		}
	}
}

// both returns the groups of the tasks that are rejected twice.
func (r *remainder) both(first, second []taskGroup) (groups []taskGroup) {
	for _, a := range first {
		for _, b := range second {
			tasks := r.groupOf(&groups, a.chance*b.chance)
			for w := range tasks {
				tasks[w] |= a.tasks[w] & b.tasks[w]
			}
		}
	}
	return groups
}

// count adds each model's passes on the tasks to counts.
func (r *remainder) count(tasks taskSet) []int32 {
	counts := r.counts
	for w, word := range tasks {
		if word == 0 { // few tasks get past two good rungs
			continue
		}
		for model, passed := range r.passed[w][:len(counts)] {
			counts[model] += int32(bits.OnesCount64(word & passed))
		}
	}
	return counts
}

// score sums a model's attempts as [addRow] does, unless they cost the budget.
func (r *remainder) score(model int, budget float64) (passes, nanos float64, ok bool) {
	if len(r.reached) == 0 {
		r.listReached()
	}
	costs := r.nanos[model]
	for _, t := range r.reached {
		if nanos += float64(t.chance * costs[t.task]); nanos >= budget {
			return 0, 0, false
		}
	}
	for _, t := range r.reached {
		passes += float64(t.chance * float64(r.passed[t.task/64][model]>>(t.task%64)&1))
	}
	return passes, nanos, true
}

// listReached lists the groups' tasks in order.
func (r *remainder) listReached() {
	var chances [64]float64
	for w := range r.passed {
		var union uint64
		for _, g := range r.groups {
			union |= g.tasks[w]
			for word := g.tasks[w]; word != 0; word &= word - 1 {
				chances[bits.TrailingZeros64(word)] = g.chance
			}
		}
		for ; union != 0; union &= union - 1 {
			bit := bits.TrailingZeros64(union)
			r.reached = append(r.reached, reachedTask{64*w + bit, chances[bit]})
		}
	}
}
