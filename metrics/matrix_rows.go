package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// matrixMaxCells bounds the memory that a few rows with many names can claim.
const matrixMaxCells = 10_000_000

// MatrixOptions configures [NewOutcomeMatrix].
type MatrixOptions struct {
	// DefaultArms maps a model's name to the reasoning arm that stands for it. A
	// row whose effort is empty or "default" is on that arm. A task without it
	// uses the model's only other arm, if there is just one. A model with no entry
	// gets a column for each arm.
	DefaultArms map[string]string

	// Models, if set, are the only columns to keep.
	Models []string
}

// NewOutcomeMatrix reduces rows to one cell for each task and model: the first
// scored replicate. Of rows that tie, one with a recorded identity is preferred,
// then the later, except that a live strategy's first try counts and not its
// second. A failure that made no call and cost nothing is no observation.
//
// The protocol says what is censored and which cost counts. If only the other
// cost is on record, all cells use that, with a warning.
func NewOutcomeMatrix(rows []schema.Row, protocol schema.Protocol, opts MatrixOptions) (*OutcomeMatrix, error) {
	attempts, err := ReadAttempts(stream.Of(rows))
	if err != nil {
		return nil, err
	}
	return attempts.Matrix(protocol, opts)
}

// Matrix is [NewOutcomeMatrix] for rows that were too many to hold.
func (at *Attempts) Matrix(protocol schema.Protocol, opts MatrixOptions) (*OutcomeMatrix, error) {
	if err := protocol.Validate(); err != nil {
		return nil, err
	}
	b := matrixBuilder{OutcomeMatrix: &OutcomeMatrix{Protocol: protocol}}
	entries, err := b.admit(at.renumbered(), opts)
	if err != nil {
		return nil, err
	}
	b.chooseBasis(entries)
	if entries, err = b.arrange(entries); err != nil {
		return nil, err
	}
	if err := b.fill(entries); err != nil {
		return nil, err
	}
	b.Spend = schema.Some(schema.USD{})
	for _, a := range at.all {
		b.Spend = schema.Sum(b.Spend, b.cost(a))
	}
	b.checkProvenance(entries)
	b.checkSources(entries)
	return b.OutcomeMatrix, nil
}

type matrixBuilder struct{ *OutcomeMatrix }

// A matrixEntry is a row and its place.
type matrixEntry struct {
	*attempt
	*matrixPlace
}

// A matrixPlace is shared by the rows of one source that count alike.
type matrixPlace struct {
	of     *ending
	rows   int
	counts schema.Outcome // under the matrix's protocol
	column string
	index  int    // of the column, or leftOut
	arm    string // empty for the arm that stands for the column
}

const leftOut = -1

func (b matrixBuilder) cost(a *attempt) schema.Opt[schema.USD] {
	return a.costOn(b.Protocol.Cost).opt()
}

func (b matrixBuilder) warn(code schema.WarningCode, format string, args ...any) {
	b.addWarnings(schema.Warningf(code, format, args...))
}

func (b matrixBuilder) addWarnings(ws ...schema.Warning) {
	b.Warnings, b.CodedWarnings = append(b.Warnings, schema.Warnings(ws).Texts()...), append(b.CodedWarnings, ws...)
}

// admit names the matrix's models, and returns the entries of those.
func (b matrixBuilder) admit(attempts []*attempt, opts MatrixOptions) ([]matrixEntry, error) {
	entries, places, err := b.place(attempts)
	if err != nil {
		return nil, err
	}
	if err := b.placeArms(places, opts.DefaultArms); err != nil {
		return nil, err
	}
	b.splitIdentities(places)
	if places, err = matrixKeep(places, opts.Models); err != nil {
		return nil, err
	}
	if places = b.dropUnobserved(places); len(places) == 0 {
		return nil, errors.New("no row is scored, so there is nothing to route")
	}
	columns := matrixColumns(places)
	b.Models = mapped(columns, func(name string) MatrixModel { return MatrixModel{Name: name} })
	for _, p := range places {
		p.index, _ = slices.BinarySearch(columns, p.column)
	}
	return slices.DeleteFunc(entries, func(e matrixEntry) bool { return e.index == leftOut }), nil
}

