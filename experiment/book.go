package experiment

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// book is what a run remembers of its ledger. Its rows have no calls or
// checkpoints, so that it stays small however long the attempts were.
type book struct {
	protocol schema.Protocol

	mu     sync.Mutex
	rows   []schema.Row
	byCell map[cellKey][]int
	images map[string]schema.ID // the first that each task ran in

	unreserved schema.USD // the most of any row
}

func newBook(plan *Plan) *book {
	return &book{protocol: plan.Protocol, byCell: map[cellKey][]int{}, images: map[string]schema.ID{}}
}

// readBook reads the folder's ledger, if it has one, and refuses rows that the
// plan would not have made.
func readBook(dir string, plan *Plan) (*book, error) {
	b := newBook(plan)
	for row, err := range ledger.Rows(filepath.Join(dir, ledger.FileName)) {
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, err
		}
		if row.ID == "" {
			return nil, fmt.Errorf("%v: the row has no ID, so no run wrote it: use another folder", row.Origin)
		}
		if observed(&row) {
			if err := plan.checkRow(row); err != nil {
				return nil, changed(dir, err)
			}
		}
		b.add(row)
	}
	return b, nil
}

// observed reports whether the row stands, and says something of its model.
func observed(r *schema.Row) bool {
	kind := r.Stop.Kind()
	return r.Void == "" && kind != schema.KindFault && kind != schema.KindUnknown
}

func (b *book) add(row schema.Row) {
	row.Calls, row.Checkpoints, row.Rubric, row.Unknown = nil, nil, nil, nil
	b.mu.Lock()
	defer b.mu.Unlock()
	key := keyOf(&row)
	b.byCell[key] = append(b.byCell[key], len(b.rows))
	b.rows = append(b.rows, row)
	b.unreserved = larger(b.unreserved, row.Cost.Unreserved)
	if observed(&row) && b.images[row.Task.Name].IsZero() {
		b.images[row.Task.Name] = row.Task.Image
	}
}

// mostUnreserved returns the most that one attempt has spent without reserving it.
func (b *book) mostUnreserved() schema.USD {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unreserved
}

// otherImage reports whether the row's task ran in another image before.
func (b *book) otherImage(row *schema.Row) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return observed(row) && !row.Task.Image.IsZero() && row.Task.Image != b.images[row.Task.Name]
}

// final reports whether the row fills its cell.
func (b *book) final(r schema.Row) bool { return b.protocol.Outcome(r) != schema.Excluded }

// filled returns the row that fills the cell, if there is one.
func (b *book) filled(c Cell) (schema.Row, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, i := range b.byCell[c.key()] {
		if b.final(b.rows[i]) {
			return b.rows[i], true
		}
	}
	return schema.Row{}, false
}

// past returns how many attempts the cell has had, and how many of them count
// against it, since neither the wall nor an interruption ended them.
func (b *book) past(c Cell) (attempts, faults int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, i := range b.byCell[c.key()] {
		r := &b.rows[i]
		attempts = max(attempts, r.Rerun) + 1
		if r.Void == "" && r.Stop != schema.StopSpendWall && r.Stop != schema.StopInterrupted {
			faults++
		}
	}
	return attempts, faults
}

// missing returns the cells that are not filled.
func (b *book) missing(cells []Cell) []Cell {
	var missing []Cell
	for _, c := range cells {
		if _, ok := b.filled(c); !ok {
			missing = append(missing, c)
		}
	}
	return missing
}
