package metrics

import (
	"cmp"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Charge is what one row adds to the cost of its policy, under each variant. An
// amount is missing if the row is not scored, has no cost on the sample's basis, or
// is on a task that lacks what the variant needs.
type Charge struct {
	Policy string // as results name it
	Scored bool   // false for an excluded or a superseded row

	Realized, ReferenceBudget, Escalation schema.Opt[schema.USD]
}

// Of returns the charge under a variant.
func (c Charge) Of(v Variant) schema.Opt[schema.USD] {
	switch v {
	case ReferenceBudget:
		return c.ReferenceBudget
	case Escalation:
		return c.Escalation
	}
	return c.Realized
}

// Charge says what one of the rows that [Collect] was given is charged, or returns
// false if the options left it out. Every CPSC is made of these amounts.
func (s *Sample) Charge(row schema.Row) (Charge, bool) {
	p, c := s.cellOf(&row)
	if p == nil {
		return Charge{}, false
	}
	charge, i := Charge{Policy: p.name}, c.find(&row, s.protocol)
	if i < 0 {
		return charge, true
	}
	under := func(v Variant) schema.Opt[schema.USD] {
		if a := c.scored[i]; a.cost.ok() && (a.passed() || c.task.supports(v)) {
			return schema.Some(c.task.charge(a, v))
		}
		return schema.Opt[schema.USD]{}
	}
	charge.Scored = true
	charge.Realized, charge.ReferenceBudget, charge.Escalation = under(Realized), under(ReferenceBudget), under(Escalation)
	return charge, true
}

// find returns the place of a row among the cell's scored attempts, or -1.
func (c *cell) find(row *schema.Row, protocol schema.Protocol) int {
	reader := newAttemptReader(protocol, nil)
	sought := reader.read(row, reader.sourceOf(row))
	i, _ := slices.BinarySearchFunc(c.scored, sought, byReplicate)
	for ; i < len(c.scored) && byReplicate(c.scored[i], sought) == 0; i++ {
		if c.scored[i].origin() == row.Origin {
			return i
		}
	}
	return -1
}

// PolicyOf says what became of one of the rows that [Collect] was given: the
// name of the policy that it is part of, scored or not, or false if the options
// left it out.
func (s *Sample) PolicyOf(row schema.Row) (name string, ok bool) {
	if p, _ := s.cellOf(&row); p != nil {
		return p.name, true
	}
	return "", false
}

func (s *Sample) cellOf(row *schema.Row) (*policy, *cell) {
	if !s.opts.allowsStart(row) {
		return nil, nil
	}
	id := identityOf(row)
	alike := func(a *attempt) bool {
		return a.identity == id && a.phase == row.Phase && a.void == row.Void
	}
	for _, p := range s.policies {
		if p.label != id.label {
			continue
		}
		i, found := slices.BinarySearchFunc(p.cells, row.Task.Name, func(c *cell, task string) int { return cmp.Compare(c.task.Name, task) })
		if found && slices.ContainsFunc(p.cells[i].all(), alike) {
			return p, p.cells[i]
		}
	}
	return nil, nil
}

// charge returns what a priced attempt on the task is charged.
func (t *task) charge(a *attempt, v Variant) schema.USD {
	cost := a.cost.orZero()
	switch {
	case a.passed():
	case v == ReferenceBudget:
		return t.Budget.Or(schema.USD{})
	case v == Escalation:
		return cost.Add(t.Replacement.Or(schema.USD{}))
	}
	return cost
}

// supports reports whether the task has the failure charge that v needs.
func (t *task) supports(v Variant) bool {
	return (v != ReferenceBudget || t.Budget.OK()) && (v != Escalation || t.Replacement.OK())
}

// charge returns the mean charge of the cell's attempts, in dollars.
func (c *cell) charge(v Variant) float64 {
	return c.mean(func(a *attempt) float64 { return c.task.charge(a, v).Dollars() })
}
