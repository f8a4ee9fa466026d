package calibrate

import (
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Stability says which choices the recommendation depends on.
type Stability struct {
	// Labels names each factor that changes the recommendation, such as
	// "budget-sensitive". A factor that is absent is not thereby stable: see Factors.
	Labels []string `json:"labels"`

	// Factors gives the verdict on "anchor", "budget", "cap", "price",
	// "failure-convention" and "workload", in that order.
	Factors []Factor `json:"factors"`

	Scenarios []Scenario `json:"scenarios"`
}

// Factor is the verdict on one kind of choice, over all of its scenarios.
type Factor struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
}

// Verdict says whether a recommendation survives a change.
type Verdict string

// The verdicts.
const (
	Stable       Verdict = "stable"
	Sensitive    Verdict = "sensitive"
	Undetermined Verdict = "undetermined" // it depends on attempts that nobody observed
)

// Scenario is the ranking under one change to the frozen calibration.
type Scenario struct {
	Axis   int    `json:"axis"` // 1 to 7, as section 11.4 of the paper numbers them
	Factor string `json:"factor"`
	Name   string `json:"name"`

	Identification Identification `json:"identification"`
	Verdict        Verdict        `json:"verdict"`

	// Possible lists what could be recommended, whatever the censored attempts
	// would have done: one entry if that is settled, none if there is no evidence.
	// The empty name stands for no candidate being eligible.
	Possible []string `json:"possible"`

	Standings []Standing `json:"standings,omitempty"` // cheapest first

	// Tasks holds the limits, B_t and R_t of a scenario that chooses them afresh.
	Tasks []FrozenTask `json:"tasks,omitempty"`

	Notes []string `json:"notes,omitempty"`
}

// Standing is one candidate's point estimates in a scenario. A cost per success
// is missing if there is no success or an input is missing.
type Standing struct {
	Policy          string              `json:"policy"`
	SolveRate       schema.Opt[float64] `json:"solve_rate"`
	ReferenceBudget schema.Opt[float64] `json:"reference_budget"`
	Realized        schema.Opt[float64] `json:"realized"`
	Escalation      schema.Opt[float64] `json:"escalation"`

	// A candidate with censored attempts has none of the above, only Bounds.
	Censored int     `json:"censored,omitzero"`
	Bounds   *Bounds `json:"bounds,omitzero"`
}

// Bounds are the figures if every censored attempt failed, and if each passed
// at no further cost. The costs are reference-budget CPSC.
type Bounds struct {
	WorstSolveRate float64             `json:"worst_solve_rate"`
	BestSolveRate  float64             `json:"best_solve_rate"`
	WorstCost      schema.Opt[float64] `json:"worst_cost"`
	BestCost       schema.Opt[float64] `json:"best_cost"`
}

const (
	factorAnchor     = "anchor"
	factorBudget     = "budget"
	factorCap        = "cap"
	factorPrice      = "price"
	factorConvention = "failure-convention"
	factorWorkload   = "workload"
)

func (c *calibration) testStability() (*Stability, error) {
	priced, err := c.priceVariants()
	if err != nil {
		return nil, err
	}
	s := &Stability{Labels: []string{}}
	for _, v := range slices.Concat(c.anchorVariants(), c.budgetVariants(), c.capVariants(), priced,
		c.conventionVariants(), c.workloadVariants(), c.confidenceVariants()) {
		scenario, err := c.try(v)
		if err != nil {
			return nil, err
		}
		s.Scenarios = append(s.Scenarios, scenario)
	}
	for _, name := range []string{factorAnchor, factorBudget, factorCap, factorPrice, factorConvention, factorWorkload} {
		verdict := verdictOn(name, s.Scenarios)
		s.Factors = append(s.Factors, Factor{name, verdict})
		if verdict == Sensitive {
			s.Labels = append(s.Labels, name+"-sensitive")
		}
	}
	return s, nil
}

// verdictOn calls a factor stable only if it was tried, and every try says so.
func verdictOn(factor string, scenarios []Scenario) Verdict {
	seen := map[Verdict]bool{}
	for _, s := range scenarios {
		if s.Factor == factor {
			seen[s.Verdict] = true
		}
	}
	switch {
	case seen[Sensitive]:
		return Sensitive
	case seen[Stable] && !seen[Undetermined]:
		return Stable
	}
	return Undetermined
}
