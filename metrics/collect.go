package metrics

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// ErrNoRows is the error for nothing to score, as in a run that has just begun.
var ErrNoRows = errors.New("there are no rows to score")

// Collect reads rows into a [Sample], keeping from 70 to some 400 bytes of each. It
// stops at the stream's first error, and refuses rows that must not be pooled.
func Collect(rows iter.Seq2[schema.Row, error], protocol schema.Protocol, opts Options) (*Sample, error) {
	if err := errors.Join(protocol.Validate(), opts.Validate()); err != nil {
		return nil, err
	}
	opts, err := opts.racing()
	if err != nil {
		return nil, err
	}
	c := newCollector(protocol, opts)
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		if err := c.add(&row); err != nil {
			return nil, err
		}
	}
	return c.sample(ReferenceBudget, Realized, Escalation)
}

func collectSlice(rows []schema.Row, protocol schema.Protocol, opts Options) (*Sample, error) {
	return Collect(stream.Of(rows), protocol, opts)
}

// A collector slims rows as they arrive.
type collector struct {
	*attemptReader
	opts     Options
	attempts []*attempt

	// without holds the tasks to skip, and whether each has been met.
	without map[string]bool
	// The policies and phases met, selected or not, if the options select any.
	policies, phases map[string]bool
	// Those of the rows that only CacheStart leaves out.
	otherStarts struct{ policies, tasks map[string]bool }
}

func newCollector(protocol schema.Protocol, opts Options) *collector {
	c := &collector{
		attemptReader: newAttemptReader(protocol, labelKeys(opts)), opts: opts,
		without: map[string]bool{}, policies: map[string]bool{}, phases: map[string]bool{},
	}
	c.otherStarts.policies, c.otherStarts.tasks = map[string]bool{}, map[string]bool{}
	for _, name := range opts.Without {
		c.without[name] = false
	}
	return c
}

func (c *collector) add(r *schema.Row) error {
	src := c.sourceOf(r)
	if !c.selects(r, &src.identity) {
		return nil
	}
	a := c.read(r, src)
	if err := a.validate(); err != nil {
		return fmt.Errorf("%v: %w", a, err)
	}
	c.attempts = append(c.attempts, a)
	return nil
}

func (c *collector) selects(r *schema.Row, id *identity) bool {
	if len(c.opts.Only)+len(c.opts.Phases) > 0 {
		c.policies[id.label], c.phases[r.Phase] = true, true
	}
	if _, skip := c.without[r.Task.Name]; skip {
		c.without[r.Task.Name] = true
		return false
	}
	if len(c.opts.Only) > 0 && !c.named(id) {
		return false
	}
	if len(c.opts.Phases) > 0 && !slices.Contains(c.opts.Phases, r.Phase) {
		return false
	}
	if c.opts.CacheStart != "" && !c.opts.allowsStart(r) {
		c.otherStarts.policies[id.label], c.otherStarts.tasks[r.Task.Name] = true, true
		return false
	}
	return true
}

// named reports whether Only has any of the names that a result may give the policy.
func (c *collector) named(id *identity) (found bool) {
	for _, name := range c.opts.Only {
		if name == id.label || strings.HasPrefix(name, id.label) && (name == id.longName() || name == id.fullName()) {
			c.policies[name], found = true, true
		}
	}
	return found
}

// checkSelection refuses a name that selects nothing, since it is likely a typo.
func (c *collector) checkSelection() error {
	for _, name := range c.opts.Only {
		if !c.policies[name] {
			return fmt.Errorf("no row is of the policy %q: the rows have %s", name, quoted(sortedKeys(c.policies)))
		}
	}
	for _, name := range c.opts.Phases {
		if !c.phases[name] {
			return fmt.Errorf("no row is of the phase %q: the rows have %s", name, quoted(sortedKeys(c.phases)))
		}
	}
	for _, name := range c.opts.Without {
		if !c.without[name] {
			return fmt.Errorf("no row is of the task %q, so it cannot be left out", name)
		}
	}
	if len(c.attempts) == 0 && c.opts.CacheStart != "" {
		return fmt.Errorf("%w: no attempt is known to have started with a %s cache", ErrNoRows, c.opts.CacheStart)
	}
	if len(c.attempts) == 0 {
		return ErrNoRows
	}
	return nil
}

