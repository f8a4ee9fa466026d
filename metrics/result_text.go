package metrics

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// String returns the ranking and the recommendation as [Text]. It leaves out
// the Warnings, which belong on standard error.
func (r *Result) String() string { return render(Text, r.summary) }

// Write writes the ranking. As CSV it has a line for each policy, and then one
// for each policy in each slice.
func (r *Result) Write(w io.Writer, f Format) error { return write(w, f, r.summary, r.policySheet) }

func (r *Result) summary(p *table.Page) {
	r.body(p)
	r.conclusion(p)
}

func (r *Result) body(p *table.Page) {
	p.Table("", r.ranking(r.Policies))
	r.otherVariants(p)
	r.failureTable(p)
	if r.some(func(p Policy) bool { return p.Credit != nil && p.Credit.Partial }) {
		r.creditTable(p)
	}
	r.lossTable(p)
	r.checkTable(p)
	r.mixTable(p)
	r.exclusionTable(p)
	for _, s := range r.Slices {
		p.Table(fmt.Sprintf("%s = %s: %s, %s of the basket", s.By, s.Value, words.Count(s.Tasks, "task"), words.Percent(s.Weight)), r.ranking(s.Policies))
		p.Say(s.Recommendation.Sentence)
	}
}

func (r *Result) conclusion(p *table.Page) {
	r.footer(p, slices.Concat(r.limitBounds(), r.unavailable(), r.bookedApart(), r.shortfalls(), r.extensionNotes())...)
	p.Say(r.Recommendation.Sentence)
	var checks []string
	if a := r.ExcludedAsFailures; a != nil {
		checks = append(checks, a.sentence("With excluded attempts counted as failures"))
	}
	if a := r.WithoutSuspects; a != nil {
		checks = append(checks, a.sentence(fmt.Sprintf("Without %s (%s)", words.Count(len(a.Tasks), "suspect task"), words.List(a.Tasks))))
	}
	p.Say(checks...)
	r.Savings.write(p)
}

func (r *Result) some(f func(Policy) bool) bool { return slices.ContainsFunc(r.Policies, f) }

func (r *Result) ranking(policies []Policy) *table.Table {
	odds := slices.ContainsFunc(policies, func(p Policy) bool { return p.ProbCheapest.OK() })
	header := []string{"#", "Policy", "Solved", "Solve rate", "Spend", "Cost per success, " + r.Variant.title()}
	if odds {
		header = append(header, "P(cheapest)")
	}
	t := table.New(append(header, "")...)
	for _, p := range policies {
		rank, cost, remarks := absent, p.Unavailable[r.Variant], []string(nil)
		if p.Rank > 0 {
			rank, cost = strconv.Itoa(p.Rank), showEstimate(p.CPSC.Of(r.Variant), words.Dollars)
		}
		if p.Rank > 0 && !p.Eligible {
			remarks = append(remarks, p.Ineligible)
		}
		if p.Coverage < 1 && p.Attempts > 0 && (p.Eligible || p.Ineligible != coversOnly(p.Coverage)) {
			remarks = append(remarks, "covers "+words.Percent(p.Coverage)+" of the basket")
		}
		line := []any{rank, p.shownName(), fmt.Sprintf("%d/%d", p.Successes, p.Attempts), showEstimate(p.SolveRate, words.Percent), showUSD(p.Spend), cost}
		if odds {
			line = append(line, show(p.ProbCheapest, words.Percent))
		}
		t.Add(append(line, words.List(remarks))...)
	}
	return t
}

var allVariants = [...]Variant{ReferenceBudget, Realized, Escalation, RoutingPolicy}

func (r *Result) otherVariants(p *table.Page) {
	others := filter(allVariants[:], func(v Variant) bool {
		return v != r.Variant && r.some(func(p Policy) bool { return p.CPSC.Of(v).OK() })
	})
	if len(others) == 0 {
		return
	}
	t := table.New(append([]string{"Policy"}, mapped(others, Variant.title)...)...)
	for _, policy := range r.Policies {
		t.Add(append([]any{policy.shownName()}, mapped(others, func(v Variant) any {
			return cmp.Or(policy.Unavailable[v], showEstimate(policy.CPSC.Of(v), words.Dollars))
		})...)...)
	}
	p.Table("Cost per success, with failures charged otherwise", t)
}

