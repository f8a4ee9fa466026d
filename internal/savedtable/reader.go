// Package savedtable reads CSV and TSV tables as people and spreadsheets save
// them: with any of four delimiters, titles above the header, blank rows, and
// decimal commas.
//
// Package encoding/csv splits the records. What is here is the forms and limits
// that docs/formats.md promises under "Your own tables", which no library covers:
// finding the header and the delimiter, and refusing a number that reads two ways.
package savedtable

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

// MaxRecord is the length of the longest record, in bytes.
const MaxRecord = 16 << 20

// ErrEmpty is the error for a file with no header.
var ErrEmpty = errors.New("the file is empty")

// A Judge says how many of a line's cells are column names that it knows, and
// whether they are enough for the line to be the header.
type Judge func(cells []string) (known int, enough bool)

// Reader reads the records below a table's header.
type Reader struct {
	Header []string
	Origin schema.Origin // of the latest record

	csv   *csv.Reader
	in    *recordLimit
	head  []byte
	above int
}

// NewReader reads UTF-8 text up to its header: the first line that is enough
// for the judge, or else the one of which it knows most.
func NewReader(path string, text io.Reader, judge Judge) (*Reader, error) {
	head, err := io.ReadAll(io.LimitReader(text, headSize))
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(head, []byte("\n")) {
		head, text = bytes.ReplaceAll(head, []byte("\r"), []byte("\n")), crLines{text}
	}
	delimiter, above := findHeader(head, judge)
	in := &recordLimit{Reader: io.MultiReader(bytes.NewReader(head), text)}
	r := &Reader{Origin: schema.Origin{File: path}, csv: newCSV(in, delimiter), in: in, head: head, above: above}
	r.csv.LazyQuotes = true // a title may hold any quotes
	for range above + 1 {
		fields, err := r.read()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s: %w", path, ErrEmpty)
		} else if err != nil {
			return nil, err
		}
		r.Header = slices.Clone(fields)
	}
	r.csv.LazyQuotes = delimiter == '\t' // most programs that write tabs quote nothing
	return r, nil
}

func newCSV(text io.Reader, delimiter rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = delimiter, -1, true
	reader.TrimLeadingSpace = delimiter != '\t'
	return reader
}

// crLines reads Excel's "CSV (Macintosh)", whose lines end in a carriage return.
type crLines struct{ io.Reader }

func (c crLines) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// Next returns the trimmed cells of the next record that is not blank, in a
// slice that it reuses. It has a cell for each named column. Next returns io.EOF
// at the end, and a *schema.Fault for a bad record, after which it can go on.
func (r *Reader) Next() ([]string, error) {
	for {
		fields, err := r.read()
		if err != nil {
			return nil, err
		}
		// Tables that were joined end to end repeat the header.
		if filled(fields) == 0 || slices.Equal(fields, r.Header) {
			continue
		}
		if cause := r.check(fields); cause != "" {
			return nil, r.fault(cause)
		}
		return fields, nil
	}
}

func (r *Reader) fault(message string) error {
	return &schema.Fault{Kind: schema.FaultMalformed, Origin: r.Origin, Message: message}
}

func (r *Reader) read() ([]string, error) {
	r.in.used = 0
	fields, err := r.csv.Read()
	if err != nil {
		return nil, r.explain(err)
	}
	r.Origin.Line, _ = r.csv.FieldPos(0)
	for i, field := range fields {
		if field != "" && (mayBeExtra(field[0]) || mayBeExtra(field[len(field)-1])) {
			fields[i] = unescapeFormula(strings.TrimSpace(strings.TrimPrefix(field, "\ufeff")))
		}
	}
	return fields, nil
}

func (r *Reader) explain(err error) error {
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		r.Origin.Line = bad.StartLine
		return r.fault("the record is cut off or has a stray quote: a cell that holds a quote must be in quotes, with that quote doubled")
	}
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	return fmt.Errorf("%s:%d: %w", r.Origin.File, r.Origin.Line+1, err)
}

// mayBeExtra reports whether a byte could belong to a space, a byte order mark or
// an escape around a cell's text.
func mayBeExtra(c byte) bool { return c <= '\'' || c >= utf8.RuneSelf }

// unescapeFormula drops the apostrophe that kept a spreadsheet from running a cell.
func unescapeFormula(text string) string {
	if bare, ok := strings.CutPrefix(text, "'"); ok && table.EscapeFormula(bare) == text {
		return bare
	}
	return text
}

// filled returns the number of fields up to the last that is not blank.
func filled(fields []string) int {
	n := len(fields)
	for n > 0 && fields[n-1] == "" {
		n--
	}
	return n
}

func (r *Reader) check(fields []string) (cause string) {
	want := filled(r.Header)
	switch {
	case len(fields) < want:
		return fmt.Sprintf("the record is cut off: it has %d of the header's %d cells", len(fields), want)
	case filled(fields) > want:
		return fmt.Sprintf("the record has %d cells and the header %d: put a cell that holds %q in quotes", filled(fields), want, r.csv.Comma)
	case r.in.doubtful && slices.ContainsFunc(fields, func(f string) bool { return !utf8.ValidString(f) }):
		return "the text is not UTF-8: save the file as CSV UTF-8"
	case r.csv.LazyQuotes && slices.ContainsFunc(fields, swallowsRecords):
		return "a quote opens a cell and is not closed on its line"
	}
	return ""
}

func swallowsRecords(field string) bool {
	return strings.Contains(field, "\n") && strings.Contains(field, "\t")
}

// ErrLongRecord is the error for a record of more than MaxRecord bytes.
var ErrLongRecord = fmt.Errorf("the record is longer than the limit of %d MiB, or has a quote that is never closed", MaxRecord>>20)

// recordLimit fails once too much has been read since used was reset.
type recordLimit struct {
	io.Reader
	used int

	// doubtful says that some of what was read is not UTF-8, or ends within a
	// character. Until then no cell need be checked.
	doubtful bool
}

func (l *recordLimit) Read(p []byte) (int, error) {
	if l.used > MaxRecord {
		return 0, ErrLongRecord
	}
	n, err := l.Reader.Read(p)
	l.used, l.doubtful = l.used+n, l.doubtful || !utf8.Valid(p[:n])
	return n, err
}
