package metrics

import (
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// noSuccesses is what stands in place of a cost per success without any.
const noSuccesses = "no verified successes"

// ratioOf returns the CPSC of some scored and priced cells, task by task.
func ratioOf(cells []*cell, v Variant) stat.Ratio {
	return stat.Ratio{
		Num: mapped(cells, func(c *cell) float64 { return c.weight() * c.charge(v) }),
		Den: mapped(cells, func(c *cell) float64 { return c.weight() * c.rate() }),
	}
}

// outcomesOf returns what intervals need of some scored and priced cells. A failure
// that they do not show is charged as on the task where it costs most.
func outcomesOf(cells []*cell, v Variant) stat.Outcomes {
	o := stat.Outcomes{
		Weights: mapped(cells, (*cell).weight), Rates: mapped(cells, (*cell).rate),
		Costs: mapped(cells, func(c *cell) float64 { return c.charge(Realized) }),
	}
	if o.Charges = o.Costs; v == ReferenceBudget || v == Escalation {
		o.Charges = mapped(cells, func(c *cell) float64 { return c.charge(v) })
	}
	for _, c := range cells {
		switch v {
		case ReferenceBudget:
			o.Budget = max(o.Budget, c.task.Budget.Or(schema.USD{}).Dollars())
		case Escalation:
			o.Replacement = max(o.Replacement, c.task.Replacement.Or(schema.USD{}).Dollars())
		}
	}
	return o
}

// loosestLimit returns the highest dollar limit of the scored attempts, or zero if
// one had none.
func loosestLimit(cells []*cell) (loosest float64) {
	for _, c := range cells {
		for _, a := range c.scored {
			limit, ok := dollarLimit(a.limits).Get()
			if !ok {
				return 0
			}
			loosest = max(loosest, limit.Dollars())
		}
	}
	return loosest
}

// uncharged says why the policy's attempts cannot be charged under v, if so.
func (p *policy) uncharged(v Variant) string {
	cells := p.scoredCells()
	switch {
	case len(cells) == 0:
		return "no scored attempts"
	case p.unpriced != "":
		return "unpriced"
	case !slices.ContainsFunc(cells, func(c *cell) bool { return !c.task.supports(v) }):
		return ""
	}
	return lacksCharge(mapped(cells, func(c *cell) *task { return c.task }), v)
}

func lacksCharge(tasks []*task, v Variant) string {
	lacking := filter(tasks, func(t *task) bool { return !t.supports(v) })
	if len(lacking) == 0 {
		return ""
	}
	what := "no calibrated replacement cost"
	if v == ReferenceBudget {
		what = "no calibrated reference budget or common dollar limit"
	}
	if len(lacking) == len(tasks) {
		return what
	}
	return what + " for " + words.List(mapped(lacking, func(t *task) string { return t.Name }))
}

// chooseVariant fixes the variant that ranks.
func (s *Sample) chooseVariant() error {
	scored := make([]bool, s.taskIndexes())
	for _, p := range s.policies {
		for _, c := range p.scoredCells() {
			scored[c.task.index] = true
		}
	}
	tasks := filter(s.tasks, func(t *task) bool { return scored[t.index] })
	if s.variant = s.opts.Variant; s.variant == "" {
		// A safety limit is no budget: a ranking by it moves with a limit that was never reached.
		onlyLimits := s.opts.rules() != Rules1 && slices.ContainsFunc(tasks, func(t *task) bool { return t.BudgetIsLimit })
		s.variant = s.variants[slices.IndexFunc(s.variants, func(v Variant) bool {
			return lacksCharge(tasks, v) == "" && (v != ReferenceBudget || !onlyLimits)
		})]
	}
	if !slices.Contains(s.variants, s.variant) {
		return fmt.Errorf("cannot rank by %s cost per success: episodes give %s, and rows the other variants", s.variant.title(), RoutingPolicy.title())
	}
	if why := lacksCharge(tasks, s.variant); why != "" {
		return fmt.Errorf("cannot rank by %s cost per success: there is %s", s.variant.title(), why)
	}
	if n := len(filter(tasks, func(t *task) bool { return t.BudgetIsLimit })); n > 0 {
		scope := ""
		if s.variant != ReferenceBudget && s.opts.rules() != Rules1 {
			scope = "in the reference-budget variant, which does not rank, "
		}
		s.note("On %d of %s the reference budget is not calibrated: %sa failure is charged the dollar limit that it ran under.", n, words.Count(len(tasks), "task"), scope)
	}
	bare := filter(tasks, func(t *task) bool {
		return t.Replacement.OK() && !t.ReplacementLow.OK() && !t.ReplacementHigh.OK()
	})
	if len(bare) > 0 && lacksCharge(tasks, Escalation) == "" {
		s.note("On %d of %s the replacement cost has no interval, so escalation intervals take it as exact.", len(bare), words.Count(len(tasks), "task"))
	}
	return nil
}
