package importer

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/savedtable"
)

// delimited is the source of a CSV or TSV table.
func delimited(table *savedtable.Reader, c *record) source {
	return func(yield func(error) bool) {
		for {
			cells, err := table.Next()
			c.origin = table.Origin
			clear(c.cells)
			if copy(c.cells, cells); errors.Is(err, io.EOF) || !yield(err) {
				return
			}
		}
	}
}

func (r *reader) readDelimited(in *input) error {
	table, err := savedtable.NewReader(in.path, in.text, r.judgeHeader)
	if errors.Is(err, savedtable.ErrEmpty) {
		return unrecognisedError{err}
	} else if err != nil {
		return err
	}
	if len(table.Header) > 0 && strings.HasPrefix(table.Header[0], `{"`) {
		return fmt.Errorf("%s: this is JSON with other text above it: remove that text", table.Origin)
	}
	c, err := withHeader(table.Header)
	if err != nil {
		return fmt.Errorf("%s: %w", table.Origin, err)
	}
	c.origin = table.Origin
	// A bad header explains more than the bad records below it would.
	if !c.has("schema_version") {
		if _, err := r.layoutOf(c); err != nil {
			return err
		}
	}
	bound := bind(c, r.opts.Columns)
	var fractions []int
	for _, name := range slices.Concat(bound["cost"], bound["list_cost"], bound["score"], bound["seconds"]) {
		fractions = append(fractions, c.find(name)...)
	}
	c.decimal = table.Mark(fractions...)
	return r.readTable(delimited(table, c), c)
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
