package metrics

import (
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// The most that vendors charge to write a token to a cache, as multiples of the input rate.
const (
	writePremium     = 1.25
	longWritePremium = 2
)

// coldCost returns the most that the attempt could have cost had it found the cache
// empty. It needs no sheet: every token that was not read from the cache cost at least
// the input rate, which bounds that rate.
func (a *attempt) coldCost() schema.Opt[schema.USD] {
	cost, priced := a.cost.opt().Get()
	read, u := a.crossRunRead.Or(0), a.usage.Or(schema.Usage{})
	if !priced || read == 0 {
		return a.cost.opt()
	}
	premium := writePremium
	if u.CacheWriteLong > 0 {
		premium = longWritePremium
	}
	return schema.Some(cost.Add(cost.Scale(premium * float64(read) / float64(max(1, u.Total()-u.CacheRead)))))
}

// startedCold returns the policy with each scored attempt at its coldCost.
func (p *policy) startedCold() *policy {
	cold := *p
	cold.cells = mapped(p.cells, func(c *cell) *cell {
		return &cell{task: c.task, scored: mapped(c.scored, func(a *attempt) *attempt {
			dearer := *a
			dearer.cost = amountOf(a.coldCost())
			return &dearer
		})}
	})
	return &cold
}

// judgeCold keeps a mix of warm and cold caches from passing for a headline. A cold start
// makes no rival cheaper, so a lead that survives the leader's own cold costs is real.
func (s ranker) judgeCold(r Recommendation, eligible []*entry) Recommendation {
	cold := *eligible[0]
	cold.of = cold.of.startedCold()
	rivals := filter(eligible[1:], func(e *entry) bool { return !slices.Contains(r.Tied, e.Name) })
	ratio, unit := ratioOf(cold.of.scoredCells(), s.variant), "per success"
	most := stat.Sum(ratio.Num) / stat.Sum(ratio.Den)
	if failure := s.opts.FailureCost.Dollars(); failure == 0 {
		r.TiedIfCold = s.tiedWith(&cold, rivals)
	} else {
		leader := cold.of.prospect()
		most, unit = leader.withFailures(failure), "a task"
		undecided := filter(rivals, func(e *entry) bool { return !leader.beats(e.of.prospect(), s.opts) })
		for _, e := range undecided {
			r.TiedIfCold = append(r.TiedIfCold, e.Name)
		}
	}
	bound := fmt.Sprintf("from cold ones, %s would cost at most %s %s", cold.shownName(), words.Dollars(most), unit)
	if len(r.TiedIfCold) > 0 {
		r.Sentence = fmt.Sprintf("Do not choose on these costs, which mix warm and cold caches: %s, and might not be cheaper than %s. As measured: %s",
			bound, words.List(r.TiedIfCold), r.Sentence)
	} else {
		r.Sentence += " These costs mix warm and cold caches, which does not change that answer: " + bound + "."
	}
	return r
}
