package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// maxCellPlots is the most cells that get a plot beside their lines of the table.
const maxCellPlots = 24

// cells shows the frontier within each category and pressure band, since the winner of
// the whole basket may be beaten in any of them.
func (f *findings) cells() section {
	cells := f.sample.ByCategory()
	if len(cells) < 2 || len(f.score.Policies) < 2 {
		return section{}
	}
	s := section{ID: "cells", Title: "By " + strings.ReplaceAll(cells[0].By, "+", " and ")}
	g := newGrid("Group", "On its frontier", "Tasks", "Solve rate", "Per success, "+variantName(f.score.Variant))
	for _, c := range cells {
		if len(c.Frontier) == 0 {
			g.add(text(cellName(c)), text("no priced policy has a verified success"), whole(c.Tasks), missing(""), missing(""))
		}
		for _, p := range c.Frontier {
			name := text(p.Name)
			if p.Name == c.Recommendation.Policy && len(c.Recommendation.TiedIfCold) == 0 {
				name.Class, name.Sub = "text best", "the choice for this group"
				if c.Recommendation.Verdict != metrics.Recommended {
					name.Sub = "leads in this group, but that is not settled"
				}
			}
			g.add(text(cellName(c)), name, whole(c.Tasks), estimate(schema.Some(p.SolveRate), words.Percent), estimate(schema.Some(p.CPSC), words.Dollars))
		}
	}
	s.add(block{Table: g, Text: "In each group of tasks, the policies that no other beats on both solve rate and cost per success. " +
		"A group has few tasks, and its intervals make no allowance for the number of groups."})
	for _, c := range cells {
		if len(cells) <= maxCellPlots && len(c.Policies) <= maxLabelled && len(c.Frontier) > 0 {
			s.add(block{Heading: "Plot of " + cellName(c), Folded: true, Scatter: f.cellPlot(c)})
		}
	}
	return s
}

func cellName(c metrics.Slice) string {
	if i := strings.LastIndexByte(c.Value, '+'); i >= 0 && strings.Contains(c.By, "+") {
		return c.Value[:i] + " / " + c.Value[i+1:]
	}
	return c.Value
}

func (f *findings) cellPlot(c metrics.Slice) *scatter {
	var data, front []datum
	for _, p := range c.Policies {
		cost, ok := p.CPSC.Of(f.score.Variant).Get()
		if !ok {
			continue
		}
		rate, _ := p.SolveRate.Get()
		d := datum{x: cost.Value, rate: rate.Value, low: rate.Low, high: rate.High, name: f.briefName(p.Name), class: "single",
			title: fmt.Sprintf("%s: %s solved at %s a success", p.Name, words.Percent(rate.Value), words.Dollars(cost.Value))}
		if p.Name == c.Recommendation.Policy {
			d.class = "best"
		}
		if data = append(data, d); slices.ContainsFunc(c.Frontier, func(q metrics.FrontierPolicy) bool { return q.Name == p.Name }) {
			front = append(front, d)
		}
	}
	return newScatter(data, axes{x: "cost per success", y: "solve rate", unit: "$"}, trace{front, "single", "the frontier"})
}
