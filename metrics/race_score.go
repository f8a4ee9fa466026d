package metrics

import (
	"slices"

	"github.com/assay-eval/assay/schema"
)

// sequential returns the analysis as a race's.
func (a Analysis) sequential(rules RaceRules) Analysis {
	a.Interval, a.Level, a.Resamples, a.Basket = Sequential, 1-rules.Alpha, 0, equalWeights
	return a
}

// scoreRace ranks the results that count in the race, with its intervals and its
// verdict. Those of a fixed sample do not hold once the results chose when to stop.
func (s ranker) scoreRace() *Result {
	view := s.withCells(func(p *policy, c *cell) *cell {
		if s.raced(p, c) {
			return c
		}
		return nil
	})
	view.opts.Interval, view.opts.Slices, view.opts.Suspect, view.standing = NoIntervals, nil, nil, nil
	view.warnings = slices.DeleteFunc(slices.Clone(s.warnings), func(w schema.Warning) bool { return w.Code == "stopped_early" })
	r := view.Score()
	r.Analysis, r.Race, r.Extensions, r.ExcludedAsFailures = view.analysis().sequential(s.standing.Rules), s.standing, nil, nil
	r.Floor, r.Recommendation = s.standing.Rules.Floor.Or(0), s.standing.recommendation()
	r.Recommendation.Sentence = s.opts.Progress.qualify(r.Recommendation.Sentence)
	r.Notes = append(r.Notes, "Each policy is scored on the tasks that it had reached when the race stopped running it. Spend on later tasks is left out.",
		"Only solve rates and costs per success have the race's intervals. Any other is rough.")
	if len(s.opts.Slices)+len(s.opts.Suspect) > 0 {
		r.Warn(schema.Warningf("stopped_early", "a race is not scored by slice, or without suspect tasks"))
	}
	for i := range r.Policies {
		p := &r.Policies[i]
		runner := s.standing.named(view.policies[slices.IndexFunc(view.policies, func(q *policy) bool { return q.name == p.Name })].label)
		if p.Credit != nil && !p.Credit.Partial {
			p.Credit.Score = runner.SolveRate.Or(p.Credit.Score)
		}
		p.SolveRate, p.CPSC, p.ProbCheapest = runner.SolveRate, CPSC{}, schema.Opt[float64]{}
		*p.CPSC.field(s.variant) = runner.CPSC
		p.Eligible, p.Ineligible = runner.Out == "", runner.Out
	}
	r.Frontier = nil // the policies ran on too few of the same tasks
	return r
}

// recommendation gives the race's verdict in the words that every score uses.
func (s *Standing) recommendation() Recommendation {
	r := Recommendation{Verdict: CannotTell, Sentence: s.Sentence}
	if len(s.Best) == 0 {
		if s.Verdict == NoneEligible {
			r.Verdict = NoneEligible
		}
		return r
	}
	r.Policy, r.CPSC = s.Best[0], s.named(s.Best[0]).CPSC
	if s.Verdict == Winner || s.Verdict == AnyOf {
		r.Verdict = Recommended
		return r
	}
	for _, runner := range s.Runners {
		if runner.Out == "" && runner.Name != r.Policy {
			r.Tied = append(r.Tied, runner.Name)
		}
	}
	return r
}

func (s *Standing) named(name string) Runner {
	return s.Runners[slices.IndexFunc(s.Runners, func(r Runner) bool { return r.Name == name })]
}