func (b matrixBuilder) place(attempts []*attempt) (entries []matrixEntry, places []*matrixPlace, err error) {
	newPlace := func(e *ending, counts schema.Outcome) *matrixPlace {
		places = append(places, &matrixPlace{of: e, counts: counts, index: leftOut})
		return places[len(places)-1]
	}
	usual := cached(func(e *ending) *matrixPlace { return newPlace(e, e.under(b.Protocol)) })
	idle := cached(func(e *ending) *matrixPlace { return newPlace(e, schema.Excluded) })
	entries = make([]matrixEntry, len(attempts))
	for i, a := range attempts {
		p := usual(a.ending)
		switch {
		case a.task.Name == "" || a.label == "":
			return nil, nil, fmt.Errorf("row %d (%s) names no task or no model", i+1, a.origin())
		case p.counts == schema.Fatal:
			return nil, nil, fmt.Errorf("task %q, model %q: protocol %q refuses a run with the stop %q", a.task.Name, a.label, b.Protocol.Name, a.stop)
		case p.counts == schema.Failure && matrixIdle(a.callCount(), b.cost(a)):
			p = idle(a.ending)
		}
		entries[i] = matrixEntry{a, p}
		p.rows++
	}
	return entries, filter(places, func(p *matrixPlace) bool { return p.rows > 0 }), nil
}

func matrixKeep(places []*matrixPlace, models []string) ([]*matrixPlace, error) {
	columns := matrixColumns(places)
	for _, model := range models {
		if !slices.Contains(columns, model) {
			return nil, fmt.Errorf("no row is of the model %q: the models are %s", model, strings.Join(columns, ", "))
		}
	}
	return filter(places, func(p *matrixPlace) bool { return len(models) == 0 || slices.Contains(models, p.column) }), nil
}

// dropUnobserved removes a model that was never scored, since every one of its
// cells would be a guess.
func (b matrixBuilder) dropUnobserved(places []*matrixPlace) []*matrixPlace {
	scored, rows, excluded := map[string]bool{}, 0, 0
	var unknown unknownStops
	for _, p := range places {
		unknown.add(p.of.stop, p.of.void, p.rows)
		scored[p.column] = scored[p.column] || p.counts.Scored()
		if rows += p.rows; p.counts == schema.Excluded {
			excluded += p.rows
		}
	}
	b.addWarnings(unknown.warnings()...)
	if excluded > 0 {
		b.warn("rows_not_observed", "%d of %d rows are not observations (void, a fault, or no work done) and are left out", excluded, rows)
	}
	for _, column := range sortedKeys(scored) {
		if !scored[column] {
			b.warn("model_unscored", "%s has no scored row, and is left out", column)
		}
	}
	return filter(places, func(p *matrixPlace) bool { return scored[p.column] })
}

func matrixColumns(places []*matrixPlace) []string {
	columns := map[string]bool{}
	for _, p := range places {
		columns[p.column] = true
	}
	return sortedKeys(columns)
}

func (b matrixBuilder) chooseBasis(entries []matrixEntry) {
	lacking := func(basis schema.CostBasis) (n int) {
		for _, e := range entries {
			if !e.costOn(basis).ok() && e.counts.Scored() {
				n++
			}
		}
		return n
	}
	other := schema.ListPrice
	if b.Protocol.Cost == other {
		other = schema.RecordedCost
	}
	if n := lacking(b.Protocol.Cost); n > 0 && lacking(other) < n {
		b.warn("other_cost_basis", "%d scored rows have no %s cost, so every cell uses its %s cost", n, b.Protocol.Cost, other)
		b.Protocol.Cost = other
	}
}

// arrange makes room for the tasks, and returns the entries by task and then by column.
func (b matrixBuilder) arrange(entries []matrixEntry) ([]matrixEntry, error) {
	order := orderTasks(entries, func(e matrixEntry) *setting { return e.setting })
	if len(order.names)*len(b.Models) > matrixMaxCells {
		return nil, fmt.Errorf("the rows' tasks and %d models make more than the limit of %d cells", len(b.Models), matrixMaxCells)
	}
	b.Tasks, b.Cells = make([]schema.Task, 0, len(order.names)), make([][]MatrixCell, 0, len(order.names))
	entries = sortedByKey(entries, len(b.Models), func(e matrixEntry) int { return e.index })
	return sortedByKey(entries, len(order.names), func(e matrixEntry) int { return order.of(e.setting) }), nil
}