// choosePhase keeps attempts that chose caps and budgets from being scored
// together with those that the caps and budgets are meant to judge.
func (c *collector) choosePhase(s *Sample) error {
	counts := map[string]int{}
	for run := range runs(c.attempts, func(a, b *attempt) bool { return a.phase == b.phase }) {
		counts[run[0].phase] += len(run)
	}
	phases := sortedKeys(counts)
	switch {
	case len(c.opts.Phases) > 0 || len(phases) == 1:
		if phases[len(phases)-1] != "" {
			s.note("The rows scored are of phase %s.", quoted(phases))
		}
	case phases[0] == "":
		s.warn("calibration_rows_left_out", "%s of the calibration phases %s are left out", words.Count(len(c.attempts)-counts[""], "row"), quoted(phases[1:]))
		c.attempts = slices.DeleteFunc(c.attempts, func(a *attempt) bool { return a.phase != "" })
	default:
		return fmt.Errorf("the rows are of several phases of a calibration, %s: choose which to score with Options.Phases", quoted(phases))
	}
	return nil
}

// sample turns the attempts into tasks, policies and cells in a fixed order.
func (c *collector) sample(variants ...Variant) (*Sample, error) {
	s := &Sample{protocol: c.protocol, opts: c.opts, variants: variants, declared: 1}
	if err := c.checkSelection(); err != nil {
		return nil, err
	}
	if err := c.choosePhase(s); err != nil {
		return nil, err
	}
	c.checkOtherStarts(s)
	c.group(s)
	for _, step := range []func() error{
		s.fillCells, func() error { return s.describeTasks(c.labels) }, s.weigh, s.keepBudgets, s.checkSlices,
		s.checkPolicies, s.checkMissing, s.chooseBasis, s.chooseVariant, s.checkCurrent,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if s.opts.rules() != Rules1 {
		s.checkStops()
		s.checkBilling()
		s.checkSources()
		s.checkCaches()
	}
	if err := s.runRace(); err != nil {
		return nil, err
	}
	return s, nil
}

// ownersOfVoid returns each label's identities among the rows that are not void.
// A run that was corrected and resumed keeps void rows of its former identity,
// and those belong with the policy that replaced them.
func ownersOfVoid(endings []*ending) map[string][]identity {
	owners := map[string][]identity{}
	for _, e := range endings {
		if ids := owners[e.label]; e.void == "" && len(ids) < 2 && !slices.Contains(ids, e.identity) {
			owners[e.label] = append(ids, e.identity)
		}
	}
	return owners
}

// placePolicies gives the sample its policies, and each ending the place of its own.
func (c *collector) placePolicies(s *Sample) {
	var endings []*ending
	for _, a := range c.attempts {
		if a.place == 0 {
			a.place, endings = 1, append(endings, a.ending)
		}
	}
	place := cached(func(id identity) int {
		s.policies = append(s.policies, &policy{identity: id})
		return len(s.policies)
	})
	owners := ownersOfVoid(endings)
	for _, e := range endings {
		id := e.identity
		if e.void != "" && len(owners[e.label]) == 1 {
			id = owners[e.label][0]
		}
		e.place = place(id)
	}
}

// group leaves all of a cell's attempts as its scored ones, for fillCells to sort out.
func (c *collector) group(s *Sample) {
	order := orderTasks(c.attempts, func(a *attempt) *setting { return a.setting })
	for i, name := range order.names {
		s.tasks = append(s.tasks, &task{Task: Task{Name: name}, index: i})
	}
	c.placePolicies(s)
	sorted := sortedByKey(c.attempts, len(s.tasks), func(a *attempt) int { return order.of(a.setting) })
	sorted = sortedByKey(sorted, len(s.policies), func(a *attempt) int { return a.place - 1 })
	for own := range runs(sorted, func(a, b *attempt) bool { return a.place == b.place }) {
		cells := make([]cell, 0, min(len(own), len(s.tasks)))
		for attempts := range runs(own, func(a, b *attempt) bool { return a.taskID == b.taskID }) {
			cells = append(cells, cell{task: s.tasks[order.of(attempts[0].setting)], scored: attempts})
		}
		p := s.policies[own[0].place-1]
		p.cells = make([]*cell, len(cells))
		for i := range cells {
			p.cells[i] = &cells[i]
		}
	}
	c.attempts = nil
	s.namePolicies()
}
