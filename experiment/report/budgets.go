package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

func (f *findings) budgets() section {
	s, tasks := section{ID: "calibration", Title: "Budgets and calibration"}, f.score.Tasks
	calibrated := slices.ContainsFunc(tasks, func(t metrics.Task) bool { return t.Budget.OK() && !t.BudgetIsLimit || t.Replacement.OK() })
	if calibrated {
		s.add(block{Table: budgetTable(tasks), Text: "A task's reference budget is what a failure on it is charged. Its replacement cost is what the anchor, a strong model, pays for a success on it."})
	} else if slices.ContainsFunc(tasks, func(t metrics.Task) bool { return t.BudgetIsLimit }) {
		s.say("These tasks are not calibrated. The reference budget that a failure is charged is the dollar limit that the attempt ran under, and there is no replacement cost.")
	}
	if c := f.calibration; c != nil {
		if notes := decisions(c); len(notes) > 0 {
			s.add(block{List: notes})
		}
		s.add(funnel(c.Funnel))
		if stability := f.stability(); stability != nil {
			addStability(&s, stability)
		} else if c.Stability != nil {
			s.say("Rank stability is left out, since the calibration tested its own ranking and this page ranks other rows or in another way.")
		}
	}
	return s
}

// decisions lists what the calibration chose beside the budgets, and its doubts.
func decisions(c *calibrate.Result) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if c.SubmissionCap != nil && len(c.StepGuards) > 0 {
		note("The anchor is %s. An attempt may make %s and take %s.",
			c.Plan.Panel.Anchor, words.Count(c.SubmissionCap.Value, "submission"), words.Count(c.StepGuards[0].Value, "step"))
		for _, guard := range c.StepGuards[1:] {
			note("In the cell %s/%s it may take %s.", guard.Category, guard.Band, words.Count(guard.Value, "step"))
		}
	}
	var short []string
	for _, cell := range c.Cells {
		if cell.Missing > 0 {
			short = append(short, fmt.Sprintf("%s/%s (%d of %d)", cell.Category, cell.Band, len(cell.Tasks), len(cell.Tasks)+cell.Missing))
		}
	}
	if len(short) > 0 {
		note("Underfilled cells of the basket: %s.", strings.Join(short, ", "))
	}
	for _, t := range c.Tasks {
		if len(t.Weak) > 0 {
			note("%s is a weak-confidence task: %s.", t.Task.Name, strings.Join(t.Weak, "; "))
		}
	}
	return notes
}

func (f *findings) calibrationWarnings() (warnings schema.Warnings) {
	c := f.calibration
	if c == nil {
		return nil
	}
	if c.Reason != "" {
		warnings = append(warnings, schema.Warning{Text: fmt.Sprintf("the calibration is %s: %s", c.Status, c.Reason)})
	}
	if len(c.CodedWarnings) == len(c.Warnings) {
		return append(warnings, c.CodedWarnings...)
	}
	for _, text := range c.Warnings { // a result may have been stored without their codes
		warnings = append(warnings, schema.Warning{Text: text})
	}
	return warnings
}

func budgetTable(tasks []metrics.Task) *grid {
	g := newGrid("Task", "Category", "Pressure", "Weight", "Reference budget", "Attempts behind the budget", "Replacement cost", "Attempts behind the cost")
	for _, t := range tasks {
		budget, replacement := money(t.Budget), money(t.Replacement)
		if t.BudgetIsLimit {
			budget.Sub = "the limit it ran under"
		}
		if low, ok := t.ReplacementLow.Get(); ok {
			high := math.Inf(1)
			if bound, ok := t.ReplacementHigh.Get(); ok {
				high = bound.Dollars()
			}
			replacement.Sub = words.Span(low.Dollars(), high, words.Dollars)
		}
		g.add(text(t.Name), text(t.Category), text(t.Pressure), number(t.Weight, words.Percent),
			budget, whole(t.BudgetAttempts), replacement, whole(t.ReplacementAttempts))
	}
	return g
}

func funnel(stages []calibrate.Stage) block {
	b, out := newCounts(), block{Heading: "Candidate funnel"}
	for _, stage := range stages {
		b.add(stage.Name, float64(stage.Remaining))
		for _, task := range slices.Sorted(maps.Keys(stage.Rejected)) {
			out.List = append(out.List, fmt.Sprintf("%s left at %s: %s.", task, stage.Name, stage.Rejected[task]))
		}
	}
	out.Bars = b.laidOut()
	return out
}
