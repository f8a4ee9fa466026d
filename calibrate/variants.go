package calibrate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// A variant is a change to the frozen calibration, ready to be tried.
type variant struct {
	axis         int
	factor, name string
	notes        []string

	// With no tasks there is no evidence, and the notes say why.
	tasks  []FrozenTask
	chosen bool // the budgets were chosen afresh, so the scenario shows them

	samples map[group]sample // the rows at other prices; nil for the rows as they are
	cheaper bool             // those prices let some attempt go further on a dollar
	metric  metrics.Variant  // zero for the headline
}

func (c *calibration) anchorVariants() []variant {
	if len(c.plan.Panel.Secondary) == 0 {
		notes := []string{"the plan names no secondary anchor"}
		return []variant{
			{axis: 1, factor: factorAnchor, name: "a secondary anchor, on the same suite", notes: notes},
			{axis: 2, factor: factorAnchor, name: "a secondary anchor, on its own suite", notes: notes},
		}
	}
	var same, own []variant
	for i, name := range c.plan.Panel.Secondary {
		anchor := i + 1
		v := variant{axis: 1, factor: factorAnchor, name: "anchor " + name + ", on the same suite", chosen: true}
		v.tasks = c.frozenOf(anchor, c.standing(0)).Tasks
		for _, t := range c.standing(0) {
			if !t.Anchors[anchor].Budget.Value.OK() {
				v.notes = append(v.notes, noBandNote(t.Task.Name))
			}
		}
		same = append(same, v)

		v = variant{axis: 2, factor: factorAnchor, name: "anchor " + name + ", on its own suite", chosen: true}
		v.tasks = c.frozenOf(anchor, c.standing(anchor)).Tasks
		for _, t := range c.result.Tasks {
			switch ours, theirs := t.Anchors[0], t.Anchors[anchor]; {
			case ours.standing() && !theirs.standing():
				v.notes = append(v.notes, fmt.Sprintf("drops %s at the %s gate", t.Task.Name, theirs.Rejection.Gate))
			case !ours.standing() && theirs.standing():
				v.notes = append(v.notes, "adds "+t.Task.Name)
			}
		}
		own = append(own, v)
	}
	return append(same, own...)
}

func noBandNote(task string) string {
	return "no band reaches the coverage target on " + task + ", so the highest is used"
}

// relimited returns the frozen tasks under changed limits, with R_t to match.
func (c *calibration) relimited(change func(*schema.Limits)) []FrozenTask {
	tasks := slices.Clone(c.result.Policy.Tasks)
	for i := range tasks {
		change(&tasks[i].Limits)
		tasks[i].Calibration.Budget = tasks[i].Limits.USD
		c.reconfirm(&tasks[i], c.taken)
	}
	return tasks
}

// reconfirm sets R_t from the confirmation attempts under the task's limits. It
// is left missing if any of them would have gone on.
func (c *calibration) reconfirm(t *FrozenTask, samples map[group]sample) {
	cut := samples[group{PhaseConfirmation, "", c.plan.Panel.Anchor, t.Task.Name}].under(t.Limits)
	var none schema.Opt[schema.USD]
	frozen := &t.Calibration
	frozen.Replacement, frozen.ReplacementLow, frozen.ReplacementHigh = none, none, none
	frozen.ConfirmAttempts, frozen.ConfirmSuccesses = 0, 0
	if len(cut.censored) > 0 {
		return
	}
	frozen.ConfirmAttempts, frozen.ConfirmSuccesses = cut.rows.attempts(), cut.rows.successes()
	if r := replacementCost(cut.rows); r != nil {
		frozen.Replacement, frozen.ReplacementLow, frozen.ReplacementHigh = schema.Some(r.Value), schema.Some(r.Low), schema.Some(r.High)
	}
}

func (c *calibration) budgetVariants() []variant {
	var variants []variant
	for _, m := range c.plan.Stability.BudgetMultipliers {
		variants = append(variants, variant{
			axis: 3, factor: factorBudget, name: fmt.Sprintf("budgets x %v", m),
			tasks: c.relimited(func(l *schema.Limits) {
				// A limit of zero would mean none.
				l.USD = schema.Some(schema.Nanos(max(1, dollarLimit(*l).Scale(m).Nanos())))
			}),
		})
	}
	return variants
}

