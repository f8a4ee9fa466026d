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
func (s ranker) alternative(winner string) *Alternative {
	s.opts.Interval, s.variants = NoIntervals, []Variant{s.variant}
	alt := &Alternative{Policies: []AlternativePolicy{}}
	entries := s.rank()
	if eligible := byPrice(entries); len(eligible) > 0 {
		alt.Winner = eligible[0].Name
	}
	for _, e := range entries {
		p := AlternativePolicy{Name: e.Name, Eligible: e.Eligible, CPSC: optional(e.cost)}
		if e.SolveRate.OK() {
			p.SolveRate = schema.Some(e.rate())
		}
		alt.Policies = append(alt.Policies, p)
	}
	alt.Changed = alt.Winner != winner
	return alt
}

// excludedAsFailures ranks the sample with exclusions counted as failures, or
// returns nil if that would change no cell. A failure with no cost is given the
// mean cost of its policy's scored attempts.
func (s ranker) excludedAsFailures(r *Result) *Alternative {
	usual := map[string]schema.USD{}
	for _, p := range r.Policies {
		if cost := p.Diagnostics.Cost; cost != nil {
			usual[p.Name] = schema.Dollars(cost.Mean)
		}
	}
	changed := false
	view := s.withCells(func(p *policy, c *cell) *cell {
		if len(c.excluded()) == 0 {
			return c
		}
		strict := &cell{task: c.task, scored: c.strictly(s.protocol)}
		strict.supersede(&s.protocol)
		for i, a := range strict.scored {
			if !a.outcome.Scored() {
				failure := *a
				failure.ending = &ending{source: a.source, verdict: a.verdict, outcome: schema.Failure}
				failure.cost = amountOf(schema.Some(a.cost.opt().Or(usual[p.name])))
				strict.scored[i], changed = &failure, true
			}
		}
		return strict
	})
	if !changed {
		return nil
	}
	return ranker{view}.alternative(r.Recommendation.Policy)
}

// strictly returns the attempts that stand for the cell's replicates when
// exclusions count, one for each. An attempt that reached its own limit stands
// in place of its reruns, which were second chances. Any other exclusion says
// nothing of the model, so it stands only where a result is still lacking.
func (c *cell) strictly(p schema.Protocol) []*attempt {
	type slot struct {
		phase, cohort string
		replicate     int
	}
	slots := map[slot][]*attempt{}
	for _, a := range c.all() {
		key := slot{a.phase, a.cohort, a.replicate}
		slots[key] = append(slots[key], a)
	}
	stands := map[*attempt]bool{}
	for _, tries := range slots {
		scored := filter(tries, func(a *attempt) bool { return a.outcome.Scored() })
		limited := slices.IndexFunc(tries, (*attempt).excludedAtLimit)
		switch {
		case len(scored) > 1: // the number is not that of one replicate
			for _, a := range tries {
				stands[a] = true
			}
		case limited >= 0:
			stands[tries[limited]] = true
		case len(scored) == 1:
			stands[scored[0]] = true
		default:
			stands[tries[len(tries)-1]] = true
		}
	}
	lacking := len(c.scored) < quota(&p)
	return filter(c.all(), func(a *attempt) bool { return stands[a] && (lacking || a.outcome.Scored() || a.excludedAtLimit()) })
}

// excludedAtLimit reports whether the protocol set the attempt aside for
// reaching a cap or its time limit.
func (a *attempt) excludedAtLimit() bool {
	kind := a.stop.Kind()
	return !a.outcome.Scored() && a.void == "" && (kind == schema.KindCap || kind == schema.KindWallClock)
}

func (s ranker) withoutSuspects(r *Result) *Alternative {
	if len(s.opts.Suspect) == 0 {
		return nil
	}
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
		r.Warn(schema.Warningf("suspects_absent", "suspect tasks that have no rows here: %s", words.List(sortedKeys(suspect))))
	}
	if len(found) == 0 {
		return nil
	}
	alt := ranker{view}.alternative(r.Recommendation.Policy)
	alt.Tasks = found
	return alt
}
