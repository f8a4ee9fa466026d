package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/race"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// The verdicts of a race, beside [NoneEligible].
const (
	Winner     Verdict = "winner"       // one policy is shown to be within the margins of the best
	AnyOf      Verdict = "any_of"       // several are
	OutOfTasks Verdict = "out_of_tasks" // the tasks ran out before any was
	Racing     Verdict = "racing"       // more results are wanted
)

// A Standing is where a [Race] stands.
type Standing struct {
	Verdict Verdict   `json:"verdict"`
	Rules   RaceRules `json:"rules"`

	// Best holds the answer, cheapest first: the winner, those that are as good as
	// each other, or the leader so far. It is empty if none may be eligible.
	Best     []string `json:"best"`
	Sentence string   `json:"sentence"`
	Runners  []Runner `json:"runners"` // in the order of the entrants

	// Next lists what may be bought now, most wanted first. It is empty once the race
	// is over.
	Next []RaceCell `json:"next,omitempty"`
}

// Over reports whether the race wants no more results.
func (s *Standing) Over() bool { return s.Verdict != Racing }

// String returns the sentence.
func (s *Standing) String() string { return s.Sentence }

// A RaceCell stands for all the replicates of one policy on one task.
type RaceCell struct {
	Policy string `json:"policy"`
	Task   string `json:"task"`
}

// A Runner is one entrant's part in a race.
type Runner struct {
	Name string `json:"name"`

	// Out says why the policy is not being run, and is empty while it is still in.
	Out   string `json:"out,omitzero"`
	Tasks int    `json:"tasks"` // of the order, up to its first gap

	SolveRate schema.Opt[Estimate] `json:"solve_rate"`
	CPSC      schema.Opt[Estimate] `json:"cpsc"`

	// OverBest is the least that its cost per success can be, as a multiple of that of
	// the first in Best.
	OverBest schema.Opt[float64] `json:"over_best_at_least,omitzero"`
}

// verdictOf returns a race's verdict, and the policies of its answer.
func verdictOf(s race.Standing) (Verdict, []int) {
	var leader []int
	if s.Leader >= 0 {
		leader = []int{s.Leader}
	}
	switch {
	case len(s.Answers) == 1:
		return Winner, s.Answers
	case len(s.Answers) > 1:
		return AnyOf, s.Answers
	case s.Settled:
		return NoneEligible, nil
	case len(s.Wanted) > 0:
		return Racing, leader
	}
	return OutOfTasks, leader
}

func (r *Race) standing(state *race.Race) *Standing {
	now := state.Stand()
	verdict, best := verdictOf(now)
	s := &Standing{Verdict: verdict, Best: mapped(best, func(i int) string { return r.Entrants[i].Name })}
	s.Rules, _ = r.Rules.Filled() // they have been checked
	for i, e := range r.Entrants {
		s.Runners = append(s.Runners, s.runner(e.Name, state, i, now.Statuses[i], best))
	}
	// Each wanted policy gets its next task before any gets a second.
	type turn struct{ policy, task, round int }
	var turns []turn
	for _, i := range now.Wanted {
		for round, t := range state.Next(i) {
			turns = append(turns, turn{i, t, round})
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Compare(a.round, b.round) })
	for _, t := range turns {
		s.Next = append(s.Next, RaceCell{r.Entrants[t.policy].Name, r.Tasks[t.task]})
	}
	s.Sentence = s.explain(state, best)
	return s
}

func (s *Standing) runner(name string, state *race.Race, i int, status race.Status, best []int) Runner {
	r := Runner{Name: name, Tasks: state.Reached(i)}
	if state.Scored(i) > 0 {
		r.SolveRate = schema.Some(Estimate(state.Rate(i)))
	}
	if cost := state.Cost(i); !math.IsInf(cost.Value, 1) {
		r.CPSC = schema.Some(Estimate(cost))
	}
	least := 0.0
	if len(best) > 0 && i != best[0] {
		least = state.Least(i, best[0])
		r.OverBest = optional(least)
	}
	floor := "the " + words.Percent(state.Floor) + " floor"
	switch {
	case slices.Contains(best, i):
	case status == race.Below:
		r.Out = "below " + floor
	case status == race.Doubtful && r.SolveRate.Or(Estimate{}).Value == 0:
		r.Out = noSuccesses
	case status == race.Doubtful:
		r.Out = "under " + floor + " on these tasks, by too little to be sure"
	case least > 1:
		r.Out = "dearer than " + s.Best[0]
	case len(best) > 0 && state.Pauses(best[0], i):
		r.Out = "no cheaper than " + s.Best[0] + " by more than the margin"
	}
	return r
}

func (s *Standing) explain(state *race.Race, best []int) string {
	floor, sure := "the "+words.Percent(state.Floor)+" floor", words.Level(1-state.Alpha)
	switch {
	case s.Verdict == NoneEligible:
		return fmt.Sprintf("No policy reaches %s, with %s confidence.", floor, sure)
	case len(best) == 0 && s.Verdict == OutOfTasks:
		return fmt.Sprintf("The tasks ran out. No policy reached %s on them, but not all are shown to be below it.", floor)
	case len(best) == 0:
		return "The race has no leader yet."
	}
	first := s.Runners[best[0]]
	figures := fmt.Sprintf("solves %s and costs %s per success", showEstimate(first.SolveRate, words.Percent), showEstimate(first.CPSC, words.Dollars))
	promise := fmt.Sprintf("at most %s more than the cheapest policy", words.Percent(state.CostMargin))
	if state.Floor > 0 {
		promise += fmt.Sprintf(" that reaches %s, and solves at least %s", floor, words.Percent(max(0, state.Floor-state.FloorMargin)))
	}
	switch s.Verdict {
	case Winner:
		return fmt.Sprintf("Use %s, which %s. With %s confidence it costs %s.", first.Name, figures, sure, promise)
	case AnyOf:
		return fmt.Sprintf("Use any of %s; the first %s. With %s confidence each costs %s.", words.List(s.Best), figures, sure, promise)
	case OutOfTasks:
		return fmt.Sprintf("The tasks ran out. The best so far is %s, which %s.%s", first.Name, figures, s.doubts(state, best[0]))
	}
	return fmt.Sprintf("The race is not over. %s leads: it %s.", first.Name, figures)
}

// doubts says what the race could not show of its leader, in sentences that each start with a space.
func (s *Standing) doubts(state *race.Race, leader int) (text string) {
	if !state.Eligible(leader) {
		text = " It is not shown to reach the floor."
	}
	var rivals []string
	for i, r := range s.Runners {
		switch least := r.OverBest.Or(0); {
		case i == leader || state.Below(i) || state.Pauses(leader, i):
		case least == 0:
			rivals = append(rivals, r.Name)
		default:
			rivals = append(rivals, r.Name+" (by up to "+words.Percent(1-least)+")")
		}
	}
	if len(rivals) > 0 {
		text += " With more tasks, " + words.List(rivals) + " may prove cheaper."
	}
	return text
}
