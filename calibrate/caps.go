package calibrate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Cap is the choice of the submission cap, or of a step guard.
type Cap struct {
	// Category and Band are set on a step guard that is one cell's own.
	Category string `json:"category,omitzero"`
	Band     string `json:"band,omitzero"`

	Value int `json:"value"`

	// Reached is false if no candidate kept enough, so that Value is the maximum.
	Reached bool `json:"reached"`

	// Kept says how many of the Successes each of the Candidates keeps. A step
	// guard counts successes within the submission cap, with the plan's headroom.
	Successes  int   `json:"successes"`
	Candidates []int `json:"candidates"`
	Kept       []int `json:"kept"`
}

// chooseCap returns the smallest candidate that covers enough of the needs.
func chooseCap(needs []float64, candidates []int, capture float64) Cap {
	c := Cap{Value: candidates[len(candidates)-1], Successes: len(needs), Candidates: slices.Clone(candidates)}
	for _, candidate := range candidates {
		kept := 0
		for _, need := range needs {
			if need <= float64(candidate)+slack {
				kept++
			}
		}
		c.Kept = append(c.Kept, kept)
		if !c.Reached && len(needs) > 0 && reaches(share(kept, len(needs)), capture) {
			c.Value, c.Reached = candidate, true
		}
	}
	return c
}

// permissiveRows returns the permissive attempts of these policies on a task.
func (c *calibration) permissiveRows(task string, policies ...string) sample {
	var rows sample
	for _, policy := range policies {
		for _, cohort := range []string{"", CohortProposal, CohortCheck} {
			rows = append(rows, c.taken[group{PhasePermissive, cohort, policy, task}]...)
		}
	}
	return rows
}

type cellKey struct{ category, band string }

// freezeCaps chooses the submission cap, and then the step guards under it.
func (c *calibration) freezeCaps() error {
	plan := c.plan.Caps
	panel := []string{c.plan.Panel.Anchor}
	if !plan.AnchorOnly {
		panel = append(panel, c.plan.Panel.Floor...)
	}
	successes := map[cellKey][]schema.Row{}
	var submissions []float64
	for _, t := range c.standing(0) {
		key := cellKey{t.Task.Category, t.Task.Pressure}
		for _, r := range c.permissiveRows(t.Task.Name, panel...) {
			if scored(r) && r.Passed {
				successes[key] = append(successes[key], r)
				submissions = append(submissions, float64(submissionsOf(r)))
			}
		}
	}
	if len(submissions) == 0 {
		c.stop("no permissive attempt passed, so there is nothing to choose caps from: the tasks are beyond this panel")
		return nil
	}
	k := chooseCap(submissions, plan.Submissions, plan.Capture)
	c.result.SubmissionCap = &k

	var all []float64
	var own []Cap
	for _, key := range slices.SortedFunc(maps.Keys(successes), c.byCell) {
		var steps []float64
		for _, r := range successes[key] {
			if submissionsOf(r) <= k.Value {
				steps = append(steps, float64(r.Steps.Or(0))*plan.StepHeadroom)
			}
		}
		all = append(all, steps...)
		if plan.CellSuccesses > 0 && len(steps) >= plan.CellSuccesses {
			guard := chooseCap(steps, plan.Steps, plan.Capture)
			guard.Category, guard.Band = key.category, key.band
			own = append(own, guard)
		}
	}
	c.result.StepGuards = append([]Cap{chooseCap(all, plan.Steps, plan.Capture)}, own...)

	if !k.Reached {
		c.warn("submission_cap_at_maximum", "no candidate submission cap keeps %v of the successes, so the maximum, %d, is used", plan.Capture, k.Value)
	}
	if slices.ContainsFunc(c.result.StepGuards, func(guard Cap) bool { return !guard.Reached }) {
		c.warn("step_guard_at_maximum", "no candidate step guard is high enough, so the maximum, %d, is used and may stop ordinary work", slices.Max(plan.Steps))
	}
	return nil
}

// checkPermissive refuses an attempt from which caps cannot be chosen.
func (p Plan) checkPermissive(r schema.Row) error {
	if r.Passed && (submissionsOf(r) == 0 || !r.Steps.OK()) {
		return fmt.Errorf("%s: the row does not say how many submissions and steps it took, and the caps are chosen from those", describe(r))
	}
	widest := schema.Limits{
		Submissions: slices.Max(p.Caps.Submissions), Steps: slices.Max(p.Caps.Steps),
		USD: schema.Some(p.Budget.Bands[len(p.Budget.Bands)-1]),
	}
	if _, how := Truncate(r, widest); how == RerunRequired {
		return fmt.Errorf("%s: %w: it was stopped (%s) short of the plan's largest candidates, %s; lower those, or collect under looser limits",
			describe(r), ErrRerunRequired, r.Stop, describeLimits(widest))
	}
	return nil
}

// limitsFor returns the frozen caps of a task, with a budget.
func (c *calibration) limitsFor(t schema.Task, budget schema.USD) schema.Limits {
	steps := c.result.StepGuards[0].Value
	for _, guard := range c.result.StepGuards[1:] {
		if guard.Category == t.Category && guard.Band == t.Pressure {
			steps = guard.Value
		}
	}
	return schema.Limits{Submissions: c.result.SubmissionCap.Value, Steps: steps, USD: schema.Some(budget)}
}
