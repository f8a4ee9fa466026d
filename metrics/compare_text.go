package metrics

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// String returns the comparison as [Text], without its Warnings.
func (c *Comparison) String() string { return render(Text, c.summary) }

// Write writes the comparison, with a line for each pair.
func (c *Comparison) Write(w io.Writer, f Format) error { return write(w, f, c.summary, c.sheet) }

func (c *Comparison) name(policy string) string {
	return words.Policy(policy, slices.Contains(c.StandIns, policy))
}

func (c *Comparison) summary(p *table.Page) {
	c.differenceTable(p, "Solve rate", func(pair Pair) *Difference { return pair.SolveRate })
	if c.Outcome == ByScore || slices.ContainsFunc(c.Pairs, func(p Pair) bool { return p.Score != nil && *p.Score != *p.SolveRate }) {
		c.differenceTable(p, "Score", func(pair Pair) *Difference { return pair.Score })
	}
	t := table.New("A", "B", "A / B", "P(A cheaper)", "p", "Holm p")
	for _, pair := range c.Pairs {
		if cost := pair.Cost; cost == nil {
			t.Add(c.name(pair.A), c.name(pair.B), pair.Unavailable, absent, absent, absent)
		} else {
			t.Add(c.name(pair.A), c.name(pair.B), showEstimate(schema.Some(cost.Ratio), times),
				show(cost.ProbCheaper, words.Percent), pValue(cost.P), pValue(cost.Holm))
		}
	}
	p.Table("Cost per success, "+c.Variant.title(), t)
	family := "Holm's adjustment covers all pairs, " + words.Count(len(c.Pairs), "comparison") + " for each measure."
	if c.Against != "" {
		family = "Holm's adjustment covers " + words.Count(len(c.Pairs), "comparison") + " against " + c.Against + " for each measure."
	}
	c.footer(p, append([]string{family}, c.unmatched()...)...)
	p.Say(c.tierLines(c.Outcome.title(), c.Tiers)...)
	p.Say(c.tierLines(ByCost.title(), c.CostTiers)...)
}

func (c *Comparison) differenceTable(p *table.Page, title string, of func(Pair) *Difference) {
	t := table.New("A", "B", "Tasks", "A - B, points", "Win/tie/loss", "p", "Holm p", "Correlation")
	for _, pair := range c.Pairs {
		if d := of(pair); d == nil {
			t.Add(c.name(pair.A), c.name(pair.B), 0, pair.Unavailable, absent, absent, absent, absent)
		} else {
			t.Add(c.name(pair.A), c.name(pair.B), pair.Tasks, showEstimate(schema.Some(d.Difference), points),
				fmt.Sprintf("%d/%d/%d", d.Wins, d.Ties, d.Losses), pValue(d.P), pValue(d.Holm), show(pair.Correlation, plain))
		}
	}
	p.Table(title, t)
}

func pValue(p float64) string {
	if p < 0.001 {
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", p)
}

// unmatched says, once for each policy, which tasks of others it lacks.
func (c *Comparison) unmatched() []string {
	lacks := map[string][]string{}
	for _, pair := range c.Pairs {
		lacks[pair.A], lacks[pair.B] = append(lacks[pair.A], pair.OnlyB...), append(lacks[pair.B], pair.OnlyA...)
	}
	var lines []string
	for _, name := range sortedKeys(lacks) {
		if tasks := slices.Compact(slices.Sorted(slices.Values(lacks[name]))); len(tasks) > 0 {
			lines = append(lines, fmt.Sprintf("Unmatched, since %s has no scored attempt there: %s.", name, words.ListUpTo(tasks, mostChoices)))
		}
	}
	return lines
}

func (c *Comparison) tierLines(by string, tiers [][]string) (lines []string) {
	for i, tier := range tiers {
		lines = append(lines, fmt.Sprintf("Tier %d by %s: %s", i+1, by, strings.Join(mapped(tier, c.name), ", ")))
	}
	return lines
}

func (c *Comparison) sheet() *table.Table {
	header := []string{"a", "b", "stand_in", "tasks", "only_a", "only_b"}
	for _, m := range []string{"solve_rate", "score"} {
		header = append(append(header, estimateColumns(m+"_difference")...), m+"_wins", m+"_ties", m+"_losses", m+"_p", m+"_p_holm")
	}
	t := table.New(slices.Concat(header, estimateColumns("cost_ratio", "log_cost_ratio"),
		[]string{"prob_cheaper", "cost_p", "cost_p_holm", "correlation", "unavailable", "protocol", "cost_basis", "variant"})...)
	blank := func(n int) []any { return slices.Repeat([]any{""}, n) }
	for _, p := range c.Pairs {
		line := []any{p.A, p.B, slices.Contains(c.StandIns, p.A) || slices.Contains(c.StandIns, p.B), p.Tasks, len(p.OnlyA), len(p.OnlyB)}
		for _, d := range []*Difference{p.SolveRate, p.Score} {
			if d == nil {
				line = append(line, blank(8)...)
			} else {
				line = append(append(line, exactEstimate(schema.Some(d.Difference))...), d.Wins, d.Ties, d.Losses, d.P, d.Holm)
			}
		}
		if cost := p.Cost; cost == nil {
			line = append(line, blank(9)...)
		} else {
			line = slices.Concat(line, exactEstimate(schema.Some(cost.Ratio)), exactEstimate(schema.Some(cost.LogRatio)), []any{exact(cost.ProbCheaper), cost.P, cost.Holm})
		}
		t.Add(append(line, exact(p.Correlation), p.Unavailable, c.Protocol, c.CostBasis, c.Variant)...)
	}
	return t
}
