package importer

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/ahead"
	"github.com/assay-eval/assay/internal/errkind"
	"github.com/assay-eval/assay/internal/savedtable"
)

var openingLine = regexp.MustCompile(`(?m)^[{[]\s*$`)

// delimited is the source of a CSV or TSV table. It splits records on a goroutine
// of its own.
func delimited(table *savedtable.Reader, c *record) source {
	type split struct {
		line  int
		cells []string
		err   error
	}
	width, more := len(c.cells), true
	fill := func(s *split) (size int, ok bool) {
		if !more {
			return 0, false
		}
		cells, err := table.Next()
		s.line, s.cells, s.err = table.Origin.Line, s.cells[:0], err
		for _, cell := range cells[:min(len(cells), width)] {
			s.cells, size = append(s.cells, cell), size+len(cell)
		}
		for len(s.cells) < width {
			s.cells = append(s.cells, "")
		}
		more = err == nil || isFault(err)
		return size, !errors.Is(err, io.EOF)
	}
	return func(yield func(error) bool) {
		for s := range ahead.Items(fill) {
			if c.origin.Line, c.cells = s.line, s.cells; !yield(s.err) {
				return
			}
		}
	}
}

func (r *reader) readDelimited(in *input) error {
	table, err := savedtable.NewReader(in.path, in.text, r.judgeHeader)
	if errors.Is(err, savedtable.ErrEmpty) {
		return errkind.Mark(ErrUnrecognised, err)
	} else if err != nil {
		return err
	}
	const isJSON = "this is JSON with other text above it: remove that text"
	if len(table.Header) > 0 && strings.HasPrefix(table.Header[0], `{"`) {
		return fmt.Errorf("%s: %s", table.Origin, isJSON)
	}
	c, err := withHeader(table.Header)
	if err != nil {
		return fmt.Errorf("%s: %w", table.Origin, err)
	}
	c.origin = table.Origin
	bound := bind(c, r.opts.Columns)
	if bound["task"] == nil && openingLine.Match(in.head[:min(len(in.head), 4096)]) {
		return unrecognised(in.path, isJSON)
	}
	models, err := r.wideModels(c, bound, table.First())
	if err != nil {
		return err
	}
	layouts, err := r.wideLayouts(c, models)
	// A bad header explains more than the bad records below it would.
	if models == nil && !c.has("schema_version") {
		_, err = r.layoutOf(c)
	}
	if err != nil {
		return err
	}
	for _, m := range models {
		for role, name := range m.columns {
			bound[role] = append(bound[role], name)
		}
	}
	var fractions []int
	for _, name := range slices.Concat(bound["cost"], bound["list_cost"], bound["score"], bound["seconds"]) {
		fractions = append(fractions, c.find(name)...)
	}
	c.decimal = table.Mark(fractions...)
	return r.readTable(delimited(table, c), c, layouts...)
}

func (r *reader) judgeHeader(cells []string) (known int, enough bool) {
	c, err := withHeader(cells[:min(len(cells), maxColumns)])
	if err != nil {
		return 0, false
	}
	bound := bind(c, r.opts.Columns)
	return len(bound), isResults(bound)
}

func withHeader(names []string) (*record, error) {
	c := &record{}
	for _, name := range names {
		if _, err := c.addColumn(name); err != nil {
			return nil, err
		}
	}
	return c, nil
}
