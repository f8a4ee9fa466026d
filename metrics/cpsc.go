package metrics

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// noSuccesses is what stands in place of a cost per success without any.
const noSuccesses = "no verified successes"

// charge returns what a priced attempt on the task is charged.
func (t *task) charge(a *attempt, v Variant) schema.USD {
	cost := a.cost.Or(schema.USD{})
	switch {
	case a.passed():
	case v == ReferenceBudget:
		return t.Budget.Or(schema.USD{})
	case v == Escalation:
		return cost.Add(t.Replacement.Or(schema.USD{}))
	}
	return cost
}

// supports reports whether the task has the failure charge that v needs.
func (t *task) supports(v Variant) bool {
	return (v != ReferenceBudget || t.Budget.OK()) && (v != Escalation || t.Replacement.OK())
}

// charge returns the mean charge of the cell's attempts, in dollars.
func (c *cell) charge(v Variant) float64 {
	return c.mean(func(a *attempt) float64 { return c.task.charge(a, v).Dollars() })
}

// ratioOf returns the CPSC of some scored and priced cells, task by task.
func ratioOf(cells []*cell, v Variant) stat.Ratio {
	return stat.Ratio{
		Num: mapped(cells, func(c *cell) float64 { return c.weight() * c.charge(v) }),
		Den: mapped(cells, func(c *cell) float64 { return c.weight() * c.rate() }),
	}
}

// uncharged says why the policy's attempts cannot be charged under v, if so.
func (p *policy) uncharged(v Variant) string {
	cells := p.scoredCells()
	if len(cells) == 0 {
		return "no scored attempts"
	}
	if p.unpriced != "" {
		return "unpriced"
	}
	return lacksCharge(mapped(cells, func(c *cell) *task { return c.task }), v)
}

func lacksCharge(tasks []*task, v Variant) string {
	lacking := filter(tasks, func(t *task) bool { return !t.supports(v) })
	if len(lacking) == 0 {
		return ""
	}
	what := "no calibrated replacement cost R_t"
	if v == ReferenceBudget {
		what = "no calibrated budget B_t or common dollar limit"
	}
	if len(lacking) == len(tasks) {
		return what
	}
	return what + " for " + words.List(mapped(lacking, func(t *task) string { return t.Name }))
}

// chooseVariant fixes the variant that ranks.
func (s *Sample) chooseVariant() error {
	scored := map[*task]bool{}
	for _, p := range s.policies {
		for _, c := range p.scoredCells() {
			scored[c.task] = true
		}
	}
	tasks := filter(s.tasks, func(t *task) bool { return scored[t] })
	if s.variant = s.opts.Variant; s.variant == "" {
		// A safety limit is no budget: a ranking by it moves with a limit that was never reached.
		onlyLimits := s.opts.rules() != Rules1 && slices.ContainsFunc(tasks, func(t *task) bool { return t.BudgetIsLimit })
		s.variant = s.variants[slices.IndexFunc(s.variants, func(v Variant) bool {
			return lacksCharge(tasks, v) == "" && (v != ReferenceBudget || !onlyLimits)
		})]
	}
	if !slices.Contains(s.variants, s.variant) {
		return fmt.Errorf("cannot rank by %s CPSC: episodes give %s, and rows the other variants", s.variant, RoutingPolicy)
	}
	if why := lacksCharge(tasks, s.variant); why != "" {
		return fmt.Errorf("cannot rank by %s CPSC: there is %s", s.variant, why)
	}
	if n := len(filter(tasks, func(t *task) bool { return t.BudgetIsLimit })); n > 0 {
		scope := ""
		if s.variant != ReferenceBudget && s.opts.rules() != Rules1 {
			scope = "in the reference-budget variant, which does not rank, "
		}
		s.note("On %d of %s B_t is not calibrated: %sa failure is charged the dollar limit that it ran under.", n, words.Count(len(tasks), "task"), scope)
	}
	bare := filter(tasks, func(t *task) bool {
		return t.Replacement.OK() && !t.ReplacementLow.OK() && !t.ReplacementHigh.OK()
	})
	if len(bare) > 0 && lacksCharge(tasks, Escalation) == "" {
		s.note("On %d of %s R_t has no interval, so escalation intervals take it as exact.", len(bare), words.Count(len(tasks), "task"))
	}
	return nil
}

// byTasks groups items by the tasks that their cells are on. Each group can share
// one pass over the resamples, and no item's result depends on the others.
func byTasks[T any](items []T, cells func(T) []*cell) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		var key []byte
		for _, c := range cells(item) {
			key = binary.AppendUvarint(key, uint64(c.task.index))
		}
		groups[string(key)] = append(groups[string(key)], item)
	}
	return groups
}

// A job is a statistic to resample over the tasks of some cells.
type job[T any] struct {
	cells     []*cell
	statistic T
	done      func(Estimate)
}

// resample gives every job its interval.
func resample[T any](jobs []job[T], intervals func([]T) []stat.Interval) {
	for _, group := range byTasks(jobs, func(j job[T]) []*cell { return j.cells }) {
		for i, in := range intervals(mapped(group, func(j job[T]) T { return j.statistic })) {
			group[i].done(Estimate(in))
		}
	}
}

func unbounded(value float64) stat.Interval { return stat.Interval{Value: value, High: math.Inf(1)} }

func (s *Sample) ratioIntervals(ratios []stat.Ratio) []stat.Interval {
	if s.opts.Interval == NoIntervals || len(ratios[0].Num) < 2 {
		return mapped(ratios, func(r stat.Ratio) stat.Interval { return unbounded(r.Value()) })
	}
	return s.opts.bootstrap().Ratios(ratios)
}

func (s *Sample) pairIntervals(pairs [][2]stat.Ratio) []stat.Interval {
	if s.opts.Interval == NoIntervals || len(pairs[0][0].Num) < 2 {
		return mapped(pairs, func(p [2]stat.Ratio) stat.Interval { return unbounded(p[0].Value() / p[1].Value()) })
	}
	return s.opts.bootstrap().RatiosOfRatios(pairs)
}

// shared returns the two policies' cells on the tasks that both are scored on.
func shared(p, q *policy) (a, b []*cell) {
	for x, y := p.scoredCells(), q.scoredCells(); len(x) > 0 && len(y) > 0; {
		switch i, j := x[0].task.index, y[0].task.index; {
		case i < j:
			x = x[1:]
		case i > j:
			y = y[1:]
		default:
			a, b, x, y = append(a, x[0]), append(b, y[0]), x[1:], y[1:]
		}
	}
	return a, b
}

// costRatioJob returns the job that estimates CPSC(a) / CPSC(b) for cells on the
// same tasks, or why that has no logarithm.
func (s *Sample) costRatioJob(a, b []*cell, done func(Estimate)) (j job[[2]stat.Ratio], why string) {
	pair := [2]stat.Ratio{ratioOf(a, s.variant), ratioOf(b, s.variant)}
	for _, r := range pair {
		if math.IsInf(r.Value(), 1) {
			return j, "one has " + noSuccesses + " on the shared tasks"
		} else if r.Value() == 0 {
			return j, "one costs nothing on the shared tasks"
		}
	}
	return job[[2]stat.Ratio]{a, pair, func(e Estimate) {
		if s.variant == Escalation {
			slopes := replacementSlopes(a)
			for i, slope := range replacementSlopes(b) {
				slopes[i] -= slope
			}
			e = withReplacementError(e, a, slopes)
		}
		done(e)
	}}, ""
}
