package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// String returns the table of savings and the sentence, as [Text].
func (s *Savings) String() string { return render(Text, s.write) }

// write adds nothing for nil.
func (s *Savings) write(p *table.Page) {
	if s == nil {
		return
	}
	header := []string{"Move to", "Shared tasks", "Spend saved", "Change in tasks unsolved"}
	if !s.FailureCost.IsZero() {
		header = append(header, "Saved, at "+words.Dollars(s.FailureCost.Dollars())+" a failure")
	}
	t := table.New(header...)
	for _, move := range s.Policies {
		t.Add([]any{
			words.Policy(move.Policy, move.StandIn), move.Tasks, showEstimate(move.Spend, words.SignedDollars),
			showEstimate(move.Unsolved, words.Change), showEstimate(move.Monthly, words.SignedDollars),
		}[:len(header)]...)
	}
	p.Table(fmt.Sprintf("A month of %s, against %s", words.Count(s.Volume, "task"), s.Current), t)
	p.Say(s.Sentence)
	if slices.ContainsFunc(s.Policies, func(move Saving) bool { return move.Spend.Or(Estimate{}).High > s.CurrentSpend }) {
		p.Say("A saving's interval can exceed that cost, which is an estimate too: so few tasks may have missed a rare, expensive one.")
	}
}

func (s *Savings) explain(current Prospect, choice string) string {
	now := fmt.Sprintf("At %s a month, %s costs %s and leaves %s unsolved.",
		words.Count(s.Volume, "task"), current.shownName(), words.Dollars(s.CurrentSpend), words.Amount(s.CurrentUnsolved))
	switch {
	case choice == s.Current:
		return now + " It is also the choice here, so there is no move to make." + s.breakEven()
	case s.Choice == nil:
		return now + " No policy is recommended in its place."
	}
	return now + " " + s.Choice.Sentence
}

// breakEven names the move that would be the first to pay if failures cost less.
func (s *Savings) breakEven() (sentence string) {
	var highest float64
	for _, move := range s.Policies {
		spend, unsolved := move.Spend.Or(Estimate{}).Value, move.Unsolved.Or(Estimate{}).Value
		if unsolved > 0 && spend/unsolved > highest && spend/unsolved < s.FailureCost.Dollars() {
			highest = spend / unsolved
			sentence = fmt.Sprintf(" Moving to %s would pay if an unsolved task cost you under %s.", words.Policy(move.Policy, move.StandIn), words.Dollars(highest))
		}
	}
	return sentence
}

func (s *Savings) explainChoice(currentTasks int, opts Options) string {
	c := s.Choice
	if c.Tasks == 0 {
		return fmt.Sprintf("The saving is unknown, since %s shares no priced task with %s.", c.Policy, s.Current)
	}
	saving, unsolved := c.Monthly.Or(Estimate{}), c.Unsolved.Or(Estimate{})
	verb, doubt := "saves %s", "a loss"
	if saving.Value < 0 {
		verb, doubt, saving = "costs %s more", "a saving", Estimate{-saving.Value, -saving.High, -saving.Low}
	}
	text := "Moving to " + words.Policy(c.Policy, c.StandIn) + " " + fmt.Sprintf(verb, words.Dollars(saving.Value)) + " a month"
	if !math.IsInf(saving.Low, 0) {
		text += fmt.Sprintf(" (%s interval %s)", words.Level(opts.Level), words.Span(saving.Low, saving.High, words.SignedDollars))
	}
	if !s.FailureCost.IsZero() {
		text += ", counting " + words.Dollars(s.FailureCost.Dollars()) + " for each unsolved task"
	}
	text += fmt.Sprintf(", and changes the tasks left unsolved by %s.", showEstimate(c.Unsolved, words.Change))
	if saving.Low <= 0 {
		text += " These results do not rule out " + doubt + "."
	}
	if s.FailureCost.IsZero() && unsolved.Value > 0 && c.Monthly.Or(Estimate{}).Value > 0 {
		text += fmt.Sprintf(" The saving is gone if an unsolved task costs you %s.", words.Dollars(saving.Value/unsolved.Value))
	}
	if c.Tasks < currentTasks {
		text += fmt.Sprintf(" That rests on only %d of the %d tasks that %s ran.", c.Tasks, currentTasks, s.Current)
	}
	if s.Candidates > 1 {
		text += fmt.Sprintf(" These intervals are widened to allow for picking one of %d.", s.Candidates)
	}
	return text
}

// moneyColumns names the CSV columns that a failure cost and a current policy add.
func (r *Result) moneyColumns() (names []string) {
	if r.some(func(p Policy) bool { return p.CostWithFailures.OK() }) {
		names = append(names, "cost_with_failures_usd")
	}
	if r.Savings != nil {
		names = append(names, estimateColumns("monthly_saving_usd", "unsolved_change")...)
	}
	return names
}

// moneyCells fills those columns. A slice has no savings.
func (r *Result) moneyCells(p Policy, inSlice bool) (cells []any) {
	if r.some(func(p Policy) bool { return p.CostWithFailures.OK() }) {
		cells = append(cells, exact(p.CostWithFailures))
	}
	if r.Savings == nil {
		return cells
	}
	var monthly, unsolved schema.Opt[Estimate]
	if at := slices.IndexFunc(r.Savings.Policies, func(s Saving) bool { return s.Policy == p.Name }); at >= 0 && !inSlice {
		monthly, unsolved = r.Savings.Policies[at].Monthly, r.Savings.Policies[at].Unsolved
	}
	return slices.Concat(cells, exactEstimate(monthly), exactEstimate(unsolved))
}

// failureTable lists the policies by what a task costs once failures are priced.
func (r *Result) failureTable(p *table.Page) {
	priced := filter(r.Policies, func(p Policy) bool { return p.CostWithFailures.OK() })
	if len(priced) == 0 {
		return
	}
	slices.SortStableFunc(priced, func(a, b Policy) int { return cmp.Compare(a.CostWithFailures.Or(0), b.CostWithFailures.Or(0)) })
	t := table.New("Policy", "Cost of a task", "")
	for _, policy := range priced {
		t.Add(policy.shownName(), show(policy.CostWithFailures, words.Dollars), policy.Ineligible)
	}
	p.Table("With each unsolved task charged "+words.Dollars(r.FailureCost.Dollars()), t)
}
