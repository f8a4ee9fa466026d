package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// Verdict is the kind of answer that a recommendation gives.
type Verdict string

// The verdicts.
const (
	Recommended  Verdict = "recommended"   // one eligible policy is cheaper than every other
	CannotTell   Verdict = "cannot_tell"   // the cheapest is not shown to be cheaper than some others
	NoneEligible Verdict = "none_eligible" // no priced policy reaches the floor
)

// Recommendation says which policy to use, and how sure that is.
type Recommendation struct {
	Verdict Verdict `json:"verdict"`

	// Policy is the cheapest eligible one, or empty if none is eligible.
	Policy       string               `json:"policy,omitzero"`
	CPSC         schema.Opt[Estimate] `json:"cpsc"`
	ProbCheapest schema.Opt[float64]  `json:"prob_cheapest"`

	// CostWithFailures is set if Options.FailureCost was. Policy and Tied then go by
	// it, and not by CPSC.
	CostWithFailures schema.Opt[float64] `json:"cost_with_failures_usd,omitzero"`

	// Tied are the other eligible policies, cheapest first, whose paired interval
	// on the tasks that they share with Policy does not show them to be dearer.
	Tied []string `json:"tied,omitempty"`

	// TiedIfCold is set if the rows mix warm and cold cross-run caches. It names the
	// further policies that might be tied had Policy always started cold. Verdict is of
	// the costs as measured, so do not act on it while there are any.
	TiedIfCold []string `json:"tied_if_cold,omitempty"`

	// Sentence says all that in plain text.
	Sentence string `json:"sentence"`
}

// String returns the sentence.
func (r Recommendation) String() string { return r.Sentence }

// leastCoverage is the share, of the weight that the best-covered policy has,
// which a policy needs to be recommended. Without it a policy could win by
// having been run on the easy tasks alone.
const leastCoverage = 0.8

// admit decides which policies are eligible.
func (s ranker) admit(entries []*entry) {
	var widest float64
	for _, e := range entries {
		widest = max(widest, e.Coverage)
	}
	for _, e := range entries {
		switch e.covered = e.Coverage >= leastCoverage*widest*(1-slack); {
		case e.Rank == 0:
			e.Ineligible = e.Unavailable[s.variant]
		case !e.covered:
			e.Ineligible = coversOnly(e.Coverage)
		case !s.reliable(e):
			e.Ineligible = "below the " + words.Percent(s.opts.floor()) + " floor"
		default:
			e.Eligible = true
		}
	}
}

func coversOnly(share float64) string {
	return "covers only " + words.Percent(share) + " of the basket"
}

func (e *entry) rate() float64 { return e.SolveRate.Or(Estimate{}).Value }

func (s ranker) recommend(entries []*entry) Recommendation {
	eligible := filter(entries, func(e *entry) bool { return e.Eligible })
	if len(eligible) == 0 {
		return Recommendation{Verdict: NoneEligible, Sentence: s.opts.Progress.qualify(s.explainNone(entries))}
	}
	if !s.opts.FailureCost.IsZero() {
		return s.recommendBestBuy(entries)
	}
	if len(eligible) > 1 || s.opts.rules() == Rules1 { // a field of one has no odds
		s.chances(eligible)
	}
	best := eligible[0]
	r := Recommendation{
		Verdict: Recommended, Policy: best.Name, CPSC: best.CPSC.Of(s.variant),
		ProbCheapest: best.ProbCheapest, Tied: s.tiedWith(best, eligible[1:]),
	}
	if len(r.Tied) > 0 {
		r.Verdict = CannotTell
	}
	r.Sentence = s.explain(r, best, len(eligible)) + s.caveats(entries, best.cost) + "."
	return s.qualify(r, eligible)
}

