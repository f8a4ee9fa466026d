package metrics

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Kept is what a sample still knows of a row that it read.
type Kept struct {
	Policy string // as results name it
	Label  string // as the row did
	Scored bool   // false for an excluded or a superseded row

	Task  *schema.Task
	Model *schema.Model
	Agent *schema.Agent

	Credit        float64
	List, Gateway schema.Opt[schema.USD]
}

// Kept yields each row that the options did not leave out, by policy and task. What
// the pointers lead to is shared, and only to be read.
func (s *Sample) Kept() iter.Seq[Kept] {
	return func(yield func(Kept) bool) {
		for _, p := range s.policies {
			for _, c := range p.cells {
				for part, attempts := range [...][]*attempt{c.scored, c.superseded(), c.excluded()} {
					for _, a := range attempts {
						if !yield(Kept{p.name, a.label, part == 0, &a.task, &a.model, &a.agent, a.credit, a.list.opt(), a.gateway.opt()}) {
							return
						}
					}
				}
			}
		}
	}
}

// Rounds deals the scored attempts so that each round has at most one of a policy on a
// task, which counts there as a first replicate. The first round also gets the censored
// attempts. A replay takes one replicate of each task, so it is to be given each round.
func (s *Sample) Rounds() []*Attempts {
	rounds, byTask := map[int]*Attempts{}, make([][]*cell, s.taskIndexes())
	deal := func(round int, a *attempt) {
		if rounds[round] == nil {
			rounds[round] = &Attempts{round: true}
		}
		rounds[round].all = append(rounds[round].all, a)
	}
	for _, p := range s.policies {
		for _, c := range p.cells {
			if len(c.scored) > 0 {
				byTask[c.task.index] = append(byTask[c.task.index], c)
			}
			for _, a := range c.excluded() {
				if a.outcome == schema.Censored {
					deal(0, a)
				}
			}
		}
	}
	for _, t := range s.tasks {
		dealTask(byTask[t.index], deal)
	}
	return mapped(sortedKeys(rounds), func(round int) *Attempts { return rounds[round] })
}

// dealTask deals in order if every policy has as many attempts. Otherwise it goes by
// replicate number: a ladder run gives a rung only the replicates that the one
// below it failed, and those must stay together.
func dealTask(cells []*cell, deal func(round int, a *attempt)) {
	first, ragged := math.MaxInt, false // sources count replicates from 0 or from 1
	for _, c := range cells {
		first, ragged = min(first, c.scored[0].replicate), ragged || len(c.scored) != len(cells[0].scored)
	}
	for _, c := range cells {
		attempts, next := c.scored, 0
		if !slices.IsSortedFunc(attempts, byDealing) {
			attempts = slices.Clone(attempts)
			slices.SortStableFunc(attempts, byDealing)
		}
		for _, a := range attempts {
			if ragged {
				next = max(next, a.replicate-first)
			}
			deal(next, a)
			next++
		}
	}
}

func byDealing(a, b *attempt) int {
	if a.replicate != b.replicate {
		return cmp.Compare(a.replicate, b.replicate)
	}
	return cmp.Or(cmp.Compare(a.finished, b.finished), cmp.Compare(a.rowID, b.rowID),
		cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line), cmp.Compare(a.stop, b.stop),
		cmp.Compare(a.list, b.list), cmp.Compare(a.recorded, b.recorded))
}

// renumbered returns the attempts, with a round's as first replicates. A matrix takes
// its token mix from those.
func (at *Attempts) renumbered() []*attempt {
	if !at.round {
		return at.all
	}
	return mapped(at.all, func(a *attempt) *attempt {
		if a.replicate != 0 && a.outcome.Scored() {
			a = new(*a)
			a.replicate = 0
		}
		return a
	})
}
