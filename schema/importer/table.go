package importer

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/errkind"
	"github.com/assay-eval/assay/schema"
)

// A source fills in a record, one after another. It yields a *schema.Fault for a
// bad record after which it can go on.
type source = iter.Seq[error]

// A layout turns the current record into a row, which it is given empty.
type layout func(*record, *schema.Row) numbering

// shapeNeeded ends the message about a table of another shape.
const shapeNeeded = "results need one row for each task and model, with columns such as task,model,passed,cost"

// readTable reads the records of any tabular layout, which the first one decides
// unless some are given. Each layout makes a row of each record.
func (r *reader) readTable(src source, c *record, layouts ...layout) error {
	var held []heldRow
	var row schema.Row
	defer func() { r.register.omitted = 0 }()
	for err := range src {
		c.asked = 0
		if isFault(err) {
			if err := r.reject(c.origin, err); err != nil {
				return err
			}
			continue
		}
		if err == nil && layouts == nil {
			layouts = make([]layout, 1)
			layouts[0], err = r.layoutOf(c)
		}
		if err != nil {
			return err
		}
		for _, convert := range layouts {
			c.err, c.omitLabels = nil, r.opts.OmitLabels && !c.keepLabels
			row = schema.Row{}
			how := convert(c, &row)
			r.register.noteOmitted(c)
			switch row.Origin = c.origin; {
			case errors.Is(c.err, errNoAttempt):
			case row.Provenance.Source == shuntSource && c.err == nil:
				held = append(held, heldRow{row, how})
			case r.emit(&row, how, c.err) != nil:
				return errStopped
			}
		}
	}
	return r.emitShunt(held)
}

// isFault reports whether the error is that of one record, after which reading can go on.
func isFault(err error) bool {
	_, ok := errors.AsType[*schema.Fault](err)
	return ok
}

func (r *reader) layoutOf(c *record) (layout, error) {
	if isShallowSWE(c) {
		if len(r.opts.Columns) > 0 {
			r.warn("columns_fixed", "%s: ShallowSWE's columns are fixed, so Options.Columns does not apply to it", c.origin.File)
		}
		return shallowSWERow, nil
	}
	p := r.newPlain(r.opts.Columns)
	convert := p.row
	if isShunt(c) {
		p.chosen, convert = shuntColumns(c, r.opts.Columns), p.shuntRow
	}
	return convert, p.checkHeader(c)
}

// checkHeader says what a table lacks.
func (p *plain) checkHeader(c *record) error {
	p.rebind(c)
	path := c.origin.String()
	for _, role := range slices.Sorted(maps.Keys(p.opts.Columns)) {
		if name := p.opts.Columns[role]; name != "" && p.bound[role] == nil {
			return unrecognised(path, "there is no column %q for the %s: its columns are %s", name, role, c.describe())
		}
	}
	if !isResults(p.bound) {
		role := "outcome"
		if p.bound["task"] == nil {
			role = "task"
		}
		if role == "task" && (p.bound["model"] != nil || p.bound["policy"] != nil || p.bound["agent"] != nil) {
			return unrecognised(path, "no column holds the task, so the rows may be totals, from which no interval can be had: %s; "+
				`if a column is the task, name it with Options.Columns["task"]; its columns are %s`, shapeNeeded, c.describe())
		}
		return unrecognised(path, "no column holds the %s: %s; if a column is the %[1]s, name it with Options.Columns[%[1]q]; its columns are %[3]s",
			role, shapeNeeded, c.describe())
	}
	for _, name := range p.bound["cost"] {
		if money := moneyIn(name); money != "" {
			return fmt.Errorf("%s: the column %q is in %s, %s", path, name, money, convertCosts)
		}
	}
	path = c.origin.File
	for _, loose := range looseNames {
		if p.guessed(loose.role, loose.column) {
			p.warn("column_guessed", "%s: the column %q is taken to hold the %s; say so, or name another, with Options.Columns[%[3]q]", path, loose.column, loose.role)
		}
	}
	if p.bound["cost"] == nil && p.bound["list_cost"] == nil && p.bound["output_tokens"] == nil {
		if i := slices.IndexFunc(c.columns, func(col column) bool { return moneyIn(col.name) != "" }); i >= 0 {
			p.warn("no_cost_column", "%s: the column %q is not read: it is in %s, %s", path, c.columns[i].name, moneyIn(c.columns[i].name), convertCosts)
			return nil
		}
		p.warn("no_cost_column", `%s: no column holds a cost or token counts; if one does, name it with Options.Columns["cost"]`, path)
	}
	return nil
}

func (c *record) describe() string {
	const shown = 12
	var names []string
	for _, col := range c.columns[:min(shown, len(c.columns))] {
		names = append(names, quote(col.name))
	}
	if more := len(c.columns) - shown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// ErrUnrecognised is matched by the error for a file that holds no results in a
// known format.
var ErrUnrecognised = errors.New("the file holds no results in a known format")

func unrecognised(path, format string, args ...any) error {
	return errkind.Mark(ErrUnrecognised, fmt.Errorf("%s: %s", path, fmt.Sprintf(format, args...)))
}
