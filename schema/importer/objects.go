package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay-eval/assay/internal/ahead"
	"github.com/assay-eval/assay/internal/savedtable"
	"github.com/assay-eval/assay/schema"
)

// chunkSize is small enough for what is read to be scanned from the processor's cache.
const chunkSize = 256 << 10

// objects is the source of a JSON array of objects, or of JSON Lines.
type objects struct {
	scanner
	in   io.Reader
	buf  []byte
	rest []byte // the part of buf that is still to scan
	eof  bool
	line int    // at the start of rest
	raw  []byte // the latest object

	inArray, afterValue bool
	wrapped             bool // the list is part of an object, whose rest holds no records

	byName  map[string]int // each column
	seenAt  []int          // the number of the latest object that had each column
	count   int
	settled int      // the size of the object before, if it was read whole, or else -1
	changes []change // since the object before
}

// A change is a cell's new text.
type change struct {
	column int
	text   string
}

func newObjects(text io.Reader) *objects {
	return &objects{in: text, buf: make([]byte, chunkSize), line: 1, settled: -1, byName: map[string]int{}}
}

// records scans on a goroutine of its own, since scanning is about half of the
// work of reading wide rows. It hands over only the cells that change.
func (o *objects) records(c *record) source {
	type scanned struct {
		line    int
		changes []change
		added   []column // that this record was the first to have
		err     error
	}
	own, more := &record{origin: c.origin}, true
	fill := func(s *scanned) (size int, ok bool) {
		if !more {
			return 0, false
		}
		known := len(own.columns)
		o.changes = s.changes[:0]
		err := o.next(own)
		*s = scanned{own.origin.Line, o.changes, slices.Clone(own.columns[known:]), err}
		more = err == nil || isFault(err)
		return len(o.raw), !errors.Is(err, io.EOF)
	}
	return func(yield func(error) bool) {
		for s := range ahead.Items(fill) {
			for _, added := range s.added {
				_, _ = c.addColumn(added.name) // own has passed the same limit
			}
			for _, change := range s.changes {
				c.cells[change.column] = change.text
			}
			if c.origin.Line = s.line; !yield(s.err) {
				return
			}
		}
	}
}

func (o *objects) next(c *record) error {
	before := o.settled
	o.settled = -1
	if err := o.scan(&c.origin); err != nil {
		return err
	}
	if o.size == before && !slices.ContainsFunc(o.parsed, func(k int) bool { return o.known[k].column < 0 }) { // the keys are the same
		for _, k := range o.parsed {
			o.set(c, o.known[k].column, o.known[k].value)
		}
	} else if err := o.setAll(c); err != nil {
		return err
	}
	o.settled = o.size
	return nil
}

// setAll gives each cell its member's value, or a blank.
func (o *objects) setAll(c *record) error {
	o.count++
	for k := range o.members() {
		m := &o.known[k]
		if m.column < 0 {
			i, err := o.column(c, m.key)
			if err != nil {
				return fmt.Errorf("%s: %w", c.origin, err)
			}
			m.column = i
		}
		if o.seenAt[m.column] == o.count {
			return &schema.Fault{Kind: schema.FaultMalformed, Origin: c.origin, Message: fmt.Sprintf("the key %s appears twice", quote(string(m.key)))}
		}
		if o.seenAt[m.column] = o.count; c.cells[m.column] != m.value {
			o.set(c, m.column, m.value)
		}
	}
	for column, seen := range o.seenAt {
		if seen != o.count && c.cells[column] != "" {
			o.set(c, column, "")
		}
	}
	return nil
}

func (o *objects) set(c *record, column int, text string) {
	c.cells[column], o.changes = text, append(o.changes, change{column, text})
}

// column finds or adds the column of a key.
func (o *objects) column(c *record, key []byte) (i int, err error) {
	i, known := o.byName[string(key)]
	if !known {
		if i, err = c.addColumn(string(key)); err != nil {
			return 0, err
		}
		o.byName[string(key)], o.seenAt = i, append(o.seenAt, 0)
	}
	return i, nil
}

