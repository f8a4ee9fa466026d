package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

func (a *attempt) costOn(basis schema.CostBasis) amount {
	if basis == schema.ListPrice {
		return a.list
	}
	return a.recorded
}

// chooseBasis fixes the one cost basis of the sample, and prices attempts on it.
func (s *Sample) chooseBasis() error {
	s.basis = s.protocol.Cost
	switch {
	case s.basis == schema.ListPrice && s.needsRecorded():
		s.basis = schema.RecordedCost
		s.note("Costs are as recorded when the attempts ran, since list prices need a price sheet and every row's tokens.")
	case s.basis == schema.RecordedCost && s.priced(schema.RecordedCost) == 0 && s.priced(schema.ListPrice) > 0:
		s.basis = schema.ListPrice
		s.note("Costs are list prices, since the rows record no cost of their own.")
	}
	s.sheets = slices.Concat(inParallel(s.policies, s.price)...)
	for _, p := range s.policies {
		if p.unpriced != "" {
			s.warn("policy_unpriced", "%s is not ranked: %s", p.name, p.unpriced)
		}
	}
	slices.SortFunc(s.sheets, func(a, b schema.ID) int { return cmp.Compare(a.String(), b.String()) })
	s.sheets = slices.Compact(s.sheets)
	if len(s.sheets) > 1 {
		s.warn("mixed_price_sheets", "list prices come from %d price sheets, so a gap may be a change of prices: reprice all rows with one sheet", len(s.sheets))
	}
	return nil
}

// price puts a policy's attempts on the sample's basis, and returns the sheets of the scored ones.
func (s *Sample) price(p *policy) (sheets []schema.ID) {
	for _, c := range p.cells {
		for _, a := range c.all() {
			a.cost = a.costOn(s.basis)
		}
		for _, a := range c.scored {
			if s.basis == schema.ListPrice && a.list.ok() && !a.sheet.IsZero() && !slices.Contains(sheets, a.sheet) {
				sheets = append(sheets, a.sheet)
			}
		}
	}
	if p.anyScored(func(a *attempt) bool { return !a.cost.ok() }) {
		p.unpriced = whyUnpriced(p.scored(), s.basis)
	}
	return sheets
}

// needsRecorded reports whether some rows could have no list price, for want of
// a sheet or of tokens, and recorded costs rank more policies. A sheet that
// lacks a model is no reason to leave list prices: that policy is unpriced.
func (s *Sample) needsRecorded() bool {
	for _, p := range s.policies {
		if p.anyScored(func(a *attempt) bool {
			return !a.list.ok() && a.recorded.ok() && (a.unpriced == "" || !a.usage.OK())
		}) {
			listed := s.priced(schema.ListPrice)
			return listed == 0 || s.priced(schema.RecordedCost) > listed
		}
	}
	return false
}

// priced returns how many policies have a cost for every scored attempt.
func (s *Sample) priced(basis schema.CostBasis) int {
	return len(filter(s.policies, func(p *policy) bool {
		return len(p.scoredCells()) > 0 && !p.anyScored(func(a *attempt) bool { return !a.costOn(basis).ok() })
	}))
}

func whyUnpriced(attempts []*attempt, basis schema.CostBasis) string {
	missing := filter(attempts, func(a *attempt) bool { return !a.costOn(basis).ok() })
	if len(missing) == 0 {
		return ""
	}
	what := "cost"
	if slices.ContainsFunc(missing, func(a *attempt) bool { return a.list.ok() || a.recorded.ok() }) {
		what = basisName(basis)
	}
	why := fmt.Sprintf("no %s for %d of %s", what, len(missing), words.Count(len(attempts), "scored attempt"))
	reasons := map[string]bool{}
	for _, a := range missing {
		switch {
		case a.unpriced != "" && basis == schema.ListPrice:
			reasons[a.unpriced] = true
		case a.usage.OK() && !a.list.ok() && a.unpriced == "":
			reasons["the tokens need a price sheet"] = true
		}
	}
	if len(reasons) > 0 {
		why += ": " + words.List(sortedKeys(reasons))
	}
	return why
}

func basisName(basis schema.CostBasis) string {
	if basis == schema.ListPrice {
		return "list price"
	}
	return "recorded cost"
}

// spend returns the total cost of the attempts, if each has one.
func spend(attempts []*attempt) schema.Opt[schema.USD] {
	var total schema.USD
	for _, a := range attempts {
		if !a.cost.ok() {
			return schema.Opt[schema.USD]{}
		}
		total = total.Add(a.cost.orZero())
	}
	return schema.Some(total)
}

// billingGap is how many times larger than the other a list price or a gateway's
// charge may be, before a ranking by list price is no guide to the bill.
const billingGap = 1.25

// checkBilling warns of list prices that are far from what a gateway billed.
func (s *Sample) checkBilling() {
	if s.basis != schema.ListPrice {
		return
	}
	var gaps []string
	for _, p := range s.policies {
		if g := gatewayGap(p.scored()); g != nil && (g.List.Scale(billingGap).Less(g.Charged) || g.Charged.Scale(billingGap).Less(g.List)) {
			gaps = append(gaps, fmt.Sprintf("%s (%s billed, %s at list price)", p.name, words.Dollars(g.Charged.Dollars()), words.Dollars(g.List.Dollars())))
		}
	}
	if len(gaps) > 0 {
		s.warn("billed_differs_from_list", "these figures are at list price, and the gateway billed something else, so check the price sheet: %s", words.List(gaps))
	}
}
