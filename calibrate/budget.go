package calibrate

import (
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Budget is the choice of B_t for one task.
type Budget struct {
	// Proposed is the lowest band within which enough of the proposal attempts
	// passed, and Value is B_t. Both are missing if no band had enough.
	Proposed schema.Opt[schema.USD] `json:"proposed"`
	Value    schema.Opt[schema.USD] `json:"value"`

	Increases int  `json:"increases"` // 1 if the check moved it up a band
	Checked   bool `json:"checked"`   // enough of the check attempts passed within Value

	// Proposal and Check count the attempts that passed within each of the
	// plan's bands, under the frozen caps.
	Proposal []int `json:"proposal"`
	Check    []int `json:"check"`
}

// chooseBudget selects B_t. Failed attempts stay in the denominator. It is not
// identified if the attempts that were cut short could have changed the choice.
func (c *calibration) chooseBudget(t schema.Task, proposal, check sample) (b Budget, identified bool) {
	var bestProposal, bestCheck []int
	for _, band := range c.plan.Budget.Bands {
		limits := c.limitsFor(t, band)
		p, k := proposal.under(limits), check.under(limits)
		b.Proposal, b.Check = append(b.Proposal, p.rows.successes()), append(b.Check, k.rows.successes())
		bestProposal = append(bestProposal, p.rows.successes()+len(p.censored))
		bestCheck = append(bestCheck, k.rows.successes()+len(k.censored))
	}
	b = c.plan.selectBand(b.Proposal, b.Check)
	best := c.plan.selectBand(bestProposal, bestCheck)
	return b, best.Value.Equal(b.Value)
}

func (p Plan) selectBand(proposal, check []int) Budget {
	covers := func(successes, attempts int) bool { return reaches(share(successes, attempts), p.Budget.Coverage) }
	b := Budget{Proposal: proposal, Check: check}
	band := slices.IndexFunc(proposal, func(n int) bool { return covers(n, p.Permissive.Proposal) })
	if band < 0 {
		return b
	}
	b.Proposed = schema.Some(p.Budget.Bands[band])
	if !covers(check[band], p.Permissive.Check) && band+1 < len(check) {
		band, b.Increases = band+1, 1
	}
	b.Value, b.Checked = schema.Some(p.Budget.Bands[band]), covers(check[band], p.Permissive.Check)
	return b
}
