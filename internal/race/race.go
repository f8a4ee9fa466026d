// Package race decides, task by task, which policies are still worth running.
//
// The leader is the policy that looks cheapest among those that may reach the
// floor. A rival is paused while the leader is shown to cost at most the margin
// more than it, and comes back if the leader changes and that no longer holds.
//
// Every policy meets the tasks in one order, and only its results up to its first
// gap count. So it does not matter which attempts finish first.
//
// An answer is wrong if it is more than the margin below the floor, or more than
// the margin dearer than the true best. That takes one of three errors, which
// share alpha: the best is put below the floor; some policy is wrongly put above
// it; or the best is wrongly paused by some leader.
package race

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
)

// WarmUp is how many results a policy needs before its cost is judged.
const WarmUp = 10

// Rules are fixed before the first result.
type Rules struct {
	Floor, Alpha, CostMargin, FloorMargin float64

	Places  int     // how many policies alpha is shared among
	Failure float64 // the least that an unseen failure is charged
}

// alphas returns the chance of error that each bound may have.
func (r Rules) alphas() (cost, rateLow, rateHigh float64) {
	places := float64(r.Places)
	if r.Floor == 0 {
		return r.Alpha / places, r.Alpha / places, r.Alpha / places // the last two decide nothing
	}
	return r.Alpha / 2 / places, r.Alpha / 4 / places, r.Alpha / 4
}

// A Race holds the results so far. Policies and tasks are numbered from 0.
type Race struct {
	Rules
	tasks   int
	runners []runner
	duels   map[[2]int]*duel
}

type runner struct {
	cells   []cell
	reached int // the first task that has no result yet
	tally   stat.Tally
	charged float64

	above, below bool // shown to be, of the floor
}

type cell struct {
	stat.Result
	known, scored bool
}

type duel struct {
	stat.Duel
	reached int
	least   float64
}

// New returns a race with no results.
func New(rules Rules, policies, tasks int) *Race {
	rules.Places = max(rules.Places, policies)
	r := &Race{Rules: rules, tasks: tasks, runners: make([]runner, policies), duels: map[[2]int]*duel{}}
	for i := range r.runners {
		r.runners[i].cells = make([]cell, tasks)
	}
	return r
}

// Record gives a policy its result on a task.
func (r *Race) Record(policy, task int, result stat.Result) {
	r.set(policy, task, cell{result, true, true})
}

// Skip says that a policy will never have a result on a task.
func (r *Race) Skip(policy, task int) { r.set(policy, task, cell{known: true}) }

func (r *Race) set(policy, task int, c cell) {
	p := &r.runners[policy]
	if p.cells[task] = c; task != p.reached {
		return
	}
	for ; p.reached < r.tasks && p.cells[p.reached].known; p.reached++ {
		if c := p.cells[p.reached]; c.scored {
			p.tally.Tasks, p.tally.Solved, p.charged = p.tally.Tasks+1, p.tally.Solved+c.Solved, p.charged+c.Charge
		}
	}
	_, low, high := r.alphas()
	p.below = r.Floor > 0 && p.tally.Below(r.Floor, high)
	p.above = p.tally.Above(r.Floor-r.FloorMargin, low)
}

// Reached returns how many tasks of the order count for a policy.
func (r *Race) Reached(policy int) int { return r.runners[policy].reached }

// Scored returns how many of those it has a result on.
func (r *Race) Scored(policy int) int { return int(r.runners[policy].tally.Tasks) }

// Eligible reports whether a policy is shown to reach the floor, less its margin.
func (r *Race) Eligible(policy int) bool { return r.runners[policy].above }

// Below reports whether a policy is shown to miss the floor.
func (r *Race) Below(policy int) bool { return r.runners[policy].below }

func (r *Race) spent(policy int) bool { return r.Reached(policy) == r.tasks }

func (r *Race) warm(policy int) bool { return r.runners[policy].tally.Tasks >= WarmUp }

// Least returns a lower bound on a's cost per success over b's.
func (r *Race) Least(a, b int) float64 {
	d := r.duels[[2]int{a, b}]
	if d == nil {
		d = new(duel)
		r.duels[[2]int{a, b}] = d
	}
	end := min(r.Reached(a), r.Reached(b))
	if d.reached == end {
		return d.least
	}
	for ; d.reached < end; d.reached++ {
		if x, y := r.runners[a].cells[d.reached], r.runners[b].cells[d.reached]; x.scored && y.scored {
			d.Add(x.Result, y.Result)
		}
	}
	if alpha, _, _ := r.alphas(); d.Tasks() >= WarmUp {
		d.least = d.Least(alpha, r.Failure)
	}
	return d.least
}

