package metrics

import (
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// Alternative is the ranking under another reading of the same rows. It holds
// point estimates only.
type Alternative struct {
	// Winner is the cheapest eligible policy, or empty if none is eligible.
	// Changed says that it is not the recommendation's.
	Winner  string `json:"winner"`
	Changed bool   `json:"changed"`

	Tasks    []string            `json:"tasks,omitempty"` // that it leaves out
	Policies []AlternativePolicy `json:"policies"`        // cheapest first
}

// AlternativePolicy is one policy's place in an [Alternative].
type AlternativePolicy struct {
	Name      string              `json:"name"`
	Eligible  bool                `json:"eligible"`
	SolveRate schema.Opt[float64] `json:"solve_rate"`
	CPSC      schema.Opt[float64] `json:"cpsc_usd"` // of the ranking variant
}

// alternative ranks a view of the sample, which it may change.
func (s *Sample) alternative(winner string) *Alternative {
	s.opts.Interval, s.variants = NoIntervals, []Variant{s.variant}
	alt := &Alternative{Policies: []AlternativePolicy{}}
	for _, e := range s.rank() {
		if e.Eligible && alt.Winner == "" {
			alt.Winner = e.Name
		}
		p := AlternativePolicy{Name: e.Name, Eligible: e.Eligible, CPSC: optional(e.cost)}
		if e.SolveRate.OK() {
			p.SolveRate = schema.Some(e.rate())
		}
		alt.Policies = append(alt.Policies, p)
	}
	alt.Changed = alt.Winner != winner
	return alt
}

// excludedAsFailures counts every excluded attempt as a failure. One with no cost
// is given the mean cost of its policy's scored attempts.
func (s *Sample) excludedAsFailures(r *Result) *Alternative {
	usual := map[string]schema.USD{}
	for _, p := range r.Policies {
		if p.Excluded == 0 {
			continue
		}
		usual[p.Name] = schema.USD{}
		if cost := p.Diagnostics.Cost; cost != nil {
			usual[p.Name] = schema.Dollars(cost.Mean)
		}
	}
	if len(usual) == 0 {
		return nil
	}
	return s.withCells(func(p *policy, c *cell) *cell {
		if len(c.excluded) == 0 {
			return c
		}
		failures := mapped(c.excluded, func(a *attempt) *attempt {
			failure := *a
			failure.outcome, failure.cost = schema.Failure, schema.Some(a.cost.Or(usual[p.name]))
			return &failure
		})
		return &cell{task: c.task, scored: slices.Concat(c.scored, failures)}
	}).alternative(r.Recommendation.Policy)
}

func (s *Sample) withoutSuspects(r *Result) *Alternative {
	suspect := map[string]bool{}
	for _, name := range s.opts.Suspect {
		suspect[name] = true
	}
	var found []string
	view := s.withTasks(func(t *task) bool { return !suspect[t.Name] })
	for _, t := range s.tasks {
		if suspect[t.Name] {
			found = append(found, t.Name)
			delete(suspect, t.Name)
		}
	}
	if len(suspect) > 0 {
		r.Warnings = append(r.Warnings, "suspect tasks that have no rows here: "+words.List(sortedKeys(suspect)))
	}
	if len(found) == 0 {
		return nil
	}
	alt := view.alternative(r.Recommendation.Policy)
	alt.Tasks = found
	return alt
}
