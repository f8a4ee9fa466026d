package calibrate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

func (c *calibration) priceVariants() ([]variant, error) {
	const commonName = "every model at the anchor's prices"
	var variants []variant
	if c.plan.Stability.CommonPrice {
		v, err := c.commonPrice(commonName)
		if err != nil {
			v = variant{axis: 4, factor: factorPrice, name: commonName, notes: []string{err.Error()}}
		}
		variants = append(variants, v)
	}
	sheets := map[string]*pricing.Sheet{}
	for _, sheet := range c.in.Reprice {
		sheets[fmt.Sprintf("prices of %s (%s)", sheet.Date(), sheet.Digest().Short())] = sheet
	}
	for _, name := range sortedKeys(sheets) {
		v, err := c.repriced(name, sheets[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		variants = append(variants, v)
	}
	if len(variants) == 0 {
		variants = []variant{{axis: 4, factor: factorPrice, name: "other prices", notes: []string{"no other price sheet was given"}}}
	}
	return variants, nil
}

// commonPrice takes list prices out of the comparison, and leaves token appetite.
func (c *calibration) commonPrice(name string) (variant, error) {
	if c.in.Sheet == nil {
		return variant{}, fmt.Errorf("no price sheet gives the rates of %s", c.plan.Panel.Anchor)
	}
	anchor := c.taken[group{PhasePermissive, CohortProposal, c.plan.Panel.Anchor, c.result.Policy.Tasks[0].Task.Name}]
	rates, err := c.in.Sheet.Lookup(anchor[len(anchor)-1].Model)
	if err != nil {
		return variant{}, err
	}
	contents := c.in.Sheet.Contents()
	for model, listing := range contents.Models {
		listing.Rates, listing.Tiers = rates.Rates, rates.Tiers
		contents.Models[model] = listing
	}
	sheet, err := pricing.New(contents)
	if err != nil {
		return variant{}, err
	}
	return c.repriced(name, sheet)
}

// repriced prices the anchor's and the candidates' attempts by one sheet, and
// chooses B_t and R_t again from them. Repricing the candidates alone would
// charge their failures in other dollars than their successes. The suite and
// the caps stay as frozen.
func (c *calibration) repriced(name string, sheet *pricing.Sheet) (variant, error) {
	v := variant{axis: 4, factor: factorPrice, name: name, chosen: true, samples: map[group]sample{}}
	anchor := c.plan.Panel.Anchor
	for _, g := range slices.SortedFunc(maps.Keys(c.taken), byGroup) {
		if g.phase != PhaseScoring && (g.policy != anchor || g.phase == PhaseAdmission) {
			continue
		}
		for _, r := range c.taken[g] {
			priced := reprice(r, sheet)
			if scored(r) && !priced.Cost.List.OK() {
				return variant{}, fmt.Errorf("%s cannot be priced: %s", r.Label(), priced.Cost.Unpriced)
			}
			cheaper := priced.Cost.List.Or(schema.USD{}).Less(spendOf(r).Or(schema.USD{}))
			v.cheaper = v.cheaper || cheaper && scored(r) && g.phase == PhaseScoring
			v.samples[g] = append(v.samples[g], priced)
		}
	}
	for _, frozen := range c.result.Policy.Tasks {
		task := frozen.Task
		budget, identified := c.chooseBudget(task,
			v.samples[group{PhasePermissive, CohortProposal, anchor, task.Name}],
			v.samples[group{PhasePermissive, CohortCheck, anchor, task.Name}])
		if !identified {
			v.tasks, v.notes = nil, []string{"the budget of " + task.Name + " depends on anchor attempts that the permissive dollar limit cut short"}
			break
		}
		if !budget.Value.OK() {
			v.notes = append(v.notes, noBandNote(task.Name))
		} else if !budget.Checked {
			v.notes = append(v.notes, "the budget of "+task.Name+" fails its check")
		}
		t := c.policyTask(task, AnchorResult{Budget: &budget})
		t.Calibration.Weight = frozen.Calibration.Weight
		c.reconfirm(&t, v.samples)
		v.tasks = append(v.tasks, t)
	}
	return v, nil
}

// reprice prices a row, and restates the dollar limit that it ran under in the
// new prices, since that says how far the attempt was observed.
func reprice(r schema.Row, sheet *pricing.Sheet) schema.Row {
	priced := sheet.PriceRow(r)
	was, now := spendOf(r).Or(schema.USD{}), priced.Cost.List.Or(schema.USD{})
	if limit := dollarLimit(ranUnder(r)); was != now && !was.IsZero() && !limit.IsZero() {
		priced.Limits.USD = schema.Some(limit.Scale(now.Dollars() / was.Dollars()))
	}
	return priced
}
