package metrics

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// String returns the changes and the verdict as [Text], without the Warnings.
func (d *Drift) String() string { return render(Text, d.summary) }

// Markdown returns the same for a CI job's summary, with the Warnings.
func (d *Drift) Markdown() string { return render(Markdown, d.summary) }

// Write writes the changes and the verdict. As CSV it has a line for each policy.
func (d *Drift) Write(w io.Writer, f Format) error { return write(w, f, d.summary, d.sheet) }

func (v Verdict) text() string { return strings.ReplaceAll(string(v), "_", " ") }

func (v Verdict) title() string { return strings.ToUpper(string(v[:1])) + v[1:].text() }

func (p PolicyDrift) shownName() string { return words.Policy(p.Name, p.StandIn) }

func (d *Drift) summary(p *table.Page) {
	outcome := BySolveRate
	if slices.ContainsFunc(d.Policies, func(p PolicyDrift) bool { return p.Score != nil }) {
		outcome = ByScore
	}
	t := table.New("Policy", "Verdict", "Tasks", "Old and new "+outcome.title(), "New - old, points", "Cost per success, "+d.Variant.title(), "New / old")
	var flipped []string
	changed := table.New("Policy", "What", "Old", "New", "Tasks")
	for _, policy := range d.Policies {
		rates, difference, costs, ratio := absent, absent, absent, absent
		if r := cmp.Or(policy.Score, policy.SolveRate); r != nil {
			rates, difference = words.Percent(r.Old)+" -> "+words.Percent(r.New), showEstimate(schema.Some(r.Difference), points)
		}
		if c := policy.Cost; c != nil {
			costs, ratio = show(c.Old, words.Dollars)+" -> "+show(c.New, words.Dollars), showEstimate(c.Ratio, times)
		}
		t.Add(policy.shownName(), policy.Verdict.text(), policy.Tasks, rates, difference, costs, ratio)
		flipped = append(flipped, policy.flipLine("fell", -1), policy.flipLine("rose", 1))
		for _, c := range policy.Changes {
			changed.Add(policy.shownName(), c.What, c.Old, c.New, c.Tasks)
		}
	}
	p.Title("Diff: " + d.Verdict.text())
	p.Table("", t)
	if slices.ContainsFunc(d.Policies, func(p PolicyDrift) bool { return len(p.Changes) > 0 }) {
		p.Table("What changed", changed)
	}
	p.Say(flipped...)
	d.footer(p, fmt.Sprintf("Margins: %.4g points of %s, and %s of the cost per success. Unchanged needs both intervals inside them.",
		100*d.Margins.SolveRate.Or(0), outcome.title(), words.Percent(d.Margins.Cost.Or(0))))
	p.Say(d.Sentence)
}

// flipLine lists the tasks whose solve rate moved in one direction.
func (p PolicyDrift) flipLine(verb string, sign float64) string {
	moved := mapped(filter(p.Flipped, func(f Flip) bool { return f.change()*sign > 0 }), func(f Flip) string {
		if f.OldAttempts == 1 && f.NewAttempts == 1 {
			return f.Task
		}
		return fmt.Sprintf("%s (%d/%d to %d/%d)", f.Task, f.OldSuccesses, f.OldAttempts, f.NewSuccesses, f.NewAttempts)
	})
	if len(moved) == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s on %s: %s.", p.shownName(), verb, words.Count(len(moved), "task"), words.ListUpTo(moved, 20))
}

func (d *Drift) sheet() *table.Table {
	t := table.New(slices.Concat(
		[]string{"policy", "stand_in", "verdict", "tasks", "flipped"},
		[]string{"solve_rate_old", "solve_rate_new"}, estimateColumns("solve_rate_difference"),
		[]string{"score_old", "score_new"}, estimateColumns("score_difference"),
		[]string{"cpsc_old_usd", "cpsc_new_usd"}, estimateColumns("cost_ratio"),
		[]string{"provisional", "protocol", "cost_basis", "variant"},
	)...)
	for _, p := range d.Policies {
		line := []any{p.Name, p.StandIn, p.Verdict, p.Tasks, len(p.Flipped)}
		for _, r := range []*RateDrift{p.SolveRate, p.Score} {
			if r == nil {
				line = append(line, "", "", "", "", "")
			} else {
				line = append(append(line, r.Old, r.New), exactEstimate(schema.Some(r.Difference))...)
			}
		}
		c := cmp.Or(p.Cost, &CostDrift{})
		t.Add(slices.Concat(line, []any{exact(c.Old), exact(c.New)}, exactEstimate(c.Ratio), []any{d.Provisional, d.Protocol, d.CostBasis, d.Variant})...)
	}
	return t
}
