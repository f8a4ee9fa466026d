package ahead_test

import (
	"testing"

	"github.com/assay-eval/assay/internal/ahead"
	"github.com/assay-eval/assay/schema"
)

func TestRowsKeepTheirOrderAndTheirReaderEnds(t *testing.T) {
	for _, c := range []struct{ rows, taken int }{{0, 0}, {128, 128}, {1000, 1000}, {5000, 1}, {5000, 700}} {
		ended, got := false, 0
		for row := range ahead.Rows(func(yield func(schema.Row, error) bool) {
			defer func() { ended = true }()
			for i := 0; i < c.rows && yield(schema.Row{Replicate: i}, nil); {
				i++
			}
		}) {
			if row.Replicate != got {
				t.Fatalf("%+v: row %d came in place %d", c, row.Replicate, got)
			}
			if got++; got == c.taken && c.taken < c.rows {
				break
			}
		}
		if got != c.taken || !ended {
			t.Errorf("%+v: got %d rows, and the reader has ended: %v", c, got, ended)
		}
	}
}
