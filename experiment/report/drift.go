package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func driftName(v metrics.Verdict) string {
	switch v {
	case metrics.Regressed:
		return "Worse"
	case metrics.Improved:
		return "Better"
	case metrics.Unchanged:
		return "Unchanged"
	}
	return "Cannot tell"
}

func (f *findings) driftCard() card {
	d := f.drift
	c := card{
		ID: "changed", Question: "Has it changed since the earlier run?", Headline: driftName(d.Verdict), Text: d.Sentence,
		Doubtful: d.Verdict == metrics.Regressed || d.Verdict == metrics.CannotTell,
	}
	if len(d.Policies) == 1 {
		return c
	}
	c.Text = `The figures are under "Since the earlier run".` // those of several policies would fill the screen
	for _, verdict := range []metrics.Verdict{metrics.Regressed, metrics.CannotTell, metrics.Improved, metrics.Unchanged} {
		var names []string
		for _, p := range d.Policies {
			if p.Verdict == verdict {
				names = append(names, p.Name)
			}
		}
		if len(names) > 0 {
			c.List = append(c.List, driftName(verdict)+": "+words.List(names))
		}
	}
	return c
}

func (f *findings) changes() section {
	s, d := section{ID: "changes", Title: "Since the earlier run"}, f.drift
	if d == nil {
		return s
	}
	outcome := "Solve rate"
	if f.protocol.PartialCredit {
		outcome = "Score"
	}
	g := newGrid("Policy", "Verdict", "Shared tasks", outcome, "Change, in points", "Per success", "New ÷ old")
	setUp, flips := newGrid("Policy", "What", "Old", "New", "Tasks"), newGrid("Task", "Policy", "Solved before", "Solved since")
	for _, p := range d.Policies {
		name := text(words.Policy(p.Name, p.StandIn))
		g.add(slices.Concat([]cell{name, text(driftName(p.Verdict)), whole(p.Tasks)}, driftCells(p))...)
		for _, c := range p.Changes {
			setUp.add(name, text(c.What), text(c.Old), text(c.New), whole(c.Tasks))
		}
		for _, flip := range p.Flipped[:min(len(p.Flipped), maxFlips/len(d.Policies))] {
			flips.add(text(flip.Task), name, outOf(flip.OldSuccesses, flip.OldAttempts), outOf(flip.NewSuccesses, flip.NewAttempts))
		}
	}
	// This run's own warnings stand at the top of the page.
	warnings := slices.DeleteFunc(slices.Clone(d.CodedWarnings), func(w schema.Warning) bool {
		return slices.ContainsFunc(f.score.CodedWarnings, func(own schema.Warning) bool { return w.Text == "in the new results, "+own.Text })
	})
	s.add(block{Table: g, List: f.texts(warnings.Fold()), Text: fmt.Sprintf(
		"Each policy against its namesake in the earlier run, task by task. Unchanged means that both intervals lie within %s points and %s of the cost per success.",
		plain(100*d.Margins.SolveRate.Or(0)), words.Percent(d.Margins.Cost.Or(0)))})
	if len(d.Policies) > 1 {
		s.say("%s", d.Sentence)
	}
	if len(setUp.Rows) > 0 {
		s.add(block{Heading: "What differs in the set-up", Table: setUp})
	}
	if len(flips.Rows) > 0 {
		s.add(block{Heading: "Tasks whose result changed", Folded: true, Table: flips,
			Text: fmt.Sprintf("Up to %d for each policy, the largest fall first.", maxFlips/len(d.Policies))})
	}
	return s
}

// maxFlips is how many changed results are listed, over all policies.
const maxFlips = 2000

func driftCells(p metrics.PolicyDrift) []cell {
	cells := []cell{missing(""), missing(""), missing(""), missing("")}
	if r := cmp.Or(p.Score, p.SolveRate); r != nil {
		cells[0], cells[1] = number(r.New, words.Percent), estimate(schema.Some(r.Difference), points)
		cells[0].Sub = "from " + words.Percent(r.Old)
	}
	if c := p.Cost; c != nil {
		cells[2], cells[3] = optional(c.New, words.Dollars), estimate(c.Ratio, times)
		cells[2].Sub, cells[3].Sub = "from "+optional(c.Old, words.Dollars).Text, cmp.Or(cells[3].Sub, c.Unavailable)
	}
	return cells
}