// qualify adds what could overturn the answer. The first of eligible is the one that it names.
func (s ranker) qualify(r Recommendation, eligible []*entry) Recommendation {
	if s.mixedCaches {
		r = s.judgeCold(r, eligible)
	}
	r.Sentence = s.opts.Progress.qualify(r.Sentence)
	return r
}

// byPrice returns the eligible entries, with the one to recommend first.
func byPrice(entries []*entry) []*entry {
	eligible := filter(entries, func(e *entry) bool { return e.Eligible })
	slices.SortStableFunc(eligible, func(a, b *entry) int { return cmp.Compare(a.price(), b.price()) })
	return eligible
}

func (s ranker) recommendBestBuy(entries []*entry) Recommendation {
	eligible := byPrice(entries)
	r := bestBuy(mapped(eligible, func(e *entry) Prospect { return e.of.prospect() }), s.opts)
	r.CPSC = eligible[0].CPSC.Of(s.variant)
	if !s.opts.Floor.OK() {
		r.Sentence += "; no floor on the solve rate applies"
	}
	r.Sentence += s.caveats(entries, eligible[0].price()) + "."
	return s.qualify(r, eligible)
}

// caveats names the policies that might win at that cost if they were run on more
// tasks, or priced, so that the answer does not hide them.
func (s ranker) caveats(entries []*entry, cost float64) (text string) {
	mention := func(why string, name func(*entry) string, applies func(*entry) bool) {
		if some := filter(entries, applies); len(some) > 0 {
			text += "; " + why + ": " + words.List(mapped(some, name))
		}
	}
	mention("cheaper, but on too few tasks to judge", (*entry).shownName, func(e *entry) bool {
		return e.Rank > 0 && e.price() < cost && s.reliable(e) && !e.Eligible
	})
	mention("reliable enough, but unpriced", (*entry).shownName, func(e *entry) bool {
		return e.Unpriced != "" && e.Successes > 0 && s.reliable(e)
	})
	mention("cheaper, and below the floor by less than its interval", (*entry).withFigures, func(e *entry) bool {
		return e.price() < cost && s.nearMiss(e)
	})
	return text
}

func (s ranker) reliable(e *entry) bool { return e.rate()+slack >= s.opts.floor() }

// nearMiss reports whether only the floor keeps the policy out, and its true solve
// rate may well reach it.
func (s ranker) nearMiss(e *entry) bool {
	return s.opts.rules() != Rules1 && e.Rank > 0 && e.covered && !s.reliable(e) && e.SolveRate.Or(Estimate{}).High >= s.opts.floor()
}

func (e *entry) withFigures() string {
	rate := e.SolveRate.Or(Estimate{})
	return fmt.Sprintf("%s (%s per success; %s solved, from %s)",
		e.shownName(), words.Dollars(e.cost), words.Percent(rate.Value), words.Span(rate.Low, rate.High, words.Percent))
}

// chances sets each policy's share of the resamples in which it is cheapest.
func (s ranker) chances(eligible []*entry) {
	if s.opts.Interval == NoIntervals || len(s.tasks) < 2 {
		return
	}
	place := map[*task]int{}
	for i, t := range s.tasks {
		place[t] = i
	}
	policies := mapped(eligible, func(e *entry) stat.Outcomes {
		o := outcomesOf(e.cells, s.variant)
		for _, column := range []*[]float64{&o.Weights, &o.Costs, &o.Charges, &o.Rates} {
			onEveryTask := make([]float64, len(s.tasks))
			for i, c := range e.cells {
				onEveryTask[place[c.task]] = (*column)[i]
			}
			*column = onEveryTask
		}
		return o
	})
	for k, share := range s.opts.bootstrap().Cheapest(policies, s.opts.method() == Cautious) {
		eligible[k].ProbCheapest = schema.Some(share)
	}
}

