package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Sample is a set of attempts, read under one protocol and one set of options.
// It is never changed once made, so it is safe for concurrent use.
type Sample struct {
	// A Sample only holds the attempts. Each question has a type of its own on top:
	// ranker (score.go), comparer (compare.go) and planner (plan.go). The capability
	// rank and imputation work on an OutcomeMatrix, and need no Sample.

	protocol schema.Protocol
	opts     Options
	variants []Variant // that this kind of input can give
	variant  Variant   // that ranks
	basis    schema.CostBasis
	sheets   []schema.ID

	basket      string
	declared    float64 // the weight of a full basket
	underfilled []Shortfall

	tasks    []*task   // by name
	policies []*policy // by name

	// With a race, these say where it stands, and whether a cell counts in it.
	standing *Standing
	raced    func(*policy, *cell) bool

	mixedCaches bool // some attempts started warm and others cold

	notes    []string
	warnings schema.Warnings
}

type task struct {
	Task
	index    int // its place among all tasks, by name
	labels   map[string]string
	declared schema.Opt[float64] // the weight that a calibration gave it
}

type policy struct {
	identity
	name     string
	standIn  bool
	unpriced string
	cells    []*cell // by task, for the tasks that it has a row on
}

// A cell is one policy's attempts on one task, in order of replicate.
type cell struct {
	task   *task
	scored []*attempt
	aside  *aside // nil if every attempt is scored
}

// An aside holds what a cell has beside its scored attempts.
type aside struct{ all, superseded, excluded []*attempt }

// all returns the scored, the superseded and the excluded attempts.
func (c *cell) all() []*attempt {
	if c.aside == nil {
		return c.scored
	}
	return c.aside.all
}

func (c *cell) superseded() []*attempt {
	if c.aside == nil {
		return nil
	}
	return c.aside.superseded
}

func (c *cell) excluded() []*attempt {
	if c.aside == nil {
		return nil
	}
	return c.aside.excluded
}

func (s *Sample) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

func (s *Sample) warn(code schema.WarningCode, format string, args ...any) {
	s.warnings = append(s.warnings, schema.Warningf(code, format, args...))
}

func (s *Sample) analysis() Analysis {
	a := Analysis{
		Version: formatVersion, Protocol: s.protocol.Name, CostBasis: s.basis, Sheets: slices.Clone(s.sheets),
		Variant: s.variant, Basket: s.basket, Interval: s.opts.method(), Level: float64(s.opts.level()), Seed: s.opts.Seed,
		Notes: slices.Clone(s.notes), Warnings: s.warnings.Texts(), CodedWarnings: slices.Clone(s.warnings),
	}
	if p := s.opts.Progress; p.Unfinished() {
		a.Provisional, a.Progress = true, p
		a.Warn(schema.Warningf("provisional", "the run is unfinished, with %v done, so these figures are provisional", p))
	}
	s.addSkipped(&a)
	if a.Interval != NoIntervals {
		a.Resamples = s.opts.bootstrap().N()
	}
	return a
}

func (s *Sample) policy(name string) (*policy, error) {
	var names []string
	for _, p := range s.policies {
		if p.name == name {
			return p, nil
		}
		names = append(names, p.name)
	}
	return nil, fmt.Errorf("there is no policy %q: the rows have %s", name, quoted(names))
}

// withCells returns the sample with each cell replaced by f's, or dropped if
// that is nil.
func (s *Sample) withCells(f func(*policy, *cell) *cell) *Sample {
	view := *s
	view.policies = nil
	for _, p := range s.policies {
		q := *p
		q.cells = nil
		for _, c := range p.cells {
			if c = f(p, c); c != nil {
				q.cells = append(q.cells, c)
			}
		}
		if len(q.cells) > 0 {
			view.policies = append(view.policies, &q)
		}
	}
	return &view
}

// withTasks returns the sample of some tasks, which then make a full basket.
func (s *Sample) withTasks(keep func(*task) bool) *Sample {
	view := s.withCells(func(_ *policy, c *cell) *cell {
		if keep(c.task) {
			return c
		}
		return nil
	})
	view.tasks = filter(s.tasks, keep)
	view.declared = view.weight()
	return view
}

// taskIndexes is the length of a slice by task.index. A sample that has left tasks out
// has fewer than that.
func (s *Sample) taskIndexes() int { return s.tasks[len(s.tasks)-1].index + 1 }

// weight returns the declared weight of the tasks that have rows.
func (s *Sample) weight() float64 {
	var sum float64
	for _, t := range s.tasks {
		sum += t.Weight
	}
	return sum
}

// share returns a weight as a share of the basket, exactly 1 if it is all of it.
func (s *Sample) share(weight float64) float64 {
	if share := weight / s.declared; share < 1-slack {
		return share
	}
	return 1
}

// scoredCells returns the cells that have a scored attempt, in a slice that is only to be read.
func (p *policy) scoredCells() []*cell {
	if !slices.ContainsFunc(p.cells, func(c *cell) bool { return len(c.scored) == 0 }) {
		return slices.Clip(p.cells)
	}
	return filter(p.cells, func(c *cell) bool { return len(c.scored) > 0 })
}

// scored returns the scored attempts, by task and replicate.
func (p *policy) scored() []*attempt {
	n := 0
	for _, c := range p.cells {
		n += len(c.scored)
	}
	attempts := make([]*attempt, 0, n)
	for _, c := range p.cells {
		attempts = append(attempts, c.scored...)
	}
	return attempts
}

func (p *policy) anyScored(f func(*attempt) bool) bool {
	return slices.ContainsFunc(p.cells, func(c *cell) bool { return slices.ContainsFunc(c.scored, f) })
}

// mean returns the mean of f over the scored attempts.
func (c *cell) mean(f func(*attempt) float64) float64 {
	var sum float64
	for _, a := range c.scored {
		sum += f(a)
	}
	return sum / float64(len(c.scored))
}

func (c *cell) successes() int {
	n := 0
	for _, a := range c.scored {
		if a.passed() {
			n++
		}
	}
	return n
}

func (c *cell) rate() float64   { return float64(c.successes()) / float64(len(c.scored)) }
func (c *cell) weight() float64 { return c.task.Weight }
func (c *cell) credit() float64 { return c.mean(func(a *attempt) float64 { return a.credit }) }

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for i, item := range items {
		if !keep(item) {
			continue
		}
		if kept == nil {
			kept = make([]T, 0, len(items)-i)
		}
		kept = append(kept, item)
	}
	return kept
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// inParallel is [mapped] on every processor, for an f that passes over all of a
// policy's attempts.
func inParallel[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	stat.Share(len(items), func(i int) { out[i] = f(items[i]) })
	return out
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
