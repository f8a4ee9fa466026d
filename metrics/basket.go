package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// Basket declares how much each task matters. The zero Basket weighs tasks
// equally. Set Axes or Weights, not both.
//
// Weight that is declared for tasks which have no rows is never moved to the
// others: figures are normalised over what is there, and report its coverage.
type Basket struct {
	// Axes split the weight by the first attribute, each part by the second, and
	// so on. The tasks of a resulting cell share its weight equally.
	Axes []Axis `json:"axes,omitempty" toml:"axes"`

	// TasksPerCell, if set, is how many tasks each cell should hold. A cell with
	// fewer is underfilled, and one with more is an error.
	TasksPerCell int `json:"tasks_per_cell,omitzero" toml:"tasks_per_cell"`

	// Weights are relative weights by task name. Other tasks are left out.
	Weights map[string]float64 `json:"weights,omitempty" toml:"weights"`
}

// Axis is one level of a [Basket].
type Axis struct {
	// By is "category", "pressure", "size" or a key of the rows' Labels.
	By string `json:"by" toml:"by"`

	// Weights are relative weights for every value of the attribute. If there are
	// none, the values that occur weigh the same.
	Weights map[string]float64 `json:"weights,omitempty" toml:"weights"`
}

// Shortfall is a declared part of a basket that lacks tasks.
type Shortfall struct {
	Cell   string  `json:"cell"` // a task's name, or the cell's values joined by "/"
	Tasks  int     `json:"tasks"`
	Target int     `json:"target"`
	Weight float64 `json:"weight"` // the share of the basket that is missing
}

func isWeight(w float64) bool { return w >= 0 && !math.IsInf(w, 1) }

// Validate reports what is wrong with the declaration, whatever the tasks.
func (b *Basket) Validate() error {
	switch {
	case b == nil:
		return nil
	case len(b.Weights) > 0 && (len(b.Axes) > 0 || b.TasksPerCell != 0):
		return errors.New("the basket has weights by task and also cells: give one or the other")
	case b.TasksPerCell < 0:
		return fmt.Errorf("the basket asks for %d tasks in each cell", b.TasksPerCell)
	}
	for _, axis := range append([]Axis{{"task", b.Weights}}, b.Axes...) {
		if axis.By == "" {
			return errors.New("an axis of the basket names no attribute: set its \"by\", such as to \"category\"")
		}
		for _, name := range sortedKeys(axis.Weights) {
			if w := axis.Weights[name]; !isWeight(w) {
				return fmt.Errorf("the basket gives %s %q the weight %v: weights are zero or more", axis.By, name, w)
			}
		}
		if total := totalWeight(axis.Weights); len(axis.Weights) > 0 && !(total > 0 && isWeight(total)) {
			return fmt.Errorf("the basket's weights by %s sum to %v", axis.By, total)
		}
	}
	return nil
}

func totalWeight(weights map[string]float64) float64 {
	var total float64
	for _, name := range sortedKeys(weights) {
		total += weights[name]
	}
	return total
}

// weigh gives each task its weight, and drops those that have none.
func (s *Sample) weigh() error {
	all := func(f func(*task) bool) bool { return len(filter(s.tasks, f)) == len(s.tasks) }
	hasDeclared := func(t *task) bool { return t.declared.OK() }
	var err error
	switch b := s.opts.Basket; {
	case b != nil && len(b.Weights) > 0:
		s.weighByName(b.Weights)
	case b != nil:
		err = s.weighByAxes(*b)
	case all(hasDeclared):
		s.weighAsCalibrated()
	case all(func(t *task) bool { return t.Category != "" && t.Pressure != "" }):
		err = s.weighByAxes(Basket{Axes: []Axis{{By: "category"}, {By: "pressure"}}})
	default:
		err = s.weighByAxes(Basket{})
	}
	if err != nil {
		return err
	}
	if s.opts.Basket == nil && !all(hasDeclared) && slices.ContainsFunc(s.tasks, hasDeclared) {
		s.warn("partial_weights", "only some tasks have a calibrated weight, so none is used")
	}
	if weightless := filter(s.tasks, func(t *task) bool { return t.Weight == 0 }); len(weightless) > 0 {
		names := words.List(mapped(weightless, func(t *task) string { return t.Name }))
		if len(weightless) == len(s.tasks) {
			return fmt.Errorf("the basket gives no weight to any task that has rows: %s", names)
		}
		s.warn("tasks_without_weight", "the basket gives no weight to %s, left out: %s", words.Count(len(weightless), "task"), names)
		view := s.withTasks(func(t *task) bool { return t.Weight > 0 })
		s.tasks, s.policies = view.tasks, view.policies
	}
	if coverage := s.share(s.weight()); coverage < 1 {
		s.warn("partial_basket", "this is a partial basket: the tasks with rows hold %s of its declared weight", words.Percent(coverage))
	}
	return nil
}

