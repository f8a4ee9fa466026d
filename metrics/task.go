package metrics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// describeTasks gives each task the attributes and failure charges that its
// rows agree on. Excluded rows have no say while there are scored ones, since a
// resumed run keeps rows from before a task or its limits were changed.
func (s *Sample) describeTasks(labels []string) error {
	scored, excluded := make([][]*attempt, len(s.tasks)), make([][]*attempt, len(s.tasks))
	for _, p := range s.policies {
		for _, c := range p.cells {
			// Only an attempt's setting and source are read, so one stands for a run of them.
			for run := range runs(c.scored, func(a, b *attempt) bool { return a.setting == b.setting && a.source == b.source }) {
				scored[c.task.index] = append(scored[c.task.index], run[0])
			}
			excluded[c.task.index] = append(excluded[c.task.index], c.excluded()...)
		}
	}
	doubts := map[string][]string{} // the tasks that each doubt is about
	for i, t := range s.tasks {
		if len(scored[i]) == 0 {
			t.describeUnscored(excluded[i], labels)
			continue
		}
		if err := t.describe(scored[i], labels); err != nil {
			return err
		}
		caps, err := s.checkCaps(scored[i])
		if err != nil {
			return err
		}
		versions, err := checkVersions(scored[i])
		if err != nil {
			return err
		}
		for _, doubt := range append(caps, versions...) {
			doubts[doubt] = append(doubts[doubt], t.Name)
		}
	}
	s.labelBudgets()
	for _, doubt := range sortedKeys(doubts) {
		s.warn("pooled_unlike_attempts", "attempts are pooled although %s on %s: %s", doubt, words.Count(len(doubts[doubt]), "task"), words.List(doubts[doubt]))
	}
	return nil
}

// describeUnscored places a task that has only excluded attempts, by the latest.
func (t *task) describeUnscored(attempts []*attempt, labels []string) {
	latest := slices.MaxFunc(attempts, func(a, b *attempt) int {
		if a.when != b.when {
			return cmp.Compare(a.when, b.when)
		}
		return strings.Compare(fmt.Sprint(a.terms), fmt.Sprint(b.terms))
	})
	_ = t.describe([]*attempt{latest}, labels) // one attempt cannot conflict
}

func (t *task) describe(attempts []*attempt, labels []string) error {
	var err error
	text := func(name string, f func(*attempt) string) string { return agreed(attempts, name, f, &err) }
	t.Category = text("category", func(a *attempt) string { return a.task.Category })
	t.Pressure = text("pressure band", func(a *attempt) string { return a.task.Pressure })
	t.Size = text("size", func(a *attempt) string { return a.task.Size })
	for i, key := range labels {
		if t.labels == nil {
			t.labels = map[string]string{}
		}
		t.labels[key] = text("label "+key, func(a *attempt) string { return strings.Split(a.labels, labelSeparator)[i] })
	}

	type money = schema.Opt[schema.USD]
	usd := func(name string, f func(*attempt) money) money { return agreed(attempts, name, f, &err) }
	t.Budget = usd("reference budget", func(a *attempt) money { return a.calibrated.budget })
	t.Replacement = usd("replacement cost", func(a *attempt) money { return a.calibrated.replacement })
	t.ReplacementLow = usd("lower bound of the replacement cost", func(a *attempt) money { return a.calibrated.low })
	t.ReplacementHigh = usd("upper bound of the replacement cost", func(a *attempt) money { return a.calibrated.high })
	t.declared = agreed(attempts, "weight", func(a *attempt) schema.Opt[float64] { return a.calibrated.weight }, &err)
	for _, a := range attempts {
		t.BudgetAttempts = max(t.BudgetAttempts, a.calibrated.budgetAttempts)
		t.ReplacementAttempts = max(t.ReplacementAttempts, a.calibrated.replacementAttempts)
	}

	limit := dollarLimit(attempts[0].limits)
	sameLimit := !slices.ContainsFunc(attempts, func(a *attempt) bool { return dollarLimit(a.limits) != limit })
	if !t.Budget.OK() && limit.OK() && sameLimit {
		t.Budget, t.BudgetIsLimit = limit, true
	}
	return err
}

