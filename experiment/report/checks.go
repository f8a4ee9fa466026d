package report

import (
	"fmt"

	"github.com/assay-eval/assay/internal/words"
)

func (f *findings) checkErrors() section {
	s := section{ID: "check", Title: "The visible check"}
	g, repaired := newGrid("Policy", "Wrong, yet accepted", "False accepts", "Right, yet rejected", "False rejects"), 0
	for _, p := range f.score.Policies {
		if c := p.Diagnostics.Check; c != nil {
			g.add(f.policyCell(p), outOf(c.FalseAccepts.Count, c.FalseAccepts.Of), estimate(c.FalseAccepts.Rate, words.Percent),
				outOf(c.FalseRejects.Count, c.FalseRejects.Of), estimate(c.FalseRejects.Rate, words.Percent))
			repaired += c.Repaired
		}
	}
	if len(g.Rows) == 0 {
		return s
	}
	s.add(block{Table: g, Text: fmt.Sprintf(
		"How often the check that a router would escalate on disagreed with the hidden tests, over the scored attempts that it ran on, with %s intervals.",
		f.score.Confidence())})
	if repaired > 0 {
		s.say("In %s the agent tried again after the hidden tests had rejected it, which it cannot do in production. "+
			"To measure the check on first answers, allow one submission.", words.Count(repaired, "attempt"))
	}
	return s
}

func (f *findings) mix() section {
	s := section{ID: "mix", Title: "Which models the routers used"}
	g := newGrid("Router", "Answered by", "Calls", "Share of calls", "Spend")
	for _, p := range f.score.Policies {
		for _, m := range p.Diagnostics.Mix {
			g.add(text(words.Policy(p.Name, p.StandIn)), text(m.Model), whole(m.Calls), number(m.Share, words.Percent), money(m.Spend))
		}
	}
	if len(g.Rows) > 0 {
		s.add(block{Table: g, Text: "The answered calls of each router's scored attempts. Each is priced as the model that answered it."})
	}
	return s
}
