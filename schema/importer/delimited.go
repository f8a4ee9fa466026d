package importer

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/schema"
)

const (
	headerWithin = 50   // records that may stand above the header
	markWithin   = 2000 // records that show the decimal mark
)

// delimited is the source of a CSV or TSV table.
type delimited struct {
	csv    *csv.Reader
	in     *recordLimit
	header []string
}

// readDelimited reads the table in text, which starts with head.
func (r *reader) readDelimited(path string, head []byte, text io.Reader) error {
	delimiter, above := r.findHeader(head)
	in := &recordLimit{Reader: text}
	src := &delimited{csv: newCSV(in, delimiter), in: in}
	c := &record{origin: schema.Origin{File: path}}
	src.csv.LazyQuotes = true // a title may hold any quotes
	for range above + 1 {
		fields, err := src.read(c)
		if errors.Is(err, io.EOF) {
			return unrecognised(path, "the file is empty")
		} else if err != nil {
			return err
		}
		src.header = slices.Clone(fields)
	}
	src.csv.LazyQuotes = delimiter == '\t' // most programs that write tabs quote nothing
	if err := c.setHeader(src.header); err != nil {
		return fmt.Errorf("%s: %w", c.origin, err)
	}
	if !isShallowSWE(c) {
		if _, err := r.layoutOf(c); err != nil {
			return err
		}
	}
	c.decimal = r.findMark(head, delimiter, above, c)
	return r.readTable(src, c)
}

func newCSV(text io.Reader, delimiter rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = delimiter, -1, true
	reader.TrimLeadingSpace = delimiter != '\t'
	return reader
}

func (c *record) setHeader(names []string) error {
	for _, name := range names {
		if _, err := c.addColumn(name); err != nil {
			return err
		}
	}
	return nil
}

// sample returns the first records of a table, as far as they can be read.
func sample(head []byte, delimiter rune, limit int) (records [][]string) {
	reader := newCSV(bytes.NewReader(head), delimiter)
	reader.LazyQuotes, reader.ReuseRecord = true, false
	for len(records) < limit {
		fields, err := reader.Read()
		if err != nil {
			break
		}
		records = append(records, fields)
	}
	return records
}

// findHeader returns the delimiter, and the number of records above the header,
// under which the first lines name the most roles.
func (r *reader) findHeader(head []byte) (delimiter rune, above int) {
	delimiter, best := ',', 0
	for _, candidate := range ",;\t|" {
		for i, fields := range sample(head, candidate, headerWithin) {
			var c record
			if len(fields) < 2 || c.setHeader(fields[:min(len(fields), maxColumns)]) != nil {
				continue
			}
			bound := bind(&c, r.opts.Columns)
			score := 1 + len(bound)
			if isResults(bound) {
				score += len(usualNames)
			}
			if score > best {
				delimiter, above, best = candidate, i, score
			}
			if isResults(bound) {
				break
			}
		}
	}
	return delimiter, above
}

// findMark looks at the columns that hold fractions. If they do not show the
// mark, a table with commas between its cells uses a point.
func (r *reader) findMark(head []byte, delimiter rune, above int, c *record) (mark decimalMark) {
	bound := bind(c, r.opts.Columns)
	records := sample(head, delimiter, above+1+markWithin)
	for _, name := range slices.Concat(bound["cost"], bound["list_cost"], bound["score"], bound["seconds"]) {
		for _, i := range c.find(name) {
			for _, fields := range records[min(above+1, len(records)):] {
				if i < len(fields) {
					mark |= markOf(strings.TrimSpace(fields[i]))
				}
			}
		}
	}
	if mark == 0 && delimiter == ',' {
		return decimalPoint
	}
	return mark
}

func (d *delimited) read(c *record) ([]string, error) {
	d.in.used = 0
	fields, err := d.csv.Read()
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		c.origin.Line = bad.StartLine
		return nil, &schema.Fault{Kind: schema.FaultMalformed, Origin: c.origin, Message: "the record is cut off or has a stray quote: " +
			"a cell that holds a quote must be in quotes, with that quote doubled"}
	}
	if errors.Is(err, io.EOF) {
		return nil, io.EOF
	} else if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", c.origin.File, c.origin.Line+1, err)
	}
	c.origin.Line, _ = d.csv.FieldPos(0)
	for i, field := range fields {
		fields[i] = unescapeFormula(strings.TrimSpace(strings.TrimPrefix(field, "\ufeff")))
	}
	return fields, nil
}

// unescapeFormula drops the apostrophe that kept a spreadsheet from running a cell.
func unescapeFormula(text string) string {
	if bare, ok := strings.CutPrefix(text, "'"); ok && table.EscapeFormula(bare) == text {
		return bare
	}
	return text
}

func (d *delimited) next(c *record) error {
	for {
		fields, err := d.read(c)
		if err != nil {
			return err
		}
		// Tables that were joined end to end repeat the header.
		if filled(fields) == 0 || slices.Equal(fields, d.header) {
			continue
		}
		if cause := d.check(fields); cause != "" {
			return &schema.Fault{Kind: schema.FaultMalformed, Origin: c.origin, Message: cause}
		}
		clear(c.cells)
		copy(c.cells, fields)
		return nil
	}
}

// filled returns the number of fields up to the last that is not blank.
func filled(fields []string) int {
	n := len(fields)
	for n > 0 && fields[n-1] == "" {
		n--
	}
	return n
}

func (d *delimited) check(fields []string) (cause string) {
	want := filled(d.header)
	switch {
	case len(fields) < want:
		return fmt.Sprintf("the record is cut off: it has %d of the header's %d cells", len(fields), want)
	case filled(fields) > want:
		return fmt.Sprintf("the record has %d cells and the header %d: put a cell that holds %q in quotes", filled(fields), want, d.csv.Comma)
	case slices.ContainsFunc(fields, func(f string) bool { return !utf8.ValidString(f) }):
		return "the text is not UTF-8: save the file as CSV UTF-8"
	case d.csv.LazyQuotes && slices.ContainsFunc(fields, swallowsRecords):
		return "a quote opens a cell and is not closed on its line"
	}
	return ""
}

func swallowsRecords(field string) bool {
	return strings.Contains(field, "\n") && strings.Contains(field, "\t")
}

var errLongRecord = fmt.Errorf("the record is longer than the limit of %d MiB, or has a quote that is never closed", maxRecord>>20)

// recordLimit fails once too much has been read since used was reset.
type recordLimit struct {
	io.Reader
	used int
}

func (l *recordLimit) Read(p []byte) (int, error) {
	if l.used > maxRecord {
		return 0, errLongRecord
	}
	n, err := l.Reader.Read(p)
	l.used += n
	return n, err
}