func (s *Sample) weighByName(weights map[string]float64) {
	s.basket = "weights by task"
	total, present := totalWeight(weights), map[string]bool{}
	for _, t := range s.tasks {
		t.Weight, present[t.Name] = weights[t.Name]/total, true
	}
	for _, name := range sortedKeys(weights) {
		if !present[name] && weights[name] > 0 {
			s.underfilled = append(s.underfilled, Shortfall{Cell: name, Target: 1, Weight: weights[name] / total})
		}
	}
}

// weighAsCalibrated reads the weights as shares, unless they sum to more than 1.
func (s *Sample) weighAsCalibrated() {
	s.basket = "calibrated weights"
	for _, t := range s.tasks {
		t.Weight = t.declared.Or(0)
	}
	if total := s.weight(); total > 1+slack {
		for _, t := range s.tasks {
			t.Weight /= total
		}
	}
}

func (s *Sample) weighByAxes(b Basket) error {
	s.basket = cmp.Or(strings.Join(mapped(b.Axes, func(a Axis) string { return a.By }), " x "), equalWeights)
	return s.divide(1, s.tasks, b.Axes, nil)
}

// divide shares weight among the tasks of the part of the basket at path.
func (s *Sample) divide(weight float64, tasks []*task, axes []Axis, path []string) error {
	if weight == 0 {
		return nil
	}
	if len(axes) == 0 || len(tasks) == 0 && len(axes[0].Weights) == 0 {
		return s.fillBasketCell(weight, tasks, cmp.Or(strings.Join(path, "/"), "all tasks"))
	}
	axis := axes[0]
	parts, equal := map[string][]*task{}, map[string]float64{}
	for _, t := range tasks {
		value := t.attribute(axis.By)
		if _, declared := axis.Weights[value]; value == "" {
			return fmt.Errorf("the basket is divided by %s, and the task %s has none", axis.By, t.Name)
		} else if !declared && len(axis.Weights) > 0 {
			return fmt.Errorf("the task %s has the %s %q, and the basket declares only %s", t.Name, axis.By, value, quoted(sortedKeys(axis.Weights)))
		}
		parts[value], equal[value] = append(parts[value], t), 1
	}
	if len(axis.Weights) == 0 {
		axis.Weights = equal
	}
	total := totalWeight(axis.Weights)
	for _, value := range sortedKeys(axis.Weights) {
		if err := s.divide(weight*(axis.Weights[value]/total), parts[value], axes[1:], append(slices.Clip(path), value)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sample) fillBasketCell(weight float64, tasks []*task, name string) error {
	target := max(1, len(tasks))
	if b := s.opts.Basket; b != nil && b.TasksPerCell > 0 {
		target = b.TasksPerCell
	}
	if len(tasks) > target {
		return fmt.Errorf("the basket's cell %s holds %d tasks, more than the %d declared", name, len(tasks), target)
	}
	each := weight / float64(target)
	for _, t := range tasks {
		t.Weight = each
	}
	if missing := target - len(tasks); missing > 0 {
		s.underfilled = append(s.underfilled, Shortfall{name, len(tasks), target, each * float64(missing)})
	}
	return nil
}

// optional returns x, unless it is infinite or not a number.
func optional(x float64) schema.Opt[float64] {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return schema.Opt[float64]{}
	}
	return schema.Some(x)
}

const equalWeights = "equal weights"
