package metrics

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// WriteDetails is [Result.Write] with the diagnostics as well. As CSV it has a
// line for each policy on each task.
func (r *Result) WriteDetails(w io.Writer, f Format) error {
	return write(w, f, func(p *table.Page) {
		r.body(p)
		if !r.some(func(p Policy) bool { return p.Credit != nil && p.Credit.Partial }) {
			r.creditTable(p)
		}
		r.anatomyTable(p)
		r.outcomeTable(p)
		r.tokenTable(p)
		r.effortTable(p)
		r.taskTable(p)
		r.conclusion(p)
	}, r.cellSheet)
}

func mean(s *Summary, format func(float64) string) string {
	if s == nil {
		return absent
	}
	return format(s.Mean)
}

func quartiles(s *Summary) string {
	if s == nil {
		return absent
	}
	return fmt.Sprintf("%.6g (%.6g to %.6g)", tenths(s.Median), tenths(s.P25), tenths(s.P75))
}

func tenths(x float64) float64 { return float64(int64(float64(x*10)+0.5)) / 10 }

func (r *Result) anatomyTable(p *table.Page) {
	t := table.New("Policy", "Successful work", "Reliability tax", "Spent on failures", "Charged for them", "List against gateway", "Dearest task")
	for _, policy := range r.scoredPolicies() {
		d, gap, dearest := policy.Diagnostics, absent, absent
		if d.Gateway != nil {
			gap = show(d.Gateway.Gap, func(x float64) string { return points(x) + "%" })
		}
		if cost, ok := policy.CPSC.Of(r.Variant).Get(); ok && cost.Value > 0 && len(policy.Cells) > 0 {
			c := slices.MaxFunc(policy.Cells, func(a, b Cell) int { return cmp.Compare(a.Contribution.Or(0), b.Contribution.Or(0)) })
			dearest = c.Task + ", " + words.Percent(c.Contribution.Or(0)/cost.Value)
		}
		t.Add(policy.shownName(), show(policy.WorkCost, words.Dollars), show(policy.ReliabilityTax, words.Dollars),
			showUSD(d.FailureSpend), showUSD(d.FailureCharge), gap, dearest)
	}
	p.Table("What the cost per success is made of", t)
}

func (r *Result) outcomeTable(p *table.Page) {
	t := table.New("Policy", "First submission passes", "Submissions to success", "Successes by submission", "Cap hits", "Stops")
	for _, policy := range r.scoredPolicies() {
		d := policy.Diagnostics
		t.Add(policy.shownName(), showEstimate(d.FirstSubmit, words.Percent), mean(d.SubmissionsToSuccess, plain),
			cmp.Or(counts(d.SuccessesAt), absent), d.CapHits, stopCounts(d.Stops))
	}
	p.Table("How attempts ended", t)
}

func (r *Result) tokenTable(p *table.Page) {
	counted := filter(r.Policies, func(p Policy) bool { return p.Diagnostics.Tokens.OK() })
	if len(counted) == 0 {
		return
	}
	t := table.New("Policy", "Fresh input", "Cache read", "Cache write", "Output", "Of it reasoning", "All, per success", "Cross-run cache")
	for _, policy := range counted {
		u := policy.Diagnostics.Tokens.Or(schema.Usage{})
		whole := func(x float64) string { return fmt.Sprintf("%.0f", x) }
		each := func(n int64) string { return whole(float64(n) / float64(policy.Attempts)) }
		t.Add(policy.shownName(), each(u.Input), each(u.CacheRead), each(u.CacheWrite+u.CacheWriteLong), each(u.Output),
			show(u.Reasoning, each), show(policy.Diagnostics.TokensPerSuccess, whole), policy.Diagnostics.CrossRunCache.Condition)
	}
	p.Table("Tokens of a mean attempt", t)
}

func (r *Result) effortTable(p *table.Page) {
	t := table.New("Policy", "Steps", "Mean steps", "Turns", "Peak context", "Seconds", "Seconds a call", "Timed")
	for _, policy := range r.scoredPolicies() {
		d := policy.Diagnostics
		t.Add(policy.shownName(), quartiles(d.Steps), mean(d.Steps, plain), quartiles(d.Turns),
			quartiles(d.PeakContext), quartiles(d.Seconds), quartiles(d.CallSeconds), cmp.Or(d.Timed.String(), absent))
	}
	p.Table("Effort: median (quartiles)", t)
}

func (r *Result) taskTable(p *table.Page) {
	if !slices.ContainsFunc(r.Tasks, func(t Task) bool { return t.Budget.OK() && !t.BudgetIsLimit || t.Replacement.OK() }) {
		return
	}
	t := table.New("Task", "Weight", "Reference budget", "From attempts", "Replacement cost", "Its interval", "From attempts")
	for _, task := range r.Tasks {
		budget := showUSD(task.Budget)
		if task.BudgetIsLimit {
			budget += " (the limit)"
		}
		t.Add(task.Name, words.Percent(task.Weight), budget, task.BudgetAttempts, showUSD(task.Replacement),
			showUSD(task.ReplacementLow)+" to "+showUSD(task.ReplacementHigh), task.ReplacementAttempts)
	}
	p.Table("What a failure is charged", t)
}

func (r *Result) cellSheet() *table.Table {
	t := table.New(slices.Concat(
		[]string{"policy", "stand_in", "task", "category", "pressure", "weight", "attempts", "excluded", "successes"},
		estimateColumns("solve_rate"),
		[]string{"score", "spend_usd", "charge_usd", "cpsc_usd", "contribution_usd", "success_share", "budget_usd", "replacement_usd", "protocol", "cost_basis", "variant"},
	)...)
	tasks := map[string]Task{}
	for _, task := range r.Tasks {
		tasks[task.Name] = task
	}
	for _, p := range r.Policies {
		for _, c := range p.Cells {
			task := tasks[c.Task]
			t.Add(slices.Concat(
				[]any{p.Name, p.StandIn, c.Task, task.Category, task.Pressure, task.Weight, c.Attempts, c.Excluded, c.Successes},
				exactEstimate(c.SolveRate),
				[]any{
					exact(c.Score), exactUSD(c.Spend), exact(c.Charge), exact(c.CPSC), exact(c.Contribution), exact(c.SuccessShare),
					exactUSD(task.Budget), exactUSD(task.Replacement), r.Protocol, r.CostBasis, r.Variant,
				},
			)...)
		}
	}
	return t
}