// scan moves to the next object, and sets the line on which it starts.
func (o *objects) scan(at *schema.Origin) error {
	err := o.seek()
	at.Line, o.parsed = o.line, o.parsed[:0]
	for err == nil {
		var n int
		n, err = o.object(o.rest)
		switch {
		case err == nil:
			o.raw, o.afterValue = o.rest[:n], true
			o.advance(n)
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF) && !o.eof:
			err = o.fill()
		default:
			return o.badObject(*at, n, err)
		}
	}
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	return fmt.Errorf("%s: %w", at, err)
}

// badObject describes an error at offset n. JSON Lines go on at the next line.
func (o *objects) badObject(at schema.Origin, n int, err error) error {
	fault := &schema.Fault{Kind: schema.FaultMalformed, Origin: at, Message: "bad JSON: " + err.Error()}
	first, _, _ := bytes.Cut(o.rest, []byte("\n"))
	oneLine := !o.inArray && len(bytes.TrimSpace(first)) > 1
	if errors.Is(err, io.ErrUnexpectedEOF) || oneLine && n >= len(bytes.TrimSpace(first)) {
		fault.Message = "the record is cut off: restore or remove it"
	} else if !oneLine {
		fault.Origin.Line += bytes.Count(o.rest[:n], []byte("\n"))
	}
	if !oneLine || len(first) == len(o.rest) && !o.eof {
		return errors.New(fault.Error())
	}
	o.advance(len(first))
	return fault
}

// seek skips to an opening brace, through the brackets and commas of a list.
func (o *objects) seek() error {
	for {
		o.advance(skipSpace(o.rest, 0))
		if len(o.rest) == 0 {
			if err := o.fill(); err != nil {
				return err
			}
			continue
		}
		switch c := o.rest[0]; {
		case c == '{' && (!o.inArray || !o.afterValue):
			return nil
		case c == '[' && !o.inArray:
			o.inArray, o.afterValue = true, false
		case c == ']' && o.wrapped:
			return o.endWrapper()
		case c == ']' && o.inArray:
			o.inArray = false
		case c == ',' && o.afterValue:
			o.afterValue = false
		case o.inArray && o.afterValue:
			return fmt.Errorf("bad JSON: %w", expected(o.rest, 0, "a comma or a closing bracket"))
		default:
			return fmt.Errorf("bad JSON: %w", expected(o.rest, 0, "a record's opening brace"))
		}
		o.advance(1)
	}
}

// endWrapper returns io.EOF if the file ends with the object around the list.
// Whatever followed it would be dropped unseen.
func (o *objects) endWrapper() error {
	rest := io.MultiReader(strings.NewReader(`{"":[`), bytes.NewReader(o.rest), o.in)
	dec := jsontext.NewDecoder(&finite{in: bufio.NewReader(rest)}, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if dec.SkipValue() != nil {
		return errors.New("the file is cut off or is bad JSON after its list of records")
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the object that holds the list of records: put each such object in a file of its own")
	}
	return io.EOF
}

func (o *objects) advance(n int) {
	o.line += bytes.Count(o.rest[:n], []byte("\n"))
	o.rest = o.rest[n:]
}

// fill reads more after rest, and returns io.EOF at a proper end.
func (o *objects) fill() error {
	switch {
	case o.eof && o.inArray:
		return errors.New("the file is cut off: its list has no closing bracket")
	case o.eof:
		return io.EOF
	case len(o.rest) >= savedtable.MaxRecord:
		return savedtable.ErrLongRecord
	case len(o.rest) == len(o.buf):
		o.buf = make([]byte, 2*len(o.buf))
	}
	kept := copy(o.buf, o.rest)
	n, err := io.ReadFull(o.in, o.buf[kept:])
	o.rest = o.buf[:kept+n]
	if o.eof = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); o.eof {
		return nil
	}
	return err
}
