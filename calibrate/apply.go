package calibrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// ErrRerunRequired is matched by the error for a row that was stopped too soon to
// show how it would have ended under the limits in question.
var ErrRerunRequired = errors.New(string(RerunRequired))

// Apply is [Frozen.Recount] with only the texts of the warnings.
func (p *Frozen) Apply(rows []schema.Row) (applied []schema.Row, notes []string, err error) {
	applied, warnings, err := p.Recount(rows)
	return applied, warnings.Texts(), err
}

// Recount returns copies of the rows as they count under the calibration: cut to
// its limits, and carrying each task's pressure band, weight, B_t and R_t. It
// leaves out the rows of the calibration's own phases and of tasks outside the
// suite, and the warnings say what it did.
//
// It refuses rows at other prices than its own, since budgets must be
// repriced with them, and rows of a revised task. It also refuses a row that was
// stopped short of its limits, since leaving out a likely failure would
// flatter its model.
func (p *Frozen) Recount(rows []schema.Row) (applied []schema.Row, warnings schema.Warnings, err error) {
	tasks := p.stamped()
	groups := map[group]sample{}
	outside := map[string]bool{}
	moved := map[Identification]int{}
	var own, otherBasis int
	for _, r := range rows {
		t, ok := tasks[r.Task.Name]
		switch phase := phaseOf(r); {
		case phase == PhaseAdmission || phase == PhasePermissive || phase == PhaseConfirmation:
			own++
		case !ok:
			outside[r.Task.Name] = true
		default:
			if err := p.checkRow(r, t); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", describe(r), err)
			}
			if scored(r) && r.Cost.Sheet != p.Sheet {
				otherBasis++
			}
			if scored(r) && ranUnder(r) != t.Limits {
				_, how := Truncate(r, t.Limits)
				moved[how]++
			}
			g := group{phase, r.Cohort, r.Label(), r.Task.Name}
			groups[g] = append(groups[g], r)
		}
	}
	applied, err = applyToGroups(groups, tasks)
	if err != nil {
		return nil, nil, err
	}
	if len(applied) == 0 {
		return nil, nil, errors.New("no row is a scoring attempt on a task of the frozen calibration; run some candidates under it first")
	}
	warn := func(code schema.WarningCode, n int, format string, args ...any) {
		if n > 0 {
			warnings = append(warnings, schema.Warningf(code, format, args...))
		}
	}
	warn("calibration_rows_left_out", own, "left out %s of the calibration's own phases", words.Count(own, "row"))
	warn("task_not_calibrated", len(outside), "left out tasks that the frozen calibration lacks: %s", strings.Join(sortedKeys(outside), ", "))
	for _, how := range []Identification{ByTruncation, ByCoverage} {
		warn("rows_truncated", moved[how], "%s ran under other limits, and their results under the frozen calibration are %s", words.Count(moved[how], "row"), how)
	}
	warn("budget_prices_unknown", otherBasis, "nothing shows that the costs of %s are at the prices of the frozen budgets", words.Count(otherBasis, "row"))
	if p.StandIn && slices.ContainsFunc(applied, func(r schema.Row) bool { return !r.Model.StandIn }) {
		warn("calibrated_by_stand_ins", 1, "scripted stand-ins set these caps and budgets, so they say nothing of what a real model needs")
	}
	return applied, warnings, nil
}

func (p *Frozen) checkRow(r schema.Row, t FrozenTask) error {
	if !scored(r) {
		return nil
	}
	if !p.Sheet.IsZero() && !r.Cost.Sheet.IsZero() && r.Cost.Sheet != p.Sheet {
		return fmt.Errorf("it is priced by sheet %s and the frozen budgets by %s; score it with the calibration's sheet, or list its own under reprice in the plan",
			r.Cost.Sheet.Short(), p.Sheet.Short())
	}
	return sameTask(t.Task, r.Task)
}

func applyToGroups(groups map[group]sample, tasks map[string]FrozenTask) (applied []schema.Row, err error) {
	for _, g := range slices.SortedFunc(maps.Keys(groups), byGroup) {
		s, t := groups[g], tasks[g.task]
		slices.SortStableFunc(s, byAttempt)
		cut := s.under(t.Limits)
		if len(cut.censored) > 0 {
			r := cut.censored[0]
			return nil, fmt.Errorf("%s: %w: it ran under %s, and its row does not show how it would have ended under %s",
				describe(r), ErrRerunRequired, describeLimits(ranUnder(r)), describeLimits(t.Limits))
		}
		applied = append(applied, t.stamp(cut.rows)...)
	}
	return applied, nil
}

func byGroup(a, b group) int {
	return cmp.Or(cmp.Compare(a.task, b.task), cmp.Compare(a.policy, b.policy), cmp.Compare(a.phase, b.phase), cmp.Compare(a.cohort, b.cohort))
}

// stamp gives the rows, in place, what was frozen for their task.
func (t FrozenTask) stamp(rows []schema.Row) []schema.Row {
	for i := range rows {
		frozen := t.Calibration
		rows[i].Calibration, rows[i].Limits = &frozen, t.Limits
		rows[i].Task.Category, rows[i].Task.Pressure = t.Task.Category, t.Task.Pressure
	}
	return rows
}
