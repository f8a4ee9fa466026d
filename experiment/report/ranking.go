package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func variantName(v metrics.Variant) string { return strings.ReplaceAll(string(v), "_", "-") }

func basisName(b schema.CostBasis) string {
	if b == schema.ListPrice {
		return "list price"
	}
	return "recorded cost"
}

func (f *findings) some(has func(metrics.Policy) bool) bool {
	return slices.ContainsFunc(f.score.Policies, has)
}

func (f *findings) policyCell(p metrics.Policy) cell {
	var remarks []string
	c, best := text(p.Name), f.score.Recommendation
	leads := "cheapest that qualifies"
	if !f.score.FailureCost.IsZero() {
		leads = "cheapest once failures are priced"
	}
	switch {
	case p.Name == best.Policy:
		c.Class, remarks = "text best", append(remarks, leads)
	case slices.Contains(best.Tied, p.Name):
		remarks = append(remarks, "not told apart from the leader")
	case !p.Eligible:
		remarks = append(remarks, p.Ineligible)
	}
	if best.Policy == "" && slices.ContainsFunc(f.score.Frontier, func(q metrics.FrontierPolicy) bool { return q.Name == p.Name }) {
		remarks = append(remarks, "cheapest at its solve rate")
	}
	if p.Coverage < f.score.Coverage-1e-9 { // what every policy lacks is said once, as a warning
		remarks = append(remarks, "covers "+words.Percent(p.Coverage)+" of the basket")
	}
	if words.Policy(p.Name, p.StandIn) != p.Name {
		remarks = append(remarks, "scripted stand-in")
	}
	c.Sub = strings.Join(remarks, " · ")
	return c
}

func (f *findings) ranking() section {
	s, r := section{ID: "ranking", Title: "Ranking"}, f.score
	others, unavailable := f.otherVariants()
	partial := f.some(partial)
	g := newGrid("Rank", "Policy", "Per success, "+variantName(r.Variant), "Solve rate", "Solved")
	if partial {
		g.Head = append(g.Head, "Score")
	}
	for _, v := range others {
		g.Head = append(g.Head, "Per success, "+variantName(v))
	}
	odds := f.some(func(p metrics.Policy) bool { return p.ProbCheapest.OK() })
	if odds {
		g.Head = append(g.Head, "Chance cheapest")
	}
	g.Head = append(g.Head, "Spend")
	scale := f.costScale()
	for _, p := range r.Policies {
		rank := missing("")
		if p.Rank > 0 {
			rank = whole(p.Rank)
		}
		row := []cell{rank, f.policyCell(p), f.costCell(p, r.Variant, scale), estimate(p.SolveRate, words.Percent), solved(p)}
		if partial && p.Credit == nil {
			row = append(row, missing(""))
		} else if partial {
			row = append(row, estimate(schema.Some(p.Credit.Score), words.Percent))
		}
		for _, v := range others {
			row = append(row, f.costCell(p, v, scale))
		}
		if odds {
			row = append(row, optional(p.ProbCheapest, words.Percent))
		}
		g.add(append(row, money(p.Spend))...)
	}
	lead := fmt.Sprintf("Cheapest first, by %s cost per success, with %s intervals over tasks.", variantName(r.Variant), r.Confidence())
	if r.Floor > 0 {
		lead += fmt.Sprintf(" To be recommended, a policy must solve %s.", words.Percent(r.Floor))
	}
	if !r.FailureCost.IsZero() {
		f.addFailureColumn(g)
		lead += " The recommendation goes by the last column."
	}
	var meanings []string
	for _, v := range append([]metrics.Variant{r.Variant}, others...) {
		meanings = append(meanings, fmt.Sprintf("The %s variant %s.", variantName(v), variantMeaning(v)))
	}
	if odds {
		meanings = append(meanings, "The chance of being cheapest is a share of resamples of these same tasks. "+
			"With few tasks it overstates how sure we can be, so the verdict goes by the intervals.")
	}
	s.add(block{Table: g, List: append(meanings, unavailable...), Text: lead})
	return s
}

