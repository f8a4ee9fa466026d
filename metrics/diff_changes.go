package metrics

import (
	"cmp"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// Change is something in a policy's set-up or tasks that both sides record, and
// that differs. It may explain a verdict, and never decides one.
type Change struct {
	What string `json:"what"` // such as "resolved model", "prompt" or "verifier"

	// Old and New are the values, on the first of the Tasks that they differ on.
	Old   string `json:"old"`
	New   string `json:"new"`
	Tasks int    `json:"tasks"`
}

// changes compares the conditions of a pair's attempts, task by task. The match's
// first side is the new one.
func changes(m *match, basis schema.CostBasis) []Change {
	found := []Change{}
	compare := func(what string, value func(*attempt) string) {
		c := Change{What: what}
		for i := range m.a {
			if before, after := valuesIn(m.b[i], value), valuesIn(m.a[i], value); before != after && before != "" && after != "" {
				c = Change{what, cmp.Or(c.Old, before), cmp.Or(c.New, after), c.Tasks + 1}
			}
		}
		if c.Tasks > 0 {
			found = append(found, c)
		}
	}
	compareIDs := func(what string, id func(*attempt) schema.ID) {
		compare(what, func(a *attempt) string {
			if id(a).IsZero() {
				return ""
			}
			return id(a).Short()
		})
	}
	for i, name := range provenanceNames {
		compare(name, func(a *attempt) string { return a.provenance()[i] })
	}
	compareIDs("prompt", func(a *attempt) schema.ID { return a.agent.Prompt })
	compareIDs("model identity", func(a *attempt) schema.ID { return a.modelID })
	compareIDs("policy identity", func(a *attempt) schema.ID { return a.policyID })
	compare("caps", func(a *attempt) string {
		if a.limits == (schema.Limits{}) && a.id().IsZero() {
			return "" // not on record
		}
		return describeLimits(a.limits)
	})
	compareIDs("task package", func(a *attempt) schema.ID { return a.task.Digest })
	compareIDs("verifier", func(a *attempt) schema.ID { return a.task.Verifier })
	compareIDs("image", func(a *attempt) schema.ID { return a.task.Image })
	compare("sandbox rules", func(a *attempt) string { return string(a.rules) })
	if basis == schema.ListPrice {
		compareIDs("price sheet", func(a *attempt) schema.ID { return a.sheet })
	}
	return found
}

// valuesIn lists the distinct values that a cell's attempts record.
func valuesIn(c *cell, value func(*attempt) string) string {
	values := filter(mapped(c.scored, value), func(v string) bool { return v != "" })
	slices.Sort(values)
	return words.List(slices.Compact(values))
}
