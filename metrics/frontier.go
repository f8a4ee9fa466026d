package metrics

import (
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/words"
)

// FrontierPolicy is a policy that no other beats: none is as good on both solve
// rate and cost per success, and better on one. It is the cheapest way to reach
// its solve rate, whatever the floor.
type FrontierPolicy struct {
	Name      string   `json:"name"`
	SolveRate Estimate `json:"solve_rate"`
	CPSC      Estimate `json:"cpsc"` // of the ranking variant
}

// frontier picks from ranked entries, so it is cheapest first and its solve rates
// rise. A policy that ran on too few of the tasks neither is on it nor beats another.
func frontier(entries []*entry) []*entry {
	field := filter(entries, func(e *entry) bool { return e.Rank > 0 && e.covered })
	return filter(field, func(e *entry) bool { return !slices.ContainsFunc(field, e.beatenBy) })
}

func (e *entry) beatenBy(rival *entry) bool {
	asGood := rival.Rank <= e.Rank && rival.rate() >= e.rate()-slack
	return asGood && (rival.Rank < e.Rank || rival.rate() > e.rate()+slack)
}

func frontierPolicies(entries []*entry, v Variant) []FrontierPolicy {
	return mapped(frontier(entries), func(e *entry) FrontierPolicy {
		return FrontierPolicy{e.Name, e.SolveRate.Or(Estimate{}), e.CPSC.Of(v).Or(Estimate{})}
	})
}

// adviseByRate says what to use at which solve rate, the most reliable first.
func adviseByRate(entries []*entry) string {
	choices := mapped(frontier(entries), func(e *entry) string {
		return fmt.Sprintf("%s for %s solved (%s per success)", e.shownName(), words.Percent(e.rate()), words.Dollars(e.cost))
	})
	if len(choices) == 0 {
		return ""
	}
	slices.Reverse(choices)
	return " If a lower solve rate will do, use " + words.List(choices) + "."
}
