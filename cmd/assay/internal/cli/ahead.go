package cli

import (
	"iter"

	"github.com/assay-eval/assay/schema"
)

// ahead reads rows on a goroutine of its own, so that reading overlaps with
// pricing and scoring. That goroutine has ended by the time the iteration does.
func ahead(rows iter.Seq2[schema.Row, error]) iter.Seq2[schema.Row, error] {
	type item struct {
		row schema.Row
		err error
	}
	const batchSize, batches = 128, 4
	return func(yield func(schema.Row, error) bool) {
		full, free := make(chan []item, batches), make(chan []item, batches)
		for range batches - 1 {
			free <- nil
		}
		go func() {
			defer close(full)
			var batch []item
			for row, err := range rows {
				if batch = append(batch, item{row, err}); len(batch) == batchSize {
					full <- batch
					var wanted bool
					if batch, wanted = <-free; !wanted {
						return
					}
				}
			}
			full <- batch
		}()
		defer func() {
			close(free)
			for range full { //nolint:revive // draining waits for the reader
			}
		}()
		for batch := range full {
			for i := range batch {
				if !yield(batch[i].row, batch[i].err) {
					return
				}
			}
			free <- batch[:0]
		}
	}
}
