package report

import (
	"fmt"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

const significant = 0.05

func (f *findings) pairs() section {
	s, c := section{ID: "pairs", Title: "Head to head"}, f.comparison
	if c == nil {
		return s
	}
	const few = 6
	if c.Against == "" {
		s.add(block{Table: f.ratioMatrix(), Text: "The row's cost per success over the column's, paired by task. Shaded cells differ at the 5% level after Holm's adjustment for all pairs: blue where the row is cheaper."})
	}
	g := newGrid("A", "B", "Tasks", "Solve rate, A − B, points", "Won / tied / lost", "Holm p", "Cost, A ÷ B", "Holm p")
	for _, p := range c.Pairs {
		row := []cell{text(p.A), text(p.B), whole(p.Tasks), missing(p.Unavailable), missing(""), missing(""), missing(""), missing("")}
		if d := p.SolveRate; d != nil {
			row[3], row[5] = estimate(schema.Some(d.Difference), points), number(d.Holm, pValue)
			row[4] = cell{Text: fmt.Sprintf("%d / %d / %d", d.Wins, d.Ties, d.Losses), Key: fmt.Sprint(d.Wins - d.Losses)}
		}
		if p.Cost != nil {
			row[6], row[7] = estimate(schema.Some(p.Cost.Ratio), times), number(p.Cost.Holm, pValue)
		}
		if unmatched := len(p.OnlyA) + len(p.OnlyB); unmatched > 0 {
			row[2].Sub = fmt.Sprint(unmatched, " unmatched")
		}
		g.add(row...)
	}
	s.add(block{Heading: words.Count(len(c.Pairs), "pair") + ", with intervals", Folded: len(c.Pairs) > few, Table: g})
	return s
}

func (f *findings) ratioMatrix() *grid {
	cells := map[[2]string]cell{}
	for _, p := range f.comparison.Pairs {
		if p.Cost != nil {
			cells[[2]string{p.A, p.B}], cells[[2]string{p.B, p.A}] = ratioCell(p.Cost, p.Cost.Ratio.Value), ratioCell(p.Cost, 1/p.Cost.Ratio.Value)
		}
	}
	g := &grid{Head: []string{""}, Matrix: true}
	for i, a := range f.score.Policies {
		g.Head = append(g.Head, fmt.Sprint(i+1))
		row := []cell{text(fmt.Sprintf("%d. %s", i+1, a.Name))}
		for _, b := range f.score.Policies {
			row = append(row, cells[[2]string{a.Name, b.Name}])
		}
		g.add(row...)
	}
	return g
}

func ratioCell(c *metrics.CostRatio, ratio float64) cell {
	out := cell{Text: fmt.Sprintf("%.2f", ratio)}
	if ratio >= 10 {
		out.Text = fmt.Sprintf("%.0f", ratio)
	}
	if c.Holm <= significant {
		out.Class = map[bool]string{true: "h3", false: "h1"}[ratio < 1]
	}
	return out
}
