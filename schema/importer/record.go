package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/assay-eval/assay/internal/savedtable"
	"github.com/assay-eval/assay/schema"
)

// A record is the current line of a table, or object of a JSON list, as text by
// column. Its getters keep the first error, so that a layout reads as a plain
// list of fields.
type record struct {
	origin  schema.Origin
	columns []column
	cells   []string // "" is blank
	decimal savedtable.Mark
	err     error

	omitLabels bool
	keepLabels bool            // whatever the options say
	labelNames map[string]bool // that the columns would have, folded

	byKey map[string][]int

	// A layout asks for the same names in the same order for each record, so the
	// answers are kept in that order.
	answers []answer
	asked   int
}

// labelPrefix starts the columns in which package export writes labels.
const labelPrefix = "label:"

type answer struct {
	name string
	at   []int
}

type column struct {
	name string
	read bool // a layout has asked for it, so it is not a label
}

func (c *record) addColumn(name string) (int, error) {
	if len(c.columns) == maxColumns {
		return 0, fmt.Errorf("there are more than the limit of %d columns", maxColumns)
	}
	if c.byKey == nil {
		c.byKey, c.labelNames = map[string][]int{}, map[string]bool{}
	}
	// Of two labels with one name only the later counts, and a replay reads Shunt's arm_hash.
	label := savedtable.Fold(strings.TrimPrefix(name, labelPrefix))
	c.keepLabels, c.labelNames[label] = c.keepLabels || c.labelNames[label] || label == "armhash", true
	i := len(c.columns)
	c.columns, c.cells = append(c.columns, column{name: name}), append(c.cells, "")
	key := savedtable.Fold(name)
	c.byKey[key] = append(c.byKey[key], i)
	c.answers, c.asked = nil, 0
	return i, nil
}

func (c *record) find(name string) []int {
	if c.asked == len(c.answers) {
		c.answers = append(c.answers, answer{})
	}
	a := &c.answers[c.asked]
	c.asked++
	if a.name != name {
		*a = answer{name: name}
		if key := savedtable.Fold(name); key != "" {
			a.at = c.byKey[key]
		}
	}
	return a.at
}

func (c *record) has(name string) bool { return len(c.find(name)) > 0 }

func (c *record) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// get returns the value that the record has under any of the names. Two
// different values are an error.
func (c *record) get(names ...string) value {
	v := value{record: c}
	for _, name := range names {
		at := c.find(name)
		for _, i := range at {
			c.columns[i].read = true
			switch text := c.cells[i]; {
			case v.text == "":
				v.name, v.text = &c.columns[i].name, text
			case text != "" && text != v.text:
				v.conflict(i)
			}
		}
		if len(at) == 0 && v.text == "" && strings.Contains(name, ".") {
			v.name, v.text = new(name), c.nested(name)
		}
	}
	return v
}

func (v value) conflict(other int) {
	v.fail("the columns %q and %q seem to hold the same thing, but differ (%s, %s): choose one with Options.Columns[ROLE]",
		v.column(), v.columns[other].name, quote(v.text), quote(v.cells[other]))
}

// nested follows a dotted path into a cell that holds a JSON object.
func (c *record) nested(path string) string {
	keys := strings.Split(path, ".")
	raw := json.RawMessage(c.get(keys[0]).text)
	for _, key := range keys[1:] {
		var object map[string]json.RawMessage
		if json.Unmarshal(raw, &object) != nil {
			return ""
		}
		raw = object[key]
	}
	var text string
	if json.Unmarshal(raw, &text) == nil { // null too
		return strings.TrimSpace(text)
	}
	return string(raw)
}

// labels yields the cells that no getter has asked for. A column with no name
// is the row numbers that a data frame writes.
func (c *record) labels(yield func(name, text string) bool) {
	for i, text := range c.cells {
		column := &c.columns[i]
		if text != "" && !column.read && column.name != "" && !yield(strings.TrimPrefix(column.name, labelPrefix), text) {
			return
		}
	}
}

// addLabels gives the row the record's labels, or leaves them for the register to hash.
func (c *record) addLabels(row *schema.Row) {
	if c.omitLabels {
		return
	}
	count := 0
	for range c.labels {
		count++
	}
	if count > 0 {
		row.Labels = make(map[string]string, count)
		maps.Insert(row.Labels, c.labels)
	}
}

func setLabel(row *schema.Row, name, text string) {
	if text == "" {
		return
	}
	if row.Labels == nil {
		row.Labels = map[string]string{}
	}
	row.Labels[name] = text
}

// quote shows the start of a user's text in a message.
func quote(text string) string { return fmt.Sprintf("%.60q", text) }
