package experiment

import (
	"errors"
	"maps"
	"slices"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// A history is what one policy's attempts have cost, in dollars.
type history struct {
	tasks    map[string]tally // the attempts that count
	attempts int
	wasted   float64 // on attempts that had to be made again
	dearest  float64
}

type tally struct {
	attempts int
	dollars  float64
}

func (t tally) mean() float64 { return t.dollars / float64(t.attempts) }

// histories holds a history for each policy that has one.
type histories map[string]history

// add counts a row under a policy. An attempt that the wall or a signal cut short
// says nothing of what the next will cost.
func (all histories) add(policy string, row *schema.Row, cost schema.Opt[schema.USD], counts bool) {
	usd, known := cost.Get()
	if !known || cutShort(row.Stop) {
		return
	}
	h, dollars := all[policy], usd.Dollars()
	if h.tasks == nil {
		h.tasks = map[string]tally{}
	}
	if counts {
		was := h.tasks[row.Task.Name]
		h.tasks[row.Task.Name] = tally{was.attempts + 1, was.dollars + dollars}
		h.attempts, h.dearest = h.attempts+1, max(h.dearest, dollars)
	} else {
		h.wasted += dollars
	}
	all[policy] = h
}

// means returns each task's mean cost, in a fixed order.
func (h history) means() (means []float64) {
	for _, name := range slices.Sorted(maps.Keys(h.tasks)) {
		means = append(means, h.tasks[name].mean())
	}
	return means
}

// costNow returns what the wall would count for the row at the plan's prices.
func (p *Plan) costNow(row schema.Row) schema.Opt[schema.USD] {
	cost := row.Cost
	if cost.Sheet != p.Sheet.Digest() && row.Usage.OK() {
		if list := p.Sheet.PriceRow(row).Cost.List; list.OK() && list != cost.List {
			cost.List, cost.Recorded = list, schema.Opt[schema.USD]{}
		}
	}
	if !cost.List.OK() && !cost.Recorded.OK() && cost.Unsettled.IsZero() {
		return schema.Opt[schema.USD]{}
	}
	return schema.Some(spend.Charge(cost))
}

// histories returns the costs of the rows that stand. For a policy that has made no
// attempt since some of its rows were retired, it also returns those with the rest:
// they are all that is known of their cells.
func (b *book) histories() (standing, withRetired histories) {
	b.mu.Lock()
	defer b.mu.Unlock()
	standing, withRetired = histories{}, histories{}
	fresh := map[string]bool{} // a retired cell has been filled again
	retired := map[cellKey]bool{}
	for i := range b.rows {
		row := b.rows[i]
		policy, key := b.plan.policies[row.Label()], keyOf(&row)
		if policy == nil || policy.Model.Name != row.Model.Name {
			continue
		}
		void := row.Void != ""
		row.Void = ""
		switch counts := b.final(row); {
		case !void:
			standing.add(policy.Name, &row, b.costs[i], counts)
			withRetired.add(policy.Name, &row, b.costs[i], counts)
			fresh[policy.Name] = fresh[policy.Name] || counts && retired[key]
		case counts:
			withRetired.add(policy.Name, &row, b.costs[i], true)
			retired[key], fresh[policy.Name] = true, false
		}
	}
	maps.DeleteFunc(withRetired, func(name string, h history) bool {
		return fresh[name] || h.attempts == standing[name].attempts
	})
	return standing, withRetired
}

// historiesFrom returns the costs of other results. A policy takes the rows that
// match it best: by identity, by name, or by model and effort.
func (p *Plan) historiesFrom(rows []schema.Row) (histories, error) {
	found := histories{}
	for _, policy := range p.Policies {
		for _, matches := range []func(*schema.Row) bool{
			func(r *schema.Row) bool { return r.PolicyID == policy.PolicyID },
			func(r *schema.Row) bool { return r.Label() == policy.Name },
			func(r *schema.Row) bool { return r.Model.Label() == policy.Model.Label() },
		} {
			delete(found, policy.Name)
			for i := range rows {
				if row := &rows[i]; row.Void == "" && row.Model.StandIn == policy.Model.StandIn && matches(row) {
					found.add(policy.Name, row, p.costNow(*row), p.Protocol.Outcome(*row) != schema.Excluded)
				}
			}
			if found[policy.Name].attempts > 0 {
				break
			}
		}
	}
	maps.DeleteFunc(found, func(_ string, h history) bool { return h.attempts == 0 })
	if len(rows) > 0 && len(found) == 0 {
		return nil, errors.New("Options.From has no scored attempt with a cost by any of the experiment's models: a row must have a policy's name, or its model and effort")
	}
	return found, nil
}
