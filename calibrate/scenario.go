package calibrate

import (
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// counterfactual is the scoring rows under a variant.
type counterfactual struct {
	worst   []schema.Row // in which a censored attempt is a failure
	unknown []int        // the places of those attempts

	censored map[string]int  // attempts, by candidate
	costless map[string]bool // candidates with a failure whose cost is unknown
	how      Identification
}

func (c *calibration) truncateScoring(v variant) counterfactual {
	f := counterfactual{censored: map[string]int{}, costless: map[string]bool{}, how: ByTruncation}
	samples := v.samples
	if samples == nil {
		samples = c.taken
	}
	f.worst = make([]schema.Row, 0, len(v.tasks)*len(c.plan.Panel.Candidates)*max(c.plan.Scoring.Replicates, c.plan.Scoring.ExtendTo))
	weaken := func(how Identification) {
		order := []Identification{ByTruncation, ByCoverage, PartiallyCensored, RerunRequired}
		f.how = order[max(slices.Index(order, f.how), slices.Index(order, how))]
	}
	for _, t := range v.tasks {
		if frozen, ok := c.frozen[t.Task.Name]; v.cheaper || ok && looser(t.Limits, frozen.Limits) {
			weaken(ByCoverage)
		}
		for _, candidate := range c.plan.Panel.Candidates {
			cut := samples[group{PhaseScoring, "", candidate, t.Task.Name}].under(t.Limits)
			f.add(candidate, t.stamp(cut.rows), t.stamp(cut.censored))
			if len(cut.censored) > 0 {
				weaken(PartiallyCensored)
			}
			if cut.rows.attempts() == 0 {
				weaken(RerunRequired)
			}
		}
	}
	return f
}

func (f *counterfactual) add(candidate string, observed, censored []schema.Row) {
	for _, r := range observed {
		if !scored(r) {
			continue
		}
		if !spendOf(r).OK() {
			// The headline charges a failure B_t, so it needs no cost. The other
			// variants are withheld.
			r.Cost.List, r.Cost.Recorded = schema.Some(schema.USD{}), schema.Some(schema.USD{})
			f.costless[candidate] = true
		}
		f.worst = append(f.worst, r)
	}
	for _, r := range censored {
		f.censored[candidate]++
		r.Passed, r.Stop = false, schema.StopFailed
		f.unknown, f.worst = append(f.unknown, len(f.worst)), append(f.worst, r)
	}
}

// best returns the rows with every censored attempt a success.
func (f *counterfactual) best() []schema.Row {
	rows := slices.Clone(f.worst)
	for _, i := range f.unknown {
		r := &rows[i]
		r.Passed, r.Stop, r.Score, r.Rubric = true, schema.StopPassed, schema.Some(1.0), nil
	}
	return rows
}

// try ranks the candidates under a variant.
func (c *calibration) try(v variant) (Scenario, error) {
	s := Scenario{
		Axis: v.axis, Factor: v.factor, Name: v.name, Notes: v.notes,
		Identification: RerunRequired, Verdict: Undetermined, Possible: []string{},
	}
	if v.metric == metrics.Escalation {
		for _, t := range v.tasks {
			if !t.Calibration.Replacement.OK() {
				s.Notes = append(s.Notes, t.Task.Name+" has no replacement cost")
			}
		}
	}
	if len(v.tasks) == 0 || v.metric == metrics.Escalation && len(s.Notes) > 0 {
		return s, nil
	}
	f := c.truncateScoring(v)
	opts := metrics.Options{Variant: v.metric, Interval: metrics.NoIntervals}
	worst, err := c.measure(f.worst, opts)
	best := worst
	if err == nil && len(f.censored) > 0 {
		best, err = c.measure(f.best(), opts)
	}
	if err != nil {
		return s, fmt.Errorf("rank under %s: %w", v.name, err)
	}
	s.Identification, s.Possible, s.Standings = f.how, possible(worst, best), f.standings(worst, best)
	if v.chosen {
		s.Tasks = v.tasks
	}
	switch {
	case !slices.Contains(s.Possible, c.result.Ranking.Recommendation.Policy):
		s.Verdict = Sensitive
	case len(s.Possible) == 1:
		s.Verdict = Stable
	}
	return s, nil
}

// possible returns each candidate that would be recommended if its censored
// attempts went well and everyone else's badly.
func possible(worst, best *metrics.Result) []string {
	// The one to beat is the cheapest that is eligible even at its worst.
	holder := worst.Recommendation.Policy
	names := []string{holder}
	if worst == best {
		return names
	}
	bar := math.Inf(1)
	if p, ok := worst.Policy(holder); ok {
		bar = value(p.CPSC.Of(worst.Variant)).Or(bar)
	}
	for _, p := range best.Policies {
		cost := value(p.CPSC.Of(best.Variant)).Or(math.Inf(1))
		if p.Eligible && p.Name != holder && (cost < bar || cost == bar && p.Name < holder) {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (f counterfactual) standings(worst, best *metrics.Result) []Standing {
	var standings []Standing
	for _, p := range worst.Policies {
		s := Standing{Policy: p.Name, Censored: f.censored[p.Name]}
		if s.Censored > 0 {
			hope, _ := best.Policy(p.Name)
			s.Bounds = &Bounds{
				WorstSolveRate: value(p.SolveRate).Or(0), BestSolveRate: value(hope.SolveRate).Or(1),
				WorstCost: value(p.CPSC.ReferenceBudget), BestCost: value(hope.CPSC.ReferenceBudget),
			}
		} else {
			s.SolveRate, s.ReferenceBudget = value(p.SolveRate), value(p.CPSC.ReferenceBudget)
			if !f.costless[p.Name] {
				s.Realized, s.Escalation = value(p.CPSC.Realized), value(p.CPSC.Escalation)
			}
		}
		standings = append(standings, s)
	}
	return standings
}

func value(e schema.Opt[metrics.Estimate]) schema.Opt[float64] {
	if estimate, ok := e.Get(); ok {
		return schema.Some(estimate.Value)
	}
	return schema.Opt[float64]{}
}
