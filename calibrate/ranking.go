package calibrate

import (
	"fmt"
	"slices"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// score ranks the candidates under the frozen calibration, extends those that are too
// close to call, once, and then tests the ranking's stability.
func (c *calibration) score() (err error) {
	if len(c.plan.Panel.Candidates) == 0 {
		return nil
	}
	for _, t := range c.open() {
		for _, candidate := range c.plan.Panel.Candidates {
			c.takeScoring(t, candidate, c.plan.Scoring.Replicates)
		}
	}
	if c.waiting() {
		return nil
	}
	ranking, err := c.rank()
	if err != nil {
		return err
	}
	if len(ranking.Extensions) > 0 {
		for _, extension := range ranking.Extensions {
			c.result.Extended = append(c.result.Extended, extension.Policy)
			for _, t := range c.standing(0) {
				c.takeScoring(t, extension.Policy, c.plan.Scoring.ExtendTo)
			}
		}
		if c.waiting() {
			c.result.Ranked = nil
			return nil
		}
		if ranking, err = c.rank(); err != nil {
			return err
		}
		ranking.Extensions = nil // the rule applies once
	}
	c.result.Ranking = ranking
	c.result.Stability, err = c.testStability()
	return err
}

// takeScoring asks for a candidate's attempts on a task. One that only other
// anchors accept is run under the largest of their budgets.
func (c *calibration) takeScoring(t *TaskResult, candidate string, n int) {
	var frozen FrozenTask
	for i, a := range t.Anchors {
		if i == 0 && a.standing() {
			frozen = c.frozen[t.Task.Name]
			break
		}
		if own := c.policyTask(t.Task, a); a.standing() && dollarLimit(frozen.Limits).Less(dollarLimit(own.Limits)) {
			frozen.Limits = own.Limits
		}
	}
	if c.plan.Scoring.Permissive {
		// These rows count only once truncated, so they must not look ready to score.
		frozen = FrozenTask{Limits: c.plan.Permissive.limits()}
	}
	c.take(group{PhaseScoring, "", candidate, t.Task.Name}, n, frozen.Limits, frozen.Calibration)
}

func (c *calibration) rank() (*metrics.Result, error) {
	groups := map[group]sample{}
	for g, s := range c.taken {
		if g.phase == PhaseScoring && c.frozen[g.task].Task.Name != "" {
			groups[g] = s
		}
	}
	rows, err := applyToGroups(groups, c.frozen)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(rows, func(r schema.Row) bool { return scored(r) && !spendOf(r).OK() }); i >= 0 {
		return nil, fmt.Errorf("%s: %w: the frozen calibration stops it at a point where its cost was not recorded", describe(rows[i]), ErrRerunRequired)
	}
	c.result.Ranked = rows
	plan := c.plan.Scoring
	return c.measure(rows, metrics.Options{
		Resamples: plan.Resamples, Seed: plan.Seed,
		Extension: metrics.ExtensionRule{Replicates: max(plan.ExtendTo, plan.Replicates)},
	})
}

// measure scores rows that the caller owns.
func (c *calibration) measure(rows []schema.Row, opts metrics.Options) (*metrics.Result, error) {
	for i := range rows {
		rows[i].Phase, rows[i].Cohort = "", "" // whatever their sources called this phase
	}
	opts.Floor, opts.Rules = schema.Some(c.plan.Scoring.Reliability), c.in.Rules
	return metrics.Score(rows, schema.RepairLoop(), opts)
}
