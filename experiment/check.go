package experiment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
)

// check returns the visible check of a task: the experiment's, or else its own.
func (p *Plan) check(task string) string {
	t := p.tasks[task]
	if t == nil {
		return ""
	}
	own, _ := t.Metadata["check"].(string)
	return strings.TrimSpace(or(p.config.Check, own))
}

// checkSameCheck refuses a row whose check is not today's. Outside a live run no
// attempt depends on the check, so one may be added or dropped there.
func (p *Plan) checkSameCheck(row *schema.Row, acted bool) error {
	now := p.check(row.Task.Name)
	if row.Check == now || !acted && (row.Check == "" || now == "") {
		return nil
	}
	return fmt.Errorf("check was %q and is %q", row.Check, now)
}

// keepingNoCheck returns the plan of a folder that has these rows. Strategies that
// escalated on the hidden tests, as in a folder from before tasks' own checks were
// run, go on doing so unless the experiment names a check.
func (p *Plan) keepingNoCheck(rows []schema.Row) *Plan {
	acted := func(r schema.Row) bool { return r.Phase == livePhase && observed(&r) }
	if p.config.Check != nil ||
		!slices.ContainsFunc(rows, func(r schema.Row) bool { return acted(r) && p.check(r.Task.Name) != "" }) ||
		slices.ContainsFunc(rows, func(r schema.Row) bool { return acted(r) && r.Check != "" }) {
		return p
	}
	q := *p
	q.config.Check, q.Warnings, q.CodedWarnings = new(""), slices.Clip(p.Warnings), slices.Clip(p.CodedWarnings)
	q.warn("check_not_run", "this folder's strategies began without the tasks' own checks, and go on escalating on the hidden tests: to use those checks, start a new folder")
	return &q
}

// checkWasRun refuses a row that lacks the verdict of the experiment's check, which a
// strategy would replace with the hidden tests' own. A task's own check was not asked
// for, and an attempter may know nothing of it, so there a warning does.
func (r *Run) checkWasRun(row schema.Row, cell Cell) error {
	check := r.plan.check(cell.Task)
	if check == "" || cell.Phase != livePhase || !observed(&row) || row.Check == check && row.Accepted.OK() {
		return nil
	}
	if r.plan.config.Check == nil {
		r.warnOnce("check_not_run", "an attempt did not run its task's own check, so its strategy escalated on the hidden tests")
		return nil
	}
	return fmt.Errorf("the attempt did not run the check %q: update its worker or attempter, or set check = \"\"", check)
}

// runnableCheck drops a task's own check where the sandbox cannot fork to run it.
func (l *Local) runnableCheck(job Job, box sandbox.Sandbox) string {
	if _, forks := box.(sandbox.Forker); forks || !job.OwnCheck {
		return job.Check
	}
	if _, given := l.warned.LoadOrStore("check_not_run", true); !given {
		l.log().Warn("this sandbox cannot fork, so the tasks' own checks are not run", "code", "check_not_run")
	}
	return ""
}

// ungrade records what the task's tests said as no more than a check's verdict.
func ungrade(result *Result) {
	for i := range result.Gradings {
		result.Gradings[i].Check = true
	}
	row := &result.Row
	if !observed(row) {
		return
	}
	if !row.Passed {
		row.Detail = strings.TrimSuffix(string(row.Stop)+": "+row.Detail, ": ")
	}
	row.Stop, row.Accepted, row.Passed = schema.StopUngraded, schema.Some(row.Passed), false
	row.Score, row.Rubric, row.Checkpoints = schema.Opt[float64]{}, nil, nil
}

// asAttempt returns the row as a step of an episode.
func asAttempt(row schema.Row) schema.Attempt {
	return schema.Attempt{
		Passed: row.Passed, Accepted: row.Accepted, Ungraded: row.Stop == schema.StopUngraded,
		Cost: row.Cost.Recorded, Usage: row.Usage, Calls: row.Steps, Row: row.ID,
	}
}

// endsClimb reports whether no replay needs the rungs above the row's. One that
// passed and was rejected would send a router on to the next.
func endsClimb(row schema.Row) bool { return row.Passed && row.Accepted.Or(true) }