func (s ranker) tiedWith(best *entry, rivals []*entry) []string {
	dearer := map[*entry]bool{}
	var jobs []ratioJob
	outcomes := perSlice(func(cells []*cell) stat.Outcomes { return outcomesOf(cells, s.variant) })
	for _, rival := range rivals {
		a, b := shared(rival.of, best.of)
		j, why := s.ratioJobOf([2]stat.Outcomes{outcomes(a), outcomes(b)}, a, b, func(ratio Estimate) { dearer[rival] = !sameCost(1, ratio.Low) })
		if why == "" {
			jobs = append(jobs, j)
		} else { // no ratio to a policy that is free, but anything is dearer
			dearer[rival] = best.cost == 0 && rival.CPSC.Of(s.variant).Or(Estimate{}).Low > 0
		}
	}
	resample(jobs, s.pairIntervals)
	var tied []string
	for _, rival := range rivals {
		if !dearer[rival] {
			tied = append(tied, rival.Name)
		}
	}
	return tied
}

func (s ranker) explain(r Recommendation, best *entry, eligible int) string {
	cost := r.CPSC.Or(Estimate{})
	figures := words.Dollars(cost.Value) + " per success"
	if s.opts.Interval != NoIntervals {
		figures += " (" + words.Level(s.opts.Level) + " interval " + words.Span(cost.Low, cost.High, words.Dollars) + ")"
	}
	figures += " with " + words.Percent(best.rate()) + " solved"
	sure := fmt.Sprintf("the cheapest of %d eligible policies", eligible)
	if p, ok := r.ProbCheapest.Get(); ok {
		sure += " in " + words.Percent(p) + " of resamples"
	}
	switch {
	case eligible == 1:
		return fmt.Sprintf("Use %s: it costs %s, and is the only eligible policy at the %s floor",
			best.shownName(), figures, words.Percent(s.opts.floor()))
	case r.Verdict == Recommended:
		return fmt.Sprintf("Use %s: it costs %s, and is %s", best.shownName(), figures, sure)
	case s.opts.rules() == Rules1:
		return fmt.Sprintf("Cannot tell %s apart from %s: it leads at %s, and is %s", best.shownName(), words.List(r.Tied), figures, sure)
	}
	return fmt.Sprintf("Cannot tell %s apart from %s: the first leads at %s, but the lead is within the margin of error", best.shownName(), words.List(r.Tied), figures)
}

func (s ranker) explainNone(entries []*entry) string {
	const none = "No policy is eligible: "
	solving := filter(entries, func(e *entry) bool { return e.Successes > 0 })
	switch {
	case !slices.ContainsFunc(entries, func(e *entry) bool { return e.Attempts > 0 }):
		return none + "no attempt was scored."
	case len(solving) == 0:
		return none + "there are " + noSuccesses + "."
	}
	surest := solving[0]
	for _, e := range solving {
		if e.rate() > surest.rate() {
			surest = e
		}
	}
	text := fmt.Sprintf("none reaches the %s floor; the most reliable is %s, with %s solved",
		words.Percent(s.opts.floor()), surest.shownName(), words.Percent(surest.rate()))
	if s.reliable(surest) {
		text = fmt.Sprintf("%s has %s solved but cannot be recommended (%s)", surest.shownName(), words.Percent(surest.rate()), surest.Ineligible)
	}
	switch cheapest := entries[0]; {
	case cheapest.Rank == 0:
	case cheapest == surest:
		text += " at " + words.Dollars(cheapest.cost) + " per success"
	default:
		text += fmt.Sprintf(", and the cheapest is %s, at %s per success with %s solved",
			cheapest.shownName(), words.Dollars(cheapest.cost), words.Percent(cheapest.rate()))
	}
	if s.opts.rules() == Rules1 {
		return none + text + "."
	}
	if near := filter(entries, s.nearMiss); len(near) > 0 {
		text += "; below the floor by less than its interval: " + words.List(mapped(near, (*entry).shownName))
	}
	return none + text + "." + adviseByRate(entries)
}

func (p Policy) shownName() string { return words.Policy(p.Name, p.StandIn) }