// Pauses reports whether the leader is shown to be no dearer than the margin allows.
func (r *Race) Pauses(leader, rival int) bool { return r.Least(rival, leader)*(1+r.CostMargin) >= 1 }

// Rate returns a policy's solve rate. It must have a result.
func (r *Race) Rate(policy int) stat.Interval {
	_, low, high := r.alphas()
	return r.runners[policy].tally.Rate(low, high)
}

// Cost returns a policy's cost per success.
func (r *Race) Cost(policy int) stat.Interval {
	p, unit := &r.runners[policy], stat.Result{Charge: 1, Solved: 1}
	cost := stat.Interval{Value: p.cost(), High: math.Inf(1)}
	if !r.warm(policy) {
		return cost
	}
	var d stat.Duel
	for _, c := range p.cells[:p.reached] {
		if c.scored {
			d.Add(unit, c.Result)
		}
	}
	alpha, _, _ := r.alphas()
	low, high := d.Cost(alpha, r.Failure)
	cost.Low, cost.High = min(cost.Value, low), max(cost.Value, high)
	return cost
}

func (p *runner) cost() float64 {
	if p.tally.Solved == 0 {
		return math.Inf(1)
	}
	return p.charged / p.tally.Solved
}

// Status is where one policy stands.
type Status int

// The statuses.
const (
	Running Status = iota
	Leading
	Paused
	Below    // shown to be, of the floor
	Doubtful // it has run out of tasks under the floor, and is not shown to be below it
)

// A Standing is where the race stands.
type Standing struct {
	Statuses []Status
	Leader   int   // or -1
	Wanted   []int // the policies to run on. The race is over when there are none

	// Answers are the policies that are shown to be within the margins of the best.
	Answers []int

	// Settled says that the race has Answers, or has shown all to be below the floor.
	Settled bool
}

// Stand judges the results so far.
func (r *Race) Stand() Standing {
	s := Standing{Statuses: make([]Status, len(r.runners)), Leader: -1}
	var field []int // those that may be the best, cheapest first
	for i, p := range r.runners {
		switch {
		case p.below:
			s.Statuses[i] = Below
			continue
		case r.spent(i) && !p.above && (p.tally.Solved == 0 || p.tally.Solved < r.Floor*p.tally.Tasks*(1-1e-9)):
			s.Statuses[i] = Doubtful
		case !r.warm(i) && !r.spent(i):
			s.Wanted = append(s.Wanted, i)
		}
		field = append(field, i)
	}
	slices.SortStableFunc(field, func(a, b int) int { return cmp.Compare(r.runners[a].cost(), r.runners[b].cost()) })
	first := slices.IndexFunc(field, func(i int) bool { return s.Statuses[i] == Running && r.runners[i].tally.Tasks > 0 })
	if first < 0 {
		s.Settled = len(field) == 0
		return s
	}
	s.Leader = field[first]
	s.Statuses[s.Leader] = Leading
	for _, i := range field {
		if i != s.Leader && r.Pauses(s.Leader, i) {
			s.Statuses[i] = Paused
		}
	}
	if len(s.Wanted) > 0 {
		return s
	}
	s.Answers = slices.DeleteFunc(slices.Clone(field), func(i int) bool { return !r.answers(i, field) })
	if s.Settled = len(s.Answers) > 0; !s.Settled {
		s.Wanted = r.wanted(s)
	}
	return s
}

func (r *Race) answers(policy int, field []int) bool {
	return r.runners[policy].above && !slices.ContainsFunc(field, func(i int) bool { return i != policy && !r.Pauses(policy, i) })
}

// wanted settles the leader's place above the floor before it buys for its rivals,
// since what they cost beside it is of no use if it falls.
func (r *Race) wanted(s Standing) (policies []int) {
	leader, behind := s.Leader, false
	if !r.runners[leader].above && !r.spent(leader) {
		return []int{leader}
	}
	for i, status := range s.Statuses {
		if status != Running && status != Doubtful {
			continue
		}
		if r.Reached(i) <= r.Reached(leader) && !r.spent(i) {
			policies = append(policies, i)
		}
		behind = behind || r.Reached(leader) <= r.Reached(i)
	}
	if behind && !r.spent(leader) {
		policies = append(policies, leader)
	}
	return policies
}

// Next returns the tasks that a wanted policy may run at once. It looks only a
// little ahead, so that many workers buy little more than one would.
func (r *Race) Next(policy int) (tasks []int) {
	p := &r.runners[policy]
	ahead := max(2, p.reached/8, WarmUp-int(p.tally.Tasks))
	for t := p.reached; t < min(r.tasks, p.reached+ahead); t++ {
		if !p.cells[t].known {
			tasks = append(tasks, t)
		}
	}
	return tasks
}
