package replay

import (
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// BreakEven is how bad the check can be before a single model is the better buy.
// The better buy has the lower cache-aware cost once each unsolved task is charged
// FailureCost. The figures are point estimates, for the strategy as it was fitted.
type BreakEven struct {
	// Model is the best buy among single models, picked with hindsight.
	Model string `json:"model"`

	// FailureCost is Options.FailureCost, or else 1/gamma. It is missing if gamma
	// is 0, when only passes count.
	FailureCost schema.Opt[schema.USD] `json:"failure_cost_usd"`

	// Beaten says that the model is the better buy under the replay's own check.
	Beaten bool `json:"beaten"`

	// Each of these moves alone, while the other two stay as in the replay's [Check].
	// The rates apply to every attempt, whatever verdict it has on record.
	FalseAccept Limit `json:"false_accept"`
	FalseReject Limit `json:"false_reject"`
	CheckCost   Limit `json:"check_cost_usd"`
}

// Limit is the rate or cost beyond which a single model is the better buy. A false
// accept also saves money, so a lead can be lost and regained: the limit is the next
// above the replay's own rate if the strategy leads there, and else the last below.
type Limit struct {
	When  When                `json:"when"`
	Value schema.Opt[float64] `json:"value"` // 0 for Already, and missing for Never
}

// When is the kind of a [Limit].
type When string

// The kinds of limit.
const (
	Already When = "already" // at the replay's own value, and at every lower one
	Above   When = "above"   // beyond the value
	Never   When = "never"   // not at the replay's own value, nor at any higher one
)

// tie is a margin, in passes, that rounding alone can produce.
const tie = 1e-7

// A rival is the single model that strategies must beat.
type rival struct {
	model       string
	failureCost schema.Opt[schema.USD]
	perDollar   float64 // the share of a pass that a dollar is worth
	worth       float64
}

func (r rival) worthOf(passes, dollars float64) float64 { return passes - float64(r.perDollar*dollars) }

func (s *study) rival() rival {
	r := rival{perDollar: s.gamma()}
	if cost := s.opts.FailureCost; !cost.IsZero() {
		r.failureCost, r.perDollar = schema.Some(cost), 1/cost.Dollars()
	} else if r.perDollar > 0 {
		r.failureCost = schema.Some(schema.Dollars(1 / r.perDollar))
	}
	for i, single := range s.singleModels() {
		if worth := r.worthOf(float64(single.Passes), single.Cost.Dollars()); i == 0 || worth > r.worth {
			r.model, r.worth = single.Name, worth
		}
	}
	return r
}

// A term is what is added at the steps that are reached once the check has rejected
// so many wrong answers and so many right ones. A step's answer replaces the last.
type term struct {
	wrong, right            int
	passes, dollars, checks float64
}

// terms makes a strategy's expected totals a polynomial in the check's two rates.
func (s *study) terms(paths []path) (terms []term) {
	places := map[[2]int]int{}
	add := func(t term) {
		at, ok := places[[2]int{t.wrong, t.right}]
		if !ok {
			places[[2]int{t.wrong, t.right}], terms = len(terms), append(terms, t)
			return
		}
		sum := &terms[at]
		sum.passes, sum.dollars, sum.checks = sum.passes+t.passes, sum.dollars+t.dollars, sum.checks+t.checks
	}
	for at := range paths {
		p := &paths[at]
		var wrong, right, held int
		for i, step := range p.steps {
			passed, cost := one(p.result(i).Passed), s.cacheAwareAt(p, i).Add(step.deciding)
			add(term{wrong, right, float64(passed - held), cost.Dollars(), float64(one(i < len(p.steps)-1))})
			if held = passed; !step.repeat {
				wrong, right = wrong+1-held, right+held
			}
		}
		add(term{wrong: wrong, right: right, dollars: p.stopping.Dollars()})
	}
	return terms
}

// A polynomial is some terms, with room for the chance of reaching each.
type polynomial struct {
	terms   []term
	reached [][]float64 // by wrong answers, then right ones
}

func newPolynomial(terms []term) polynomial {
	p := polynomial{terms: terms}
	for _, t := range terms {
		for len(p.reached) <= t.wrong {
			p.reached = append(p.reached, nil)
		}
		for len(p.reached[t.wrong]) <= t.right {
			p.reached[t.wrong] = append(p.reached[t.wrong], 0)
		}
	}
	return p
}

// expected sums the terms under the check's rates. Its dollars leave out the checks.
func (p polynomial) expected(c strategy.Check) (sum term) {
	allWrong := 1.0
	for _, row := range p.reached {
		chance := allWrong
		for right := range row {
			row[right], chance = chance, chance*c.FalseReject
		}
		allWrong *= 1 - c.FalseAccept
	}
	for _, t := range p.terms {
		reached := p.reached[t.wrong][t.right]
		sum.passes += float64(reached * t.passes)
		sum.dollars += float64(reached * t.dollars)
		sum.checks += float64(reached * t.checks)
	}
	return sum
}

func (s *study) breakEven(r rival, paths []path, passes float64, cacheAware schema.USD) *BreakEven {
	totals, now := newPolynomial(s.terms(paths)), s.check.Check
	lead := func(accept, reject float64, cost schema.USD) float64 {
		sum := totals.expected(strategy.Check{FalseAccept: accept, FalseReject: reject})
		return r.worthOf(sum.passes, sum.dollars+float64(sum.checks*cost.Dollars())) - r.worth
	}
	b := &BreakEven{
		Model: r.model, FailureCost: r.failureCost, Beaten: r.worthOf(passes, cacheAware.Dollars())-r.worth < -tie,
		FalseAccept: crossing(now.FalseAccept, func(rate float64) float64 { return lead(rate, now.FalseReject, now.Cost) }),
		FalseReject: crossing(now.FalseReject, func(rate float64) float64 { return lead(now.FalseAccept, rate, now.Cost) }),
		CheckCost:   Limit{When: Never},
	}
	free, slope := lead(now.FalseAccept, now.FalseReject, schema.USD{}), r.perDollar*totals.expected(now).checks
	if free < -tie {
		b.CheckCost = Limit{Already, schema.Some(0.0)}
	} else if slope > 0 {
		b.CheckCost = Limit{Above, schema.Some(max(free, 0) / slope)}
	}
	return b
}

// crossing scans from the rate to where the lead changes hands, and then bisects.
func crossing(rate float64, lead func(rate float64) float64) Limit {
	step, end, none := 0.001, 1.0, Limit{When: Never}
	leads := lead(rate) >= -tie
	if !leads {
		step, end, none = -step, 0, Limit{Already, schema.Some(0.0)}
	}
	for rate != end {
		next := min(max(rate+step, 0), 1)
		if (lead(next) >= -tie) == leads {
			rate = next
			continue
		}
		low, high := min(rate, next), max(rate, next)
		for range 30 {
			if middle := float64((low + high) / 2); lead(middle) < 0 {
				high = middle
			} else {
				low = middle
			}
		}
		return Limit{Above, schema.Some(low)}
	}
	return none
}