// compare orders the rows of a cell, with the one that counts first. Its last keys
// only make the choice independent of the rows' order.
func (b matrixBuilder) compare(x, y matrixEntry) int {
	if c := cmp.Or(strings.Compare(x.arm, y.arm), cmp.Compare(x.replicate, y.replicate)); c != 0 {
		return c
	}
	anonymous := func(e matrixEntry) bool { return e.modelID.IsZero() && !e.armHashed }
	cost := func(e matrixEntry) schema.USD { return b.cost(e.attempt).Or(schema.Nanos(-1)) }
	return cmp.Or(
		matrixFalseFirst(anonymous(x), anonymous(y)),
		matrixCompareCohorts(x, y),
		cmp.Compare(y.finished, x.finished),
		cmp.Compare(y.started, x.started),
		cmp.Compare(y.rerun, x.rerun),
		strings.Compare(x.rowID, y.rowID),
		matrixFalseFirst(x.saysPassed, y.saysPassed),
		cost(y).Compare(cost(x)),
		cmp.Compare(x.usage.Or(schema.Usage{}).Total(), y.usage.Or(schema.Usage{}).Total()),
		cmp.Compare(x.count(steps).Or(-1), y.count(steps).Or(-1)),
		matrixFalseFirst(y.accepted.OK(), x.accepted.OK()),
		matrixFalseFirst(x.accepted.Or(false), y.accepted.Or(false)),
	)
}

// matrixCompareCohorts puts rows that have a cohort last, and the earliest of them
// first. They are attempts of their own, not corrections, and a live strategy
// tries a model again only after a failure: its later try would be the best of two.
func matrixCompareCohorts(x, y matrixEntry) int {
	if x.cohort == "" || y.cohort == "" {
		return matrixFalseFirst(x.cohort != "", y.cohort != "")
	}
	return cmp.Or(cmp.Compare(x.started, y.started), strings.Compare(x.cohort, y.cohort))
}

func matrixFalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// fill also sorts the entries of each cell.
func (b matrixBuilder) fill(arranged []matrixEntry) error {
	spare, substituted := 0, 0
	for group := range runs(arranged, func(x, y matrixEntry) bool { return x.index == y.index && x.taskID == y.taskID }) {
		slices.SortFunc(group, b.compare)
		first := group[0]
		if len(b.Tasks) == 0 || b.Tasks[len(b.Tasks)-1].Name != first.task.Name {
			b.Tasks, b.Cells = append(b.Tasks, first.task), append(b.Cells, make([]MatrixCell, len(b.Models)))
		}
		b.Models[first.index].add(group)
		c, unused := b.reduce(group)
		if unused > 0 && b.Protocol.Replicates == schema.OneReplicate {
			return fmt.Errorf("task %q, model %q: protocol %q allows one replicate, and there are %d", first.task.Name, first.column, b.Protocol.Name, unused+1)
		}
		b.Cells[len(b.Cells)-1][first.index], spare = c, spare+unused
		if c.Known && first.arm != "" {
			substituted++
		}
	}
	if substituted > 0 {
		b.warn("arm_substituted", "another reasoning arm stands in for a model's default one in %s", words.Count(substituted, "cell"))
	}
	if spare > 0 {
		b.warn("later_replicates_left_out", "a cell holds its first scored replicate, which leaves out %s", words.Count(spare, "later or duplicate row"))
	}
	return nil
}

func (m *MatrixModel) add(group []matrixEntry) {
	if m.Model.Name == "" {
		m.Model = group[0].model
	}
	for _, e := range group {
		if usage, ok := e.usage.Get(); ok && e.replicate == 0 && e.void == "" {
			m.Usage = m.Usage.Add(usage)
		}
	}
}

// reduce returns a cell, and how many scored rows of its arm it left unused.
func (b matrixBuilder) reduce(group []matrixEntry) (c MatrixCell, unused int) {
	arm := group[0].arm
	if arm != "" && arm != group[len(group)-1].arm {
		return c, 0
	}
	for _, e := range group {
		switch {
		case e.arm != arm:
		case e.counts.Scored() && c.Known:
			unused++
		case e.counts.Scored():
			c = MatrixCell{Attempt: b.attempt(e), Known: true}
		case e.counts == schema.Censored && !c.Known && !c.Censored:
			c.Censored, c.CensoredCost = true, b.cost(e.attempt)
		}
	}
	return c, unused
}

func (b matrixBuilder) attempt(e matrixEntry) schema.Attempt {
	return schema.Attempt{
		Model: e.column, Passed: e.counts == schema.Success, Cost: b.cost(e.attempt),
		Usage: e.usage, Calls: e.callCount(), Row: e.rowID, Accepted: e.accepted,
	}
}

func (a *attempt) callCount() schema.Opt[int] {
	if n := a.count(steps); n.OK() || a.calls == 0 {
		return n
	}
	return schema.Some(int(a.calls))
}
