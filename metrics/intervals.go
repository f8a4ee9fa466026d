package metrics

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
)

// byTasks groups items by the tasks that their cells are on. Each group can share
// one pass over the resamples, and no item's result depends on the others. Large
// groups are split, since each item will hold figures for every task.
func byTasks[T any](items []T, cells func(T) []*cell) (parts [][]T) {
	const mostInGroup = 128
	groups := map[string][]T{}
	keyOf := perSlice(func(cells []*cell) string {
		var key []byte
		for _, c := range cells {
			key = binary.AppendUvarint(key, uint64(c.task.index))
		}
		return string(key)
	})
	for _, item := range items {
		key := keyOf(cells(item))
		groups[key] = append(groups[key], item)
	}
	for _, group := range groups {
		parts = slices.AppendSeq(parts, slices.Chunk(group, mostInGroup))
	}
	return parts
}

// A job is a statistic to resample over the tasks of some cells.
type job[T, R any] struct {
	cells     []*cell
	statistic T
	done      func(R)
}

// A costJob estimates one CPSC, and a ratioJob the ratio of two.
type (
	costJob  = job[stat.Outcomes, stat.Cost]
	ratioJob = job[[2]stat.Outcomes, stat.Interval]
)

// resample gives every job its interval.
func resample[T, R any](jobs []job[T, R], intervals func([]T) []R) {
	for _, group := range byTasks(jobs, func(j job[T, R]) []*cell { return j.cells }) {
		for i, in := range intervals(mapped(group, func(j job[T, R]) T { return j.statistic })) {
			group[i].done(in)
		}
	}
}

func unbounded(value float64) stat.Interval { return stat.Interval{Value: value, High: math.Inf(1)} }

func ratiosOf(pair [2]stat.Outcomes) [2]stat.Ratio {
	return [2]stat.Ratio{pair[0].Ratio(), pair[1].Ratio()}
}

func (s *Sample) costIntervals(policies []stat.Outcomes) []stat.Cost {
	var intervals []stat.Interval
	switch s.opts.method() {
	case Cautious:
		return s.opts.bootstrap().Costs(policies)
	case NoIntervals:
		intervals = mapped(policies, func(o stat.Outcomes) stat.Interval { return unbounded(o.Value()) })
	default:
		intervals = s.opts.bootstrap().Ratios(mapped(policies, stat.Outcomes.Ratio))
	}
	return mapped(intervals, func(in stat.Interval) stat.Cost { return stat.Cost{Interval: in, AtLimit: math.Inf(1)} })
}

func (s *Sample) pairIntervals(pairs [][2]stat.Outcomes) []stat.Interval {
	switch s.opts.method() {
	case Cautious:
		return s.opts.bootstrap().CostRatios(pairs)
	case NoIntervals:
		return mapped(pairs, func(p [2]stat.Outcomes) stat.Interval { return unbounded(p[0].Value() / p[1].Value()) })
	}
	return s.opts.bootstrap().RatiosOfRatios(mapped(pairs, ratiosOf))
}

// shared returns the two policies' cells on the tasks that both are scored on, in
// slices that are only to be read.
func shared(p, q *policy) (a, b []*cell) {
	x, y := p.scoredCells(), q.scoredCells()
	if slices.EqualFunc(x, y, func(c, d *cell) bool { return c.task.index == d.task.index }) {
		return x, y
	}
	for len(x) > 0 && len(y) > 0 {
		switch i, j := x[0].task.index, y[0].task.index; {
		case i < j:
			x = x[1:]
		case i > j:
			y = y[1:]
		default:
			a, b, x, y = append(a, x[0]), append(b, y[0]), x[1:], y[1:]
		}
	}
	return a, b
}

// costRatioJob returns the job that estimates CPSC(a) / CPSC(b) for cells on the
// same tasks, or why that has no logarithm.
func (s *Sample) costRatioJob(a, b []*cell, done func(Estimate)) (j ratioJob, why string) {
	return s.ratioJobOf([2]stat.Outcomes{outcomesOf(a, s.variant), outcomesOf(b, s.variant)}, a, b, done)
}

// ratioJobOf is costRatioJob for cells whose outcomes are at hand.
func (s *Sample) ratioJobOf(pair [2]stat.Outcomes, a, b []*cell, done func(Estimate)) (j ratioJob, why string) {
	for _, o := range pair {
		if cost := o.Value(); math.IsInf(cost, 1) {
			return j, "one has " + noSuccesses + " on the shared tasks"
		} else if cost == 0 {
			return j, "one costs nothing on the shared tasks"
		}
	}
	return ratioJob{a, pair, func(in stat.Interval) {
		e := Estimate(in)
		if s.variant == Escalation {
			slopes := replacementSlopes(a)
			for i, slope := range replacementSlopes(b) {
				slopes[i] -= slope
			}
			e = withReplacementError(e, a, slopes, s.opts.level())
		}
		done(e)
	}}, ""
}