func (r *Result) limitBounds() []string {
	bounds := mapped(filter(r.Policies, func(p Policy) bool { return p.LimitBound.OK() }), func(p Policy) string {
		return words.Dollars(p.LimitBound.Or(0)) + " for " + p.shownName()
	})
	if len(bounds) == 0 {
		return nil
	}
	return []string{"If tasks that this suite missed run to the dollar limit, a success costs at most " + words.List(bounds) + ". That decides no verdict."}
}

// unavailable explains the variants that no policy has, though some is ranked.
func (r *Result) unavailable() (sentences []string) {
	if len(r.Policies) == 0 { // as in a race with no result on its first task
		return nil
	}
	for _, v := range allVariants {
		if why := r.Policies[0].Unavailable[v]; why != "" && r.Policies[0].Rank > 0 && !r.some(func(p Policy) bool { return p.CPSC.Of(v).OK() }) {
			sentences = append(sentences, fmt.Sprintf("The %s variant is unavailable: %s.", v.title(), why))
		}
	}
	return sentences
}

func (r *Result) bookedApart() []string {
	var other, judge, unsettled schema.USD
	for _, p := range r.Policies {
		other, judge, unsettled = other.Add(p.OtherSpend), judge.Add(p.JudgeSpend), unsettled.Add(p.Unsettled)
	}
	var parts []string
	for i, amount := range []schema.USD{other, judge, unsettled} {
		if what := [...]string{" on attempts that are not scored", " on model judges", " at most on calls that never settled"}; !amount.IsZero() {
			parts = append(parts, words.Dollars(amount.Dollars())+what[i])
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{"Booked apart from these figures: " + words.List(parts) + "."}
}

func (r *Result) shortfalls() []string {
	if len(r.Underfilled) == 0 {
		return nil
	}
	cells := mapped(r.Underfilled, func(s Shortfall) string { return fmt.Sprintf("%s (%d of %d)", s.Cell, s.Tasks, s.Target) })
	return []string{fmt.Sprintf("Partial basket, with %s coverage. Short of tasks: %s.", words.Percent(r.Coverage), words.List(cells))}
}

func (r *Result) extensionNotes() []string {
	if len(r.Extensions) == 0 {
		return nil
	}
	asked := mapped(r.Extensions, func(x Extension) string { return fmt.Sprintf("%d of %s (%s)", x.Attempts, x.Policy, x.Reason) })
	return []string{fmt.Sprintf("To reach %d replicates, the extension rule asks for more attempts: %s.", r.Extensions[0].Replicates, words.List(asked))}
}

func (a *Alternative) sentence(premise string) string {
	switch {
	case a.Winner == "" && a.Changed:
		return premise + ", the answer changes: no policy is eligible."
	case a.Winner == "":
		return premise + ", still no policy is eligible."
	case a.Changed:
		return premise + ", the winner changes to " + a.Winner + "."
	}
	return premise + ", the winner is still " + a.Winner + "."
}

func (r *Result) exclusionTable(p *table.Page) {
	if r.ExcludedAsFailures == nil {
		r.replacedTable(p)
		return
	}
	t := table.New("Policy", "Excluded", "Causes", "Solve rate if failures", "Cost per success if failures")
	for _, alt := range r.ExcludedAsFailures.Policies {
		if policy, _ := r.Policy(alt.Name); policy.Excluded > 0 {
			t.Add(policy.shownName(), policy.Excluded, stopCounts(policy.Exclusions), show(alt.SolveRate, words.Percent), show(alt.CPSC, words.Dollars))
		}
	}
	p.Table("Excluded attempts", t)
	p.Say("A replicate counts as one failure if it has no result, or if an attempt at it reached a cap or its time limit.")
}

// replacedTable lists exclusions when none of them would count as a failure.
func (r *Result) replacedTable(p *table.Page) {
	affected := filter(r.Policies, func(p Policy) bool { return p.Excluded > 0 })
	if len(affected) == 0 {
		return
	}
	t := table.New("Policy", "Excluded", "Causes")
	for _, policy := range affected {
		t.Add(policy.shownName(), policy.Excluded, stopCounts(policy.Exclusions))
	}
	p.Table("Excluded attempts", t)
	p.Say("Other attempts took the place of all of these.")
}

// scoredPolicies returns the policies that have a Credit.
func (r *Result) scoredPolicies() []Policy {
	return filter(r.Policies, func(p Policy) bool { return p.Credit != nil })
}

func (r *Result) creditTable(p *table.Page) {
	t := table.New("Policy", "Score", "Run to run", "Runs", "Best run", "Full credit", "Tasks: any/all full", "Spread within a task")
	for _, policy := range r.scoredPolicies() {
		c := policy.Credit
		t.Add(policy.shownName(), showEstimate(schema.Some(c.Score), words.Percent),
			show(c.RunToRun, func(e Estimate) string { return words.Span(e.Low, e.High, words.Percent) }), c.K, words.Percent(c.BestOfK),
			words.Percent(c.FullCredit), fmt.Sprintf("%d/%d of %d", c.AnyFull, c.AllFull, policy.Tasks), show(c.WithinTaskSD, words.Percent))
	}
	p.Table("Credit", t)
}

func (r *Result) lossTable(p *table.Page) {
	graded := filter(r.scoredPolicies(), func(p Policy) bool { return p.Credit.Gates != nil })
	if len(graded) == 0 {
		return
	}
	t := table.New("Policy", "Capped runs", "Mean loss", "Zeroed runs", "Mean loss", "Points lost", "Judge spend")
	for _, policy := range graded {
		b, g := policy.Credit.Blockers, policy.Credit.Gates
		t.Add(policy.shownName(), b.Runs, show(b.MeanLoss, plain), g.Runs, show(g.MeanLoss, plain),
			fmt.Sprintf("%.1f", 100*(b.Score+g.Score)), words.Dollars(policy.JudgeSpend.Dollars()))
	}
	p.Table("Credit lost to blockers and gates", t)
}

func (r *Result) policySheet() *table.Table {
	variants := filter(allVariants[:], func(v Variant) bool { return (v == RoutingPolicy) == (r.Variant == RoutingPolicy) })
	t := table.New(slices.Concat(
		[]string{"policy", "rank", "eligible", "stand_in", "tasks", "coverage", "attempts", "excluded", "successes", "spend_usd", "judge_spend_usd"},
		estimateColumns("solve_rate", "score"), estimateColumns(mapped(variants, func(v Variant) string { return "cpsc_" + string(v) })...),
		[]string{"work_cost_usd", "reliability_tax_usd", "prob_cheapest", "ineligible", "slice_by", "slice", "protocol", "cost_basis", "variant", "level", "limit_bound_usd"},
		r.moneyColumns(),
	)...)
	for _, s := range append([]Slice{{Policies: r.Policies}}, r.Slices...) {
		for _, p := range s.Policies {
			rank, score := "", schema.Opt[Estimate]{}
			if p.Rank > 0 {
				rank = strconv.Itoa(p.Rank)
			}
			if p.Credit != nil {
				score = schema.Some(p.Credit.Score)
			}
			t.Add(slices.Concat(
				[]any{p.Name, rank, p.Eligible, p.StandIn, p.Tasks, p.Coverage, p.Attempts, p.Excluded, p.Successes, exactUSD(p.Spend), exactUSD(schema.Some(p.JudgeSpend))},
				exactEstimate(p.SolveRate), exactEstimate(score),
				slices.Concat(mapped(variants, func(v Variant) []any { return exactEstimate(p.CPSC.Of(v)) })...),
				[]any{exact(p.WorkCost), exact(p.ReliabilityTax), exact(p.ProbCheapest), p.Ineligible, s.By, s.Value, r.Protocol, r.CostBasis, r.Variant, r.Level, exact(p.LimitBound)},
				r.moneyCells(p, s.By != ""),
			)...)
		}
	}
	return t
}
