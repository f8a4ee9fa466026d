// Package ahead makes the items of a sequence on a goroutine of its own, so that
// making them overlaps with using them.
package ahead

import (
	"iter"

	"github.com/assay-eval/assay/schema"
)

const (
	batches    = 4
	batchItems = 256
	batchBytes = 1 << 19
)

// Items yields what fill puts in an item, until it reports that there is none.
// An item is good until the next, and is then handed to fill again, so that its
// buffers are reused. The size of each, in bytes, bounds how far fill runs ahead.
// No call of fill outlives the iteration.
func Items[T any](fill func(item *T) (size int, ok bool)) iter.Seq[*T] {
	return made(func(w *writer[T]) {
		for more := true; more; {
			size, ok := fill(w.item())
			more = ok && w.commit(size)
		}
	})
}

// Rows is [Items] for a stream of rows.
func Rows(rows iter.Seq2[schema.Row, error]) iter.Seq2[schema.Row, error] {
	type item struct {
		row schema.Row
		err error
	}
	items := made(func(w *writer[item]) {
		rows(func(row schema.Row, err error) bool {
			it := w.item()
			it.row = row
			it.err = err
			return w.commit(0)
		})
	})
	return func(yield func(schema.Row, error) bool) {
		items(func(it *item) bool { return yield(it.row, it.err) })
	}
}

// made yields the items that produce writes.
func made[T any](produce func(*writer[T])) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		full, free := make(chan []T, batches), make(chan []T, batches)
		for range batches - 1 {
			free <- nil
		}
		go func() {
			defer close(full)
			w := &writer[T]{full: full, free: free}
			produce(w)
			full <- w.batch
		}()
		defer func() {
			close(free)
			for range full { //nolint:revive // draining waits for the goroutine
			}
		}()
		for batch := range full {
			for i := range batch {
				if !yield(&batch[i]) {
					return
				}
			}
			free <- batch[:0]
		}
	}
}

// A writer hands items over in batches, so that the two goroutines seldom meet.
type writer[T any] struct {
	full  chan<- []T
	free  <-chan []T
	batch []T
	bytes int
}

// item returns the place of the next item.
func (w *writer[T]) item() *T {
	if w.batch == nil {
		w.batch = make([]T, 0, batchItems)
	}
	return &w.batch[:len(w.batch)+1][len(w.batch)]
}

// commit adds the item to the batch, and reports whether more are wanted.
func (w *writer[T]) commit(size int) (more bool) {
	w.batch, w.bytes = w.batch[:len(w.batch)+1], w.bytes+size
	if len(w.batch) < batchItems && w.bytes < batchBytes {
		return true
	}
	w.full <- w.batch
	w.batch, more = <-w.free
	w.bytes = 0
	return more
}
