package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
)

func raceHeadline(s *metrics.Standing) string {
	switch s.Verdict {
	case metrics.Winner, metrics.AnyOf, metrics.NoneEligible:
		return "Settled by the race, within its margins"
	case metrics.OutOfTasks:
		return "Not settled: the race ran out of tasks"
	}
	return "Not settled: the race is not over"
}

func (f *findings) race() section {
	s, standing := section{ID: "race", Title: "The race"}, f.score.Race
	if standing == nil {
		return s
	}
	g := newGrid("Policy", "Standing", "Tasks run", "Solve rate", "Per success")
	for _, r := range standing.Runners {
		name, state := text(r.Name), text(cmp.Or(r.Out, "still in"))
		if slices.Contains(standing.Best, r.Name) {
			name.Class, state.Text = "text best", "leads"
			if standing.Verdict == metrics.Winner || standing.Verdict == metrics.AnyOf {
				state.Text = "won"
			}
		}
		g.add(name, state, whole(r.Tasks), estimate(r.SolveRate, words.Percent), estimate(r.CPSC, words.Dollars))
	}
	s.add(block{Table: g, Text: fmt.Sprintf("A race stops paying for a policy once it has lost, so some ran fewer tasks than others. "+
		"Its %s intervals hold whenever it stops, and are wider for that.", f.score.Confidence())})
	return s
}
