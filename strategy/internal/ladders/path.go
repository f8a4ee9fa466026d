package ladders

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/assay-eval/assay/schema"
)

// A path is an order of models, with what it is expected to solve and to cost. The
// zero path has no rungs.
type path struct {
	below  *path // the rungs before the last
	model  int
	passes float64
	nanos  float64
}

// then adds a rung. It rounds, so that the order of a sum cannot break a tie.
func (p *path) then(model int, passes, nanos float64) path {
	return path{p, model, roundPasses(p.passes + passes), math.Round(p.nanos + nanos)}
}

func roundPasses(passes float64) float64 { return math.Round(passes*1e9) / 1e9 }

// rungs appends the path's models to buffer, first to last.
func (p *path) rungs(buffer []int) []int {
	if p.below == nil {
		return buffer
	}
	return append(p.below.rungs(buffer), p.model)
}

// precedes breaks a tie. It prefers fewer rungs, then cheaper models, and then the
// order that leaves the dearer models for later.
func (p *path) precedes(q *path) bool {
	const usual = 8 // rungs, which fit on the stack
	a, b := p.rungs(make([]int, 0, usual)), q.rungs(make([]int, 0, usual))
	slices.Reverse(a)
	slices.Reverse(b)
	dearerLast := slices.Compare(b, a)
	slices.Sort(a)
	slices.Sort(b)
	return cmp.Or(len(a)-len(b), slices.Compare(a, b), dearerLast) < 0
}

func (p *path) scored(models []string, tasks int) Scored {
	const mostNanos = 9e18 // about where a USD stops
	ladder := Scored{Tasks: tasks, Passes: int(math.Round(p.passes)), Cost: schema.Nanos(int64(min(p.nanos, mostNanos)))}
	if p.passes != float64(ladder.Passes) {
		ladder.ExpectedPasses = schema.Some(p.passes)
	}
	for _, rung := range p.rungs(nil) {
		ladder.Models = append(ladder.Models, models[rung])
	}
	return ladder
}

// unbeaten holds the paths that no other beats on both passes and cost, cheapest first.
type unbeaten []path

// add reports whether it kept the path.
func (u *unbeaten) add(p path) bool {
	paths := *u
	from := sort.Search(len(paths), func(i int) bool { return paths[i].nanos > p.nanos })
	to := from
	if from > 0 {
		q := &paths[from-1]
		if q.passes > p.passes || q.passes == p.passes && (q.nanos < p.nanos || !p.precedes(q)) {
			return false
		}
		if q.nanos == p.nanos {
			from--
		}
	}
	for to < len(paths) && paths[to].passes <= p.passes {
		to++
	}
	*u = slices.Replace(paths, from, to, p)
	return true
}
