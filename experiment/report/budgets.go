package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
)

func (f *findings) budgets() section {
	s, tasks := section{ID: "calibration", Title: "Budgets and calibration"}, f.score.Tasks
	calibrated := slices.ContainsFunc(tasks, func(t metrics.Task) bool { return t.Budget.OK() && !t.BudgetIsLimit || t.Replacement.OK() })
	if calibrated {
		s.add(block{Table: budgetTable(tasks), Text: "The reference budget Bₜ is what a failure on a task is charged. The replacement cost Rₜ is the anchor model's cost per success on it."})
	} else if slices.ContainsFunc(tasks, func(t metrics.Task) bool { return t.BudgetIsLimit }) {
		s.say("These tasks are not calibrated. The reference budget Bₜ that a failure is charged is the dollar limit that the attempt ran under, and there is no replacement cost Rₜ.")
	}
	if c := f.calibration; c != nil {
		s.add(funnel(c.Funnel))
		if c.Stability != nil {
			addStability(&s, c.Stability)
		}
	}
	return s
}

func budgetTable(tasks []metrics.Task) *grid {
	g := newGrid("Task", "Category", "Pressure", "Weight", "Bₜ", "From attempts", "Rₜ", "From attempts")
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
	b, out := newBars(plain, "tasks left"), block{Heading: "Candidate funnel"}
	for _, stage := range stages {
		b.add(stage.Name, float64(stage.Remaining))
		for _, task := range slices.Sorted(maps.Keys(stage.Rejected)) {
			out.List = append(out.List, fmt.Sprintf("%s left at %s: %s.", task, stage.Name, stage.Rejected[task]))
		}
	}
	out.Bars = b.laidOut()
	return out
}

func addStability(s *section, stability *calibrate.Stability) {
	g := newGrid("If we change the", "The recommendation is")
	for _, factor := range stability.Factors {
		g.add(text(factor.Name), text(string(factor.Verdict)))
	}
	s.add(block{Heading: "Rank stability", Table: g})
	g = newGrid("Factor", "Scenario", "Evidence", "Verdict", "Could be recommended")
	for _, sc := range stability.Scenarios {
		var possible []string
		for _, name := range sc.Possible {
			possible = append(possible, cmp.Or(name, "none eligible"))
		}
		g.add(text(sc.Factor), text(sc.Name), text(string(sc.Identification)), text(string(sc.Verdict)), text(words.List(possible)))
	}
	s.add(block{Heading: "Every scenario", Folded: true, Table: g})
}
