package replay

import (
	"strings"

	"github.com/assay-eval/assay/schema"
)

// Shunt's figures for a model whose rates or token mix are unknown.
const (
	fallbackDiscount   = 0.5
	fallbackInputShare = 0.86
)

func (s *study) price() {
	s.rates, s.listPrices = map[string]schema.Rates{}, map[string]schema.USD{}
	var unpriced []string
	for _, model := range s.observed.Models {
		rates, ok := s.opts.Rates[model.Name]
		if !ok {
			rates, ok = s.opts.Rates[model.Model.Name]
		}
		if ok {
			s.rates[model.Name], s.listPrices[model.Name] = rates, rates.Input.Add(rates.Output)
		} else {
			unpriced = append(unpriced, model.Name)
		}
		s.cacheCut = append(s.cacheCut, inputShare(rates, model.Usage)*s.opts.CacheHitRate.Or(0)*discount(rates))
	}
	if len(unpriced) > 0 {
		s.listPrices = nil
	}
	if len(unpriced) > 0 && s.opts.Rates != nil {
		s.warn("ordered_by_mean_cost", "there is no price for %s, so all models are ordered by mean cost", strings.Join(unpriced, ", "))
	}
}

// inputShare is the part of a model's list cost that its prompts make up.
func inputShare(rates schema.Rates, mix schema.Usage) float64 {
	input := float64(float64(mix.Prompt()) * rates.Input.Dollars())
	total := input + float64(float64(mix.Output)*rates.Output.Dollars())
	if total <= 0 {
		return fallbackInputShare
	}
	return input / total
}

func discount(rates schema.Rates) float64 {
	read, ok := rates.CacheRead.Get()
	if !ok || rates.Input.IsZero() {
		return fallbackDiscount
	}
	return max(0, 1-read.Dollars()/rates.Input.Dollars())
}

// cacheAwareAt allows that an attempt which follows one of the same model finds most
// of its input cached.
func (s *study) cacheAwareAt(p *path, i int) schema.USD {
	cost := p.result(i).Cost
	if i > 0 && p.steps[i].column == p.steps[i-1].column {
		return cost.Sub(cost.Scale(s.cacheCut[p.steps[i].column]))
	}
	return cost
}

// carried is what handing on the whole context would add to some episodes.
type carried struct {
	tasks       float64
	billed      schema.USD
	atInputRate schema.USD
	byCache     schema.Opt[schema.USD]
}

// contextCosts gives Shunt's three cases: a summary of 10% or 30%, and everything.
func (s *study) contextCosts(endings []ending, cacheAware schema.USD) []ContextCost {
	sum := carried{byCache: schema.Some(schema.USD{})}
	for _, e := range endings {
		if c, ok := s.carry(e); ok {
			sum = carried{sum.tasks + e.chance, sum.billed.Add(c.billed), sum.atInputRate.Add(c.atInputRate), schema.Sum(sum.byCache, c.byCache)}
		}
	}
	costs := []ContextCost{{Alpha: 0.1}, {Alpha: 0.3}, {Alpha: 1}}
	for i := range costs {
		c := &costs[i]
		if c.Tasks = rounded(sum.tasks); c.Tasks == 0 {
			continue
		}
		if !sum.billed.IsZero() {
			c.Cost = schema.Some(cacheAware.Scale(1 + c.Alpha*sum.atInputRate.Dollars()/sum.billed.Dollars()))
		}
		if surcharge, ok := sum.byCache.Get(); ok {
			c.Surcharge = schema.Some(surcharge.Scale(c.Alpha))
		}
	}
	return costs
}

// carry gives amounts that are weighted by the ending's chance.
func (s *study) carry(e ending) (carried, bool) {
	c := carried{billed: e.cost().Scale(e.chance), byCache: schema.Some(schema.USD{})}
	var millions float64 // of tokens in the last attempt's final context
	for i := range e.made {
		rates, priced := s.rates[s.observed.Models[e.steps[i].column].Name]
		if !priced {
			return carried{}, false
		}
		a := &e.cells[e.steps[i].column] // one that is imputed has no usage
		usage, counted := a.Usage.Get()
		if !counted || a.Calls.Or(0) <= 0 {
			return carried{}, false
		}
		c.atInputRate = c.atInputRate.Add(rates.Input.Scale(e.chance * millions))
		cached := schema.Some(rates.CacheWrite.Or(rates.Input))
		if i > 0 && e.steps[i].column == e.steps[i-1].column {
			cached = rates.CacheRead
		}
		if rate, ok := cached.Get(); ok {
			cached = schema.Some(rate.Scale(e.chance * millions))
		}
		c.byCache = schema.Sum(c.byCache, cached)
		// A context that grows evenly ends at twice the mean prompt.
		millions = 2 * float64(usage.Prompt()) / float64(a.Calls.Or(0)) / 1e6
	}
	return c, true
}
