// Package table writes rows of cells for a terminal, a Markdown page or a
// spreadsheet. Whatever a cell holds stays text in each.
package table

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// Table is a header and rows of as many cells.
type Table struct {
	header []string
	rows   [][]string
}

// New returns a table with those column names.
func New(header ...string) *Table { return &Table{header: header} }

// Add appends a row, formatting each cell as fmt.Sprint does.
func (t *Table) Add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	t.rows = append(t.rows, row)
}

func (t *Table) lines(escape func(string) string) [][]string {
	var lines [][]string
	for _, row := range append([][]string{t.header}, t.rows...) {
		line := make([]string, len(row))
		for i, cell := range row {
			line[i] = escape(cell)
		}
		lines = append(lines, line)
	}
	return lines
}

// Text returns the table in aligned columns.
func (t *Table) Text() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, line := range t.lines(Plain) {
		fmt.Fprintln(w, strings.Join(line, "\t"))
	}
	_ = w.Flush() // a Builder never fails
	var trimmed strings.Builder
	for line := range strings.Lines(b.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// Markdown returns the table in GitHub's Markdown.
func (t *Table) Markdown() string {
	var b strings.Builder
	for i, line := range t.lines(EscapeMarkdown) {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(line, " | "))
		if i == 0 {
			fmt.Fprintf(&b, "|%s\n", strings.Repeat("---|", len(line)))
		}
	}
	return b.String()
}

// WriteCSV writes the table as CSV. That may go to a terminal too, so a cell keeps
// no control character but its line ends and tabs.
func (t *Table) WriteCSV(w io.Writer) error {
	return csv.NewWriter(w).WriteAll(t.lines(func(cell string) string {
		return EscapeFormula(plainBut("\n\t", strings.ReplaceAll(cell, "\r\n", "\n")))
	}))
}

// StoredCSV returns the table as CSV with its control characters, for a file that
// is derived again and compared byte for byte.
func (t *Table) StoredCSV() []byte {
	var b bytes.Buffer
	_ = csv.NewWriter(&b).WriteAll(t.lines(EscapeFormula)) // a Buffer never fails
	return b.Bytes()
}

// Plain replaces the control characters with which text could break a line or
// drive a terminal.
func Plain(s string) string { return plainBut("", s) }

// Visible is [Plain] for a line in which such characters may matter, as in a diff. It
// keeps tabs, and spells the others out as Go does: \x1b, \r.
func Visible(s string) string {
	var b strings.Builder
	for _, r := range s {
		if r != '\t' && drivesTerminal(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// PlainJSON escapes the characters that JSON allows in a string, and that could drive a
// terminal. The values stay the same.
func PlainJSON(s string) string {
	var b strings.Builder
	for {
		i := strings.IndexFunc(s, func(r rune) bool { return r > '~' && drivesTerminal(r) })
		if i < 0 {
			return b.String() + s
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		fmt.Fprintf(&b, `%s\u%04x`, s[:i], r)
		s = s[i+size:]
	}
}

func drivesTerminal(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

func plainBut(kept, s string) string {
	return strings.Map(func(r rune) rune {
		if drivesTerminal(r) && !strings.ContainsRune(kept, r) {
			return ' '
		}
		return r
	}, s)
}

// EscapeMarkdown returns s as Markdown that shows exactly s, on one line.
func EscapeMarkdown(s string) string {
	var b strings.Builder
	for _, r := range Plain(s) {
		if strings.ContainsRune("\\`*_[]<>|&~$", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// EscapeFormula puts an apostrophe before text that a spreadsheet would run.
// Numbers are left alone.
func EscapeFormula(s string) string {
	text := strings.TrimLeftFunc(s, unicode.IsSpace)
	if text == "" || !strings.ContainsRune("=+-@", rune(text[0])) {
		return s
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil && !strings.ContainsAny(text, "iInNxX") {
		return s
	}
	return "'" + s
}
