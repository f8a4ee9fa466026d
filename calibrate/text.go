package calibrate

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// String returns the result as the text that "assay calibrate" prints.
func (r *Result) String() string {
	var sections []string
	for _, section := range []func() string{
		r.headline, r.funnelText, r.panelText, r.tasksText, r.basketText, r.scopeText, r.rankingText, r.stabilityText,
	} {
		if text := section(); text != "" {
			sections = append(sections, text)
		}
	}
	return strings.Join(sections, "\n")
}

// line formats one line, in which users' names cannot drive a terminal.
func line(format string, args ...any) string { return table.Plain(fmt.Sprintf(format, args...)) + "\n" }

func (r *Result) headline() string {
	name := cmp.Or(r.Plan.Name, "plan")
	text := line("Calibration of %s (%s) is %s.", name, r.PlanID.Short(), r.Status)
	if r.Reason != "" {
		text = line("Calibration of %s (%s) is %s: %s.", name, r.PlanID.Short(), r.Status, r.Reason)
	}
	if r.StandIn {
		text += line("Scripted stand-ins made these rows, so they say nothing of any real model.")
	}
	return text
}

func (r *Result) funnelText() string {
	var counts []string
	var rejections string
	for _, stage := range r.Funnel {
		counts = append(counts, fmt.Sprintf("%s %d", stage.Name, stage.Remaining))
		for _, task := range sortedKeys(stage.Rejected) {
			rejections += line("  %s is rejected at the %s gate: %s", task, stage.Name, stage.Rejected[task])
		}
	}
	return line("Tasks left after each gate: %s", strings.Join(counts, " > ")) + rejections
}

var signalWords = map[string]string{
	"first-submit":     "passing at once",
	"eventual-success": "passing at all",
	"repair-cost":      "spend on repairs",
	"feedback-use":     "recovery after a rejection",
}

func (r *Result) panelText() string {
	var text string
	var gaps []string
	for _, s := range r.Separation {
		gap := "unknown"
		if len(s.Shares) > 1 {
			gap = fmt.Sprintf("%.2f", s.Gap)
		}
		gaps = append(gaps, gap+" in "+cmp.Or(signalWords[s.Name], s.Name))
	}
	if len(gaps) > 0 {
		text += line("Widest gap between the anchor and the probes, from 0 to 1: %s", strings.Join(gaps, ", "))
	}
	for _, t := range r.Taxonomies {
		var counts []string
		for i, band := range t.Bands {
			counts = append(counts, fmt.Sprintf("%d %s", t.Tasks[i], band))
		}
		verdict := "not viable"
		if t.Viable {
			verdict = "viable"
		}
		text += line("Pressure (how hard a task is for the probe) in %d bands: %s (%s)", len(t.Bands), strings.Join(counts, ", "), verdict)
	}
	if r.SubmissionCap != nil {
		text += line("Submissions allowed: %s", r.SubmissionCap.describe())
	}
	for _, guard := range r.StepGuards {
		if guard.Band == "" {
			text += line("Steps allowed: %s", guard.describe())
		} else {
			text += line("Steps allowed for %s/%s: %s", guard.Category, guard.Band, guard.describe())
		}
	}
	return text
}

func (c Cap) describe() string {
	var kept []string
	for i, candidate := range c.Candidates {
		kept = append(kept, fmt.Sprintf("a cap of %d keeps %d", candidate, c.Kept[i]))
	}
	return fmt.Sprintf("%d (of %d successes, %s)", c.Value, c.Successes, strings.Join(kept, ", "))
}

func (r *Result) tasksText() string {
	t := table.New("TASK", "CATEGORY", "ADMITTED", "PRESSURE", "REFERENCE BUDGET", "CONFIRMED", "REPLACEMENT COST [95%]", "NOTE")
	measured := false
	for _, task := range r.Tasks {
		if len(task.Anchors) == 0 {
			continue
		}
		a := task.Anchors[0]
		pressure, budget, replacement, note := "-", "-", "-", "-"
		if p := task.Pressure; p != nil {
			pressure = fmt.Sprintf("%s (%s)", p.Band, words.Percent(p.Rate))
		}
		if b := a.Budget; b != nil && b.Value.OK() {
			budget = b.Value.String() + strings.Repeat(" (raised)", min(1, max(0, b.Increases)))
		}
		if x := a.Replacement; x != nil {
			replacement = interval(metrics.Estimate{Value: x.Value.Dollars(), Low: x.Low.Dollars(), High: x.High.Dollars()})
		}
		switch {
		case a.Rejection.Gate == GateSelection:
			note = "not selected"
		case !a.standing():
			note = "rejected"
		case len(task.Weak) > 0:
			note = "weak: " + strings.Join(task.Weak, "; ")
		case task.Pressure != nil && task.Pressure.Disagree:
			note = "the probes disagree on its pressure"
		}
		measured = measured || a.Admission != nil || task.Pressure != nil
		t.Add(task.Task.Name, cmp.Or(task.Task.Category, "-"), a.Admission.tally(), pressure, budget, a.Confirmation.tally(), replacement, note)
	}
	if !measured {
		return ""
	}
	return t.Text() + line("The reference budget is what a task is worth spending on, and the replacement cost is what the anchor spends for a success.")
}