// agreed returns the one value of f that is not zero, and sets err if there are two.
func agreed[T comparable](attempts []*attempt, name string, f func(*attempt) T, err *error) (value T) {
	first, other, differ := conflict(attempts, f)
	if differ && *err == nil {
		*err = fmt.Errorf("one task has two values for its %s: %v in %v, and %v in %v", name, f(first), first, f(other), other)
	}
	if first == nil {
		return value
	}
	return f(first)
}

// checkCaps refuses attempts on one task under unequal caps, since a looser cap
// buys both successes and spend. Where caps only censor, or may be equal but are
// not on record, it returns a doubt instead.
func (s *Sample) checkCaps(attempts []*attempt) (doubts []string, err error) {
	caps := func(a *attempt) schema.Limits {
		return schema.Limits{Submissions: a.limits.Submissions, Steps: a.limits.Steps, USD: dollarLimit(a.limits)}
	}
	if !slices.ContainsFunc(attempts, func(a *attempt) bool { return caps(a) != caps(attempts[0]) }) {
		return nil, nil
	}
	if s.protocol.Cap == schema.Censored {
		return []string{"their caps differ"}, nil
	}
	for _, limit := range []func(*attempt) int64{
		func(a *attempt) int64 { return int64(a.limits.Submissions) },
		func(a *attempt) int64 { return int64(a.limits.Steps) },
		func(a *attempt) int64 { return dollarLimit(a.limits).Or(schema.USD{}).Nanos() },
	} {
		first, other, differ := conflict(attempts, func(a *attempt) schema.Opt[int64] {
			// A row with an identity and any cap records them all, so there zero means none.
			if v := limit(a); v != 0 || !a.id().IsZero() && caps(a) != (schema.Limits{}) {
				return schema.Some(v)
			}
			return schema.Opt[int64]{}
		})
		if differ {
			return nil, fmt.Errorf("%v ran under %s, and %v under %s: attempts under unequal caps are not pooled; "+
				"score them apart, or truncate them to common caps with assay calibrate",
				first, describeLimits(first.limits), other, describeLimits(other.limits))
		}
	}
	return []string{"only some record their caps"}, nil
}

// checkVersions refuses identified attempts on different versions of one task.
// Imported rows often mix them, and then it returns a doubt.
func checkVersions(attempts []*attempt) (doubts []string, err error) {
	for _, part := range []struct {
		name   string
		strict bool
		id     func(*attempt) schema.ID
	}{
		{"task package", true, func(a *attempt) schema.ID { return a.task.Digest }},
		{"verifier", true, func(a *attempt) schema.ID { return a.task.Verifier }},
		{"image", false, func(a *attempt) schema.ID { return a.task.Image }},
	} {
		if _, _, differ := conflict(attempts, part.id); !differ {
			continue
		}
		identified := filter(attempts, func(a *attempt) bool { return !a.id().IsZero() })
		if first, other, differ := conflict(identified, part.id); differ && part.strict {
			return nil, fmt.Errorf("%v and %v had different versions of the %s, %s and %s: "+
				"score them apart, or leave the task out with Options.Without",
				first, other, part.name, part.id(first).Short(), part.id(other).Short())
		}
		doubts = append(doubts, "the "+part.name+" differs")
	}
	if _, _, differ := conflict(attempts, func(a *attempt) schema.Rules { return a.rules }); differ {
		doubts = append(doubts, "the sandbox's rules differ")
	}
	return doubts, nil
}

// attribute returns the task's value of a built-in attribute or a label.
func (t *task) attribute(name string) string {
	switch name {
	case "task":
		return t.Name
	case "category":
		return t.Category
	case "pressure":
		return t.Pressure
	case "size":
		return t.Size
	}
	return t.labels[name]
}

// labelKeys returns the attributes that the options name and that are labels.
func labelKeys(opts Options) []string {
	var keys []string
	for _, by := range opts.Slices {
		keys = append(keys, strings.Split(by, sliceSeparator)...)
	}
	if opts.Basket != nil {
		keys = append(keys, mapped(opts.Basket.Axes, func(a Axis) string { return a.By })...)
	}
	return filter(keys, func(key string) bool {
		return !slices.Contains([]string{"task", "category", "pressure", "size"}, key)
	})
}