// capVariants tries the candidate caps either side of the frozen ones. Past the
// candidates lie half of the smallest, and the permissive limit.
func (c *calibration) capVariants() []variant {
	caps := []struct {
		name       string
		candidates []int
		permissive int
		field      func(*schema.Limits) *int
	}{
		{"submission cap", c.plan.Caps.Submissions, c.plan.Permissive.Submissions, func(l *schema.Limits) *int { return &l.Submissions }},
		{"step guard", c.plan.Caps.Steps, c.plan.Permissive.Steps, func(l *schema.Limits) *int { return &l.Steps }},
	}
	var variants []variant
	for _, kind := range caps {
		ladder := slices.Compact(slices.Concat([]int{max(1, kind.candidates[0]/2)}, kind.candidates, []int{kind.permissive}))
		for _, move := range []int{-1, 1} {
			values, moved := map[int]bool{}, false
			tasks := c.relimited(func(l *schema.Limits) {
				limit := kind.field(l)
				if next := slices.Index(ladder, *limit) + move; next >= 0 && next < len(ladder) {
					*limit, moved = ladder[next], true
				}
				values[*limit] = true
			})
			name := kind.name
			for _, value := range sortedKeys(values) {
				name += fmt.Sprintf(" %d,", value)
			}
			if moved {
				variants = append(variants, variant{axis: 3, factor: factorCap, name: name[:len(name)-1], tasks: tasks})
			}
		}
	}
	return variants
}

func (c *calibration) conventionVariants() []variant {
	tasks := c.result.Policy.Tasks
	return []variant{
		{axis: 5, factor: factorConvention, name: "realized CPSC", tasks: tasks, metric: metrics.Realized},
		{axis: 5, factor: factorConvention, name: "escalation CPSC", tasks: tasks, metric: metrics.Escalation},
	}
}

// reweighted returns the frozen tasks with other weights, less any that get none.
func (c *calibration) reweighted(weight func(t schema.Task, declared float64) float64) []FrozenTask {
	var tasks []FrozenTask
	var total float64
	for _, t := range c.result.Policy.Tasks {
		if w := weight(t.Task, t.Calibration.Weight.Or(0)); w > 0 {
			t.Calibration.Weight, total = schema.Some(w), total+w
			tasks = append(tasks, t)
		}
	}
	for i, t := range tasks {
		tasks[i].Calibration.Weight = schema.Some(t.Calibration.Weight.Or(0) / total)
	}
	return tasks
}

func (c *calibration) workloadVariants() []variant {
	variants := []variant{{
		axis: 6, factor: factorWorkload, name: "every task weighted equally",
		tasks: c.reweighted(func(schema.Task, float64) float64 { return 1 }),
	}}
	add := func(name string, factor func(schema.Task) float64) {
		v := variant{axis: 6, factor: factorWorkload, name: name}
		v.tasks = c.reweighted(func(t schema.Task, declared float64) float64 { return declared * factor(t) })
		if len(v.tasks) == 0 {
			v.notes = []string{"it gives no weight to any accepted task"}
		}
		variants = append(variants, v)
	}
	double := func(values []string, kind string, of func(schema.Task) string) {
		for _, value := range values {
			in := len(c.tasks(func(t *TaskResult) bool { return t.Anchors[0].standing() && of(t.Task) == value }))
			if in > 0 && in < len(c.result.Policy.Tasks) {
				add(fmt.Sprintf("double weight on %s %s", cmp.Or(value, "uncategorised"), kind), func(t schema.Task) float64 {
					if of(t) == value {
						return 2
					}
					return 1
				})
			}
		}
	}
	double(c.categories, "tasks", func(t schema.Task) string { return t.Category })
	double(c.result.Policy.Bands, "pressure", func(t schema.Task) string { return t.Pressure })
	for _, name := range sortedKeys(c.plan.Stability.Workloads) {
		add("workload "+name, func(t schema.Task) float64 {
			product := 1.0
			for _, key := range slices.Compact([]string{t.Name, t.Category, t.Pressure}) {
				if factor, ok := c.plan.Stability.Workloads[name][key]; ok {
					product *= factor
				}
			}
			return product
		})
	}
	return variants
}

// confidenceVariants leaves out the weak-confidence tasks. The others keep
// their declared weights.
func (c *calibration) confidenceVariants() []variant {
	v := variant{axis: 7, factor: factorWorkload, name: "without weak-confidence tasks"}
	for i, t := range c.standing(0) {
		if len(t.Weak) > 0 {
			v.notes = append(v.notes, "drops "+t.Task.Name)
		} else {
			v.tasks = append(v.tasks, c.result.Policy.Tasks[i])
		}
	}
	if len(v.notes) == 0 {
		v.notes = []string{"no task is weak"}
	}
	return []variant{v}
}
