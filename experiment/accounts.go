package experiment

import (
	"cmp"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// waive records a free tier at no cost, unless its provider reported a charge. Its
// list price is what it is worth, and no evidence of a bill.
func waive(row *schema.Row) {
	charged := func(c schema.Call) bool { return c.Gateway.OK() }
	if row.Provenance.Billing == schema.BillingFree && !row.Cost.Gateway.OK() && !slices.ContainsFunc(row.Calls, charged) {
		row.Cost.Recorded = schema.Some(schema.USD{})
	}
}

// channel returns what the row's calls showed of how they are billed. A price on
// a sheet is no evidence that a machine of one's own charged anything.
func (p *Policy) channel(row schema.Row) schema.Billing {
	cost, known := row.Cost.Gateway.Get()
	if !known && (p.serving == schema.ServingHosted || p.billing == schema.BillingFree) {
		cost, known = row.Cost.Recorded.Get()
	}
	switch {
	case !known || row.Usage.Or(schema.Usage{}).Total() == 0:
		return ""
	case cost.IsZero():
		return schema.BillingFree
	}
	return schema.BillingPaid
}

// metered gives a row the accounts of an attempt of which only the meter's calls
// are known.
func metered(row schema.Row, calls []schema.Call) schema.Row {
	row.Calls = nil
	row.Usage, row.Cost.Recorded = schema.Sum[schema.Usage](), schema.Sum[schema.USD]()
	for _, c := range calls {
		row.Cost.Unsettled = row.Cost.Unsettled.Add(c.Unsettled)
		cost := recorded(c)
		if c.Step == judgeStep {
			row.Cost.Judge = row.Cost.Judge.Add(cost.Or(schema.USD{}))
			continue
		}
		row.Calls = append(row.Calls, c)
		if c.Usage.OK() {
			row.Usage, row.Cost.Recorded = schema.Sum(row.Usage, c.Usage), schema.Sum(row.Cost.Recorded, cost)
		}
	}
	return row
}

// rebuilt is metered for an attempt that left no row of its own. A lump sum or a
// flat fee then stands for calls whose usage never arrived.
func rebuilt(row schema.Row, calls []schema.Call) schema.Row {
	var itemised []schema.Call
	for _, c := range calls {
		lump := c.Step == 0 || c.Step > 0 && c.Unsettled.IsZero() && recorded(c).OK()
		if !lump || c.Usage.OK() {
			itemised = append(itemised, c)
		} else {
			row.Cost.Unsettled = row.Cost.Unsettled.Add(c.Unsettled).Add(recorded(c).Or(schema.USD{}))
		}
	}
	row = metered(row, itemised)
	waive(&row)
	return row
}

// recorded returns the provider's charge for a call, or else its list price.
func recorded(c schema.Call) schema.Opt[schema.USD] { return cmp.Or(c.Gateway, c.List) }