func (t *Trial) tally() string {
	if t == nil {
		return "-"
	}
	return fmt.Sprintf("%d/%d", t.Successes, t.Attempts)
}

func (r *Result) basketText() string {
	if len(r.Cells) == 0 {
		return ""
	}
	var short, correlations []string
	for _, cell := range r.Cells {
		if cell.Missing > 0 {
			short = append(short, fmt.Sprintf("%s/%s %d of %d", cell.Category, cell.Band, len(cell.Tasks), len(cell.Tasks)+cell.Missing))
		}
	}
	text := line("The suite fills %s of the declared basket.", words.Percent(r.Coverage))
	if len(short) > 0 {
		text += line("Underfilled cells: %s", strings.Join(short, ", "))
	}
	for _, c := range r.Correlations {
		correlations = append(correlations, fmt.Sprintf("%s and %s %s", c.X, c.Y, correlationText(c.R)))
	}
	return text + line("Correlations: %s", strings.Join(correlations, ", "))
}

func correlationText(r schema.Opt[float64]) string {
	if v, ok := r.Get(); ok {
		return strings.Replace(fmt.Sprintf("%.2f", v), "-0.00", "0.00", 1)
	}
	return "undefined"
}

func (r *Result) scopeText() string {
	if len(r.Scope) == 0 {
		return ""
	}
	t := table.New("SCOPE", "TASKS", "LEAST", "MOST", "CORRELATION WITH PRESSURE", "WITH LOG BUDGET")
	tenths := func(v float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", v), ".0") }
	for _, s := range r.Scope {
		t.Add(s.Measure, s.Tasks, tenths(s.Least), tenths(s.Most), correlationText(s.WithPressure), correlationText(s.WithLogBudget))
	}
	return t.Text()
}

func (r *Result) rankingText() string {
	if r.Ranking == nil {
		return ""
	}
	t := table.New("CANDIDATE", "SOLVED", "REFERENCE-BUDGET", "REALIZED", "ESCALATION", "NOTE")
	for _, p := range r.Ranking.Policies {
		cost := func(v metrics.Variant) string {
			if p.Successes == 0 {
				return p.Unavailable[v]
			}
			return estimateText(p.CPSC.Of(v))
		}
		t.Add(p.Name, fmt.Sprintf("%d/%d", p.Successes, p.Attempts),
			cost(metrics.ReferenceBudget), cost(metrics.Realized), cost(metrics.Escalation), cmp.Or(p.Ineligible, "-"))
	}
	text := line("Cost per success, with a failure charged the reference budget, its own cost (realized), or that plus the replacement cost (escalation):") + t.Text()
	if len(r.Extended) > 0 {
		text += line("Extended to %d replicates: %s", r.Plan.Scoring.ExtendTo, strings.Join(r.Extended, ", "))
	}
	return text + line("%s", r.Ranking.Recommendation.Sentence)
}

func estimateText(o schema.Opt[metrics.Estimate]) string {
	e, ok := o.Get()
	if !ok {
		return "unavailable"
	}
	return interval(e)
}

func interval(e metrics.Estimate) string {
	high := "unbounded"
	if !math.IsInf(e.High, 1) {
		high = words.Dollars(e.High)
	}
	return fmt.Sprintf("%s [%s, %s]", words.Dollars(e.Value), words.Dollars(e.Low), high)
}

func (r *Result) stabilityText() string {
	if r.Stability == nil {
		return ""
	}
	t := table.New("FACTOR", "SCENARIO", "EVIDENCE", "RECOMMENDS", "VERDICT", "NOTE")
	for _, s := range r.Stability.Scenarios {
		var names []string
		for _, name := range s.Possible {
			names = append(names, cmp.Or(name, "none eligible"))
		}
		scenario := s.Name
		if s.Factor == factorConvention { // its name is stored, and so cannot be reworded
			scenario = strings.Replace(scenario, "CPSC", "cost per success", 1)
		}
		t.Add(s.Factor, scenario, s.Identification, cmp.Or(strings.Join(names, " or "), "-"), s.Verdict, cmp.Or(strings.Join(s.Notes, "; "), "-"))
	}
	by := map[Verdict][]string{}
	for _, f := range r.Stability.Factors {
		by[f.Verdict] = append(by[f.Verdict], f.Name)
	}
	text := line("Would other reasonable choices change the recommendation?") + t.Text() + line("Stability labels: %s", cmp.Or(strings.Join(r.Stability.Labels, ", "), "none"))
	if names := by[Stable]; len(names) > 0 {
		text += line("Stable under: %s", strings.Join(names, ", "))
	}
	if names := by[Undetermined]; len(names) > 0 {
		text += line("Undetermined: %s", strings.Join(names, ", "))
	}
	return text
}
