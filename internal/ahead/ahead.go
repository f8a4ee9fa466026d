// Package ahead makes the items of a sequence on a goroutine of its own, so that
// making them overlaps with using them.
package ahead

import (
	"iter"

	"github.com/assay-eval/assay/schema"
)

const (
	batches    = 4
	batchItems = 128
	batchBytes = 1 << 20
)

// Items yields what fill puts in an item, until it reports that there is none.
// An item is good until the next, and is then handed to fill again, so that its
// buffers are reused. The size of each, in bytes, bounds how far fill runs ahead.
// No call of fill outlives the iteration.
func Items[T any](fill func(item *T) (size int, ok bool)) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		full, free := make(chan []T, batches), make(chan []T, batches)
		for range batches {
			free <- make([]T, batchItems)
		}
		go func() {
			defer close(full)
			for batch := range free {
				n := 0
				for bytes := 0; n < batchItems && bytes < batchBytes; n++ {
					size, ok := fill(&batch[n])
					if bytes += size; !ok {
						full <- batch[:n]
						return
					}
				}
				full <- batch[:n]
			}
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
			free <- batch[:batchItems]
		}
	}
}

// Rows is [Items] for a stream of rows.
func Rows(rows iter.Seq2[schema.Row, error]) iter.Seq2[schema.Row, error] {
	type item struct {
		row schema.Row
		err error
	}
	return func(yield func(schema.Row, error) bool) {
		next, stop := iter.Pull2(rows)
		defer stop()
		for it := range Items(func(it *item) (size int, ok bool) {
			it.row, it.err, ok = next()
			return 0, ok
		}) {
			if !yield(it.row, it.err) {
				return
			}
		}
	}
}
