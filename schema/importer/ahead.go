package importer

import (
	"errors"
	"slices"

	"github.com/assay-eval/assay/schema"
)

const (
	batchCells = 16 << 10
	batchBytes = 1 << 20
	batches    = 4
)

// ahead is a source that scans on a goroutine of its own, since scanning is
// about half of the work of reading wide rows.
type ahead struct {
	full, free chan *batch
	done       chan struct{}

	current      *batch
	record, cell int // the next of each in current
}

type batch struct {
	records []scanned
	cells   []string
}

type scanned struct {
	line  int
	width int
	added []column // that this record was the first to have
	err   error
}

// readAhead starts scanning src, whose columns come from its records. Call stop
// when done with it.
func readAhead(src source, path string) *ahead {
	a := &ahead{full: make(chan *batch, batches), free: make(chan *batch, batches), done: make(chan struct{})}
	for range batches {
		a.free <- &batch{}
	}
	go func() {
		c := &record{origin: schema.Origin{File: path}}
		for more := true; more; {
			select {
			case b := <-a.free:
				more = b.fill(src, c)
				a.full <- b
			case <-a.done:
				return
			}
		}
	}()
	return a
}

func (a *ahead) stop() { close(a.done) }

// fill reports whether the source can go on.
func (b *batch) fill(src source, c *record) bool {
	b.records, b.cells = b.records[:0], b.cells[:0]
	for size := 0; len(b.cells)+len(b.records) < batchCells && size < batchBytes; {
		known := len(c.columns)
		err := src.next(c)
		b.records = append(b.records, scanned{c.origin.Line, len(c.cells), slices.Clone(c.columns[known:]), err})
		b.cells = append(b.cells, c.cells...)
		for _, text := range c.cells {
			size += len(text)
		}
		if _, fault := errors.AsType[*schema.Fault](err); err != nil && !fault {
			return false
		}
	}
	return true
}

func (a *ahead) next(c *record) error {
	if a.current != nil && a.record == len(a.current.records) {
		a.free <- a.current
		a.current = nil
	}
	if a.current == nil {
		a.current, a.record, a.cell = <-a.full, 0, 0
	}
	s := a.current.records[a.record]
	for _, added := range s.added {
		if _, err := c.addColumn(added.name); err != nil {
			return err
		}
	}
	c.origin.Line = s.line
	c.cells = slices.Clip(a.current.cells[a.cell : a.cell+s.width]) // good until the next call
	a.record, a.cell = a.record+1, a.cell+s.width
	return s.err
}