func solved(p metrics.Policy) cell { return outOf(p.Successes, p.Attempts) }

// variantMeaning says what a variant charges for a failed attempt.
func variantMeaning(v metrics.Variant) string {
	switch v {
	case metrics.ReferenceBudget:
		return "charges a failure the task's reference budget, so that giving up early does not look cheap"
	case metrics.Escalation:
		return "charges a failure what it cost, plus the replacement cost of having a strong model do the task"
	}
	return "charges a failure what it cost"
}

// otherVariants returns those, beside the ranking one, that some policy has, and
// why the rest are unavailable.
func (f *findings) otherVariants() (shown []metrics.Variant, reasons []string) {
	for _, v := range []metrics.Variant{metrics.ReferenceBudget, metrics.Realized, metrics.Escalation} {
		switch {
		case v == f.score.Variant:
		case f.some(func(p metrics.Policy) bool { return p.CPSC.Of(v).OK() }):
			shown = append(shown, v)
		case len(f.score.Policies) > 0 && f.score.Policies[0].Unavailable[v] != "": // a race gives no reason
			reasons = append(reasons, fmt.Sprintf("The %s variant is unavailable: %s.", variantName(v), f.score.Policies[0].Unavailable[v]))
		}
	}
	return shown, reasons
}

func (f *findings) costScale() logScale {
	var bounds []float64
	for _, p := range f.score.Policies {
		e, _ := p.CPSC.Of(f.score.Variant).Get()
		bounds = append(bounds, e.Low, e.Value, e.High)
	}
	return newLogScale(bounds, 1.1)
}

func (f *findings) costCell(p metrics.Policy, v metrics.Variant, scale logScale) cell {
	e, ok := p.CPSC.Of(v).Get()
	if !ok {
		return missing(p.Unavailable[v])
	}
	c := estimate(schema.Some(e), words.Dollars)
	if v == f.score.Variant {
		c.Range = &whisker{hundredths(100 * scale.at(e.Low)), hundredths(100 * (scale.at(e.High) - scale.at(e.Low))), hundredths(100 * scale.at(e.Value))}
	}
	return c
}

func (f *findings) tax() section {
	s, b := section{ID: "tax", Title: "What failures add"}, newBars(words.Dollars, "successful work", "failures")
	for _, p := range f.score.Policies {
		if p.WorkCost.OK() && p.ReliabilityTax.OK() {
			b.add(p.Name, p.WorkCost.Or(0), p.ReliabilityTax.Or(0))
		}
	}
	if b.laidOut() != nil {
		s.add(block{Bars: b, Text: "Cost per success is what a successful attempt costs, plus each success's share of the charge for the failures: the reliability tax."})
	}
	return s
}

func (f *findings) method() section {
	s, r := section{ID: "method", Title: "Method"}, f.score
	notes := []string{
		fmt.Sprintf("Protocol %s, at %s. Basket: %s.", r.Protocol, basisName(r.CostBasis), r.Basket),
		fmt.Sprintf("Intervals: %s, from %d resamples of whole tasks, seed %d. They say how a figure might move on other tasks like these.", r.Interval, r.Resamples, r.Seed),
	}
	if r.Race != nil {
		notes[1] = "Intervals: the race's own, which hold whenever it stops. Pairs and ladders are left out, since they need a fixed sample."
	}
	for _, sheet := range r.Sheets {
		notes = append(notes, fmt.Sprintf("Price sheet %s.", sheet))
	}
	for _, short := range r.Underfilled {
		notes = append(notes, fmt.Sprintf("The basket's cell %s has %d of %s.", short.Cell, short.Tasks, words.Count(short.Target, "task")))
	}
	for _, e := range r.Extensions {
		notes = append(notes, fmt.Sprintf("The extension rule asks %s of %s: %s.", words.Count(e.Attempts, "more attempt"), e.Policy, e.Reason))
	}
	s.add(block{List: slices.Concat(notes, r.Notes)})
	return s
}
