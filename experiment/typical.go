package experiment

import (
	"cmp"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// The attempt that is assumed of a model with no rows.
const (
	typicalCalls  = 20
	typicalPrompt = 10_000 // tokens, nine tenths of them cached
	typicalOutput = 500
)

// typical returns the cost in dollars of a typical attempt at the cell.
func (p *Plan) typical(cell Cell) float64 {
	policy := p.policies[cell.Policy]
	if stated, ok := policy.typical.Get(); ok {
		return stated.Dollars()
	}
	calls := min(typicalCalls, cmp.Or(cell.Limits.Steps, typicalCalls))
	cost := typicalCall(policy.listing, policy.Model).Scale(float64(calls))
	if criteria := p.judgedCriteria(cell.Task); criteria > 0 {
		cost = cost.Add(typicalCall(p.judgeListing, p.judge.Model).Scale(float64(criteria)))
	}
	return cost.Dollars()
}

func typicalCall(listing pricing.Listing, m schema.Model) schema.USD {
	prompt := min(typicalPrompt, cmp.Or(m.ContextLimit, typicalPrompt))
	usage := schema.Usage{Input: prompt / 10, CacheRead: prompt - prompt/10, Output: min(typicalOutput, m.MaxOutputTokens)}
	cost, err := listing.Price(usage)
	if err != nil { // it has no rate for the cache
		return listing.WorstCase(prompt, usage.Output)
	}
	return cost
}
