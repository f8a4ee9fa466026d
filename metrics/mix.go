package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// Served is one model's part in the scored attempts of a router's endpoint.
type Served struct {
	Model string                 `json:"model"` // as the endpoint names it
	Calls int                    `json:"calls"`
	Share float64                `json:"share"`     // of the router's answered calls
	Spend schema.Opt[schema.USD] `json:"spend_usd"` // on the result's cost basis
}

// A served is a model's part in one attempt.
type served struct {
	model          string
	calls          int
	list, recorded schema.Opt[schema.USD]
}

// servedIn sums a router's answered calls by the model that answered.
func servedIn(r *schema.Row) []served {
	if len(r.Model.Serves) == 0 {
		return nil
	}
	var parts []served
	for _, call := range r.Calls {
		if call.Model != "" || call.Resolved == "" || !call.Usage.OK() {
			continue
		}
		i := slices.IndexFunc(parts, func(s served) bool { return s.model == call.Resolved })
		if i < 0 {
			i, parts = len(parts), append(parts, served{call.Resolved, 0, schema.Sum[schema.USD](), schema.Sum[schema.USD]()})
		}
		s := &parts[i]
		s.calls, s.list, s.recorded = s.calls+1, schema.Sum(s.list, call.List), schema.Sum(s.recorded, cmp.Or(call.Gateway, call.List))
	}
	return parts
}

// mix lists the models that served the attempts, the busiest first.
func mix(attempts []*attempt) []Served {
	byModel, total := map[string]Served{}, 0
	for _, a := range attempts {
		for _, part := range a.served {
			s, seen := byModel[part.model]
			if !seen {
				s = Served{Model: part.model, Spend: schema.Sum[schema.USD]()}
			}
			s.Calls, s.Spend = s.Calls+part.calls, schema.Sum(s.Spend, part.cost(a))
			byModel[part.model], total = s, total+part.calls
		}
	}
	models := slices.SortedFunc(maps.Values(byModel), func(a, b Served) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Model, b.Model))
	})
	for i := range models {
		models[i].Share = float64(models[i].Calls) / float64(total)
	}
	return models
}

// cost returns the part's share of what the attempt is charged.
func (s served) cost(a *attempt) schema.Opt[schema.USD] {
	switch {
	case a.cost.orZero().IsZero(): // unpriced, or a free tier
		return a.cost.opt()
	case a.cost == a.list:
		return s.list
	}
	return s.recorded
}

func (r *Result) mixTable(p *table.Page) {
	if !r.some(func(p Policy) bool { return p.Diagnostics.Mix != nil }) {
		return
	}
	t := table.New("Router", "Answered by", "Calls", "Share of calls", "Spend")
	for _, policy := range r.Policies {
		for _, s := range policy.Diagnostics.Mix {
			t.Add(policy.shownName(), s.Model, s.Calls, words.Percent(s.Share), showUSD(s.Spend))
		}
	}
	p.Table("Which models the routers used", t)
}
