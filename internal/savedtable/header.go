package savedtable

import (
	"bytes"
	"strings"
	"unicode"
)

const (
	headSize     = 1 << 20
	headerWithin = 50   // records that may stand above the header
	markWithin   = 2000 // records that show the decimal mark
)

// Fold drops the case, spacing and punctuation in which people's names for one
// thing differ. It keeps the signs that change a unit.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '%' || r != '$' && unicode.Is(unicode.Sc, r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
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

// findHeader returns the delimiter, and the number of records above the header.
func findHeader(head []byte, judge Judge) (delimiter rune, above int) {
	delimiter = ','
	best, found := -1, false
	for _, candidate := range ",;\t|" {
		for i, fields := range sample(head, candidate, headerWithin) {
			if filled(fields) < 2 {
				continue
			}
			known, enough := judge(fields)
			if enough && !found || enough == found && known > best {
				delimiter, above, best, found = candidate, i, known, enough
			}
			if enough {
				break
			}
		}
	}
	return delimiter, above
}

// below returns the first records below the header.
func (r *Reader) below(limit int) [][]string {
	records := sample(r.head, r.csv.Comma, r.above+1+limit)
	return records[min(r.above+1, len(records)):]
}

// First returns the cells of the first record that is not blank, if there is one.
func (r *Reader) First() []string {
	for _, fields := range r.below(headerWithin) {
		if filled(fields) > 0 {
			return fields
		}
	}
	return nil
}

// Mark returns the decimal marks that those columns show in the first records.
// If they show none, a table with commas between its cells uses a point.
func (r *Reader) Mark(columns ...int) (mark Mark) {
	for _, fields := range r.below(markWithin) {
		for _, i := range columns {
			if i < len(fields) {
				mark |= markOf(strings.TrimSpace(fields[i]))
			}
		}
	}
	if mark == 0 && r.csv.Comma == ',' {
		return Point
	}
	return mark
}
