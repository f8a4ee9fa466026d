package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// capability shows as strength only what was measured. The replay's rank places a model
// with too little evidence by its price, so its order is never shown as it is.
func (f *findings) capability() section {
	s, r := section{ID: "capability", Title: "Capability"}, f.routing
	if r == nil {
		return s
	}
	g, measured := strengths(r.Evidence)
	lead := "The strongest model first, at the first replicate. One model beats another if it solves more of the tasks that both ran. Close places may be chance."
	if measured == 0 {
		lead = "There are too few tasks to rank these models by strength, so they are listed by name. A rank takes about 30 tasks that they share. " +
			"These counts are of the first replicate."
	}
	s.add(block{Table: g, Text: lead})
	c := r.Cells
	census := fmt.Sprintf("Of %d task and model cells, %d are measured, %d (%s) imputed and %d unknown.",
		c.Real+c.Imputed+c.Unknown, c.Real, c.Imputed, words.Percent(float64(c.Imputed)/float64(c.Real+c.Imputed+c.Unknown)), c.Unknown)
	if measured == len(r.Evidence) {
		b := newCounts()
		for _, stratum := range r.Strata {
			b.add(cmp.Or(stratum.Model, "no model"), float64(stratum.Tasks))
		}
		s.add(block{Heading: "Tasks by the weakest model that solves them", Bars: b.laidOut()})
		if rate, ok := r.Violations.Rate.Get(); ok {
			census += fmt.Sprintf(" On %s of tasks (%s) a stronger model fails where a weaker one passes, which imputation assumes not to happen.",
				words.Percent(rate.Value), words.Span(rate.Low, rate.High, words.Percent))
		}
	} else if c.Imputed > 0 {
		census += " Where strength is unknown, imputation takes the dearer model for the stronger."
	}
	s.say("%s", strings.TrimSpace(census+" "+r.Finding))
	if c.Imputed+c.Unknown > 0 {
		b := newBars(plain, "measured", "imputed", "unknown")
		for _, e := range r.Evidence {
			b.add(e.Model, float64(e.Cells.Real), float64(e.Cells.Imputed), float64(e.Cells.Unknown))
		}
		s.add(block{Bars: b.laidOut()})
	}
	return s
}

// strengths lists the measured models, strongest first, and then the others by name.
// Models with equal evidence share a place, since only price would part them.
func strengths(evidence []metrics.ModelEvidence) (g *grid, measured int) {
	var ranked, unranked []metrics.ModelEvidence
	for _, e := range evidence {
		if e.Measured {
			ranked = append(ranked, e)
		} else {
			unranked = append(unranked, e)
		}
	}
	if len(ranked) == 1 { // first of one is no rank
		ranked, unranked = nil, append(unranked, ranked...)
	}
	stronger := func(a, b metrics.ModelEvidence) int {
		return cmp.Or(cmp.Compare(b.Copeland, a.Copeland), cmp.Compare(b.PassRate.Value, a.PassRate.Value))
	}
	byName := func(a, b metrics.ModelEvidence) int { return cmp.Compare(a.Model, b.Model) }
	slices.SortFunc(ranked, func(a, b metrics.ModelEvidence) int { return cmp.Or(stronger(a, b), byName(a, b)) })
	slices.SortFunc(unranked, byName)
	g = newGrid("Model", "Place by strength", "Solved", "Solve rate")
	for i, e := range slices.Concat(ranked, unranked) {
		place := cell{Text: "too few tasks"}
		if i < len(ranked) {
			place = whole(1 + slices.IndexFunc(ranked, func(other metrics.ModelEvidence) bool { return stronger(e, other) == 0 }))
		}
		rate := missing("")
		if e.Cells.Real > 0 {
			rate = estimate(schema.Some(e.PassRate), words.Percent)
		}
		g.add(text(e.Model), place, outOf(e.Passes, e.Cells.Real), rate)
	}
	return g, len(ranked)
}
