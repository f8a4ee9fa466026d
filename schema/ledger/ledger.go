// Package ledger stores the rows of a run in an append-only file of JSON lines.
//
// A line is a [schema.Row], unless it has a "record" key. A "retire" record
// names earlier rows that a later collection replaced, which are then read with
// Row.Void set. A "carry" record names rows that hold unchanged under new
// [Terms], and an "episode" record holds a [schema.Episode]. Records of any other
// kind are left in place and skipped.
//
// A crash can leave half of a last line. Readers skip it and the next writer
// drops it; any other damage is an error that names the line.
package ledger

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay-eval/assay/internal/journal"
	"github.com/assay-eval/assay/schema"
)

// FileName is the name of the ledger in a run's folder.
const FileName = "ledger.jsonl"

// recordVersion is the format of the records that are not rows.
const recordVersion = 1

const (
	kindRetire  = "retire"
	kindCarry   = "carry"
	kindEpisode = "episode"
)

// ErrLocked is matched by the error of [Open] when a ledger has a writer.
var ErrLocked = journal.ErrLocked

// record is a line that is not a row.
type record struct {
	Kind    string          `json:"record"`
	Version int             `json:"version"`
	Rows    []string        `json:"rows,omitempty"`
	Reason  string          `json:"reason,omitzero"`
	Episode *schema.Episode `json:"episode,omitzero"`
	Terms
}

// Terms are conditions that a run has moved to. A zero field has not changed.
type Terms struct {
	Steps int       `json:"steps,omitzero"` // a raised step cap, for rows that never met the old one
	Sheet schema.ID `json:"sheet,omitzero"` // a sheet that gives the rows the same prices
	Pin   string    `json:"pin,omitzero"`   // a model's dated name, for rows from before its first reply
}

// Apply gives the row the new terms.
func (t Terms) Apply(r *schema.Row) {
	r.Limits.Steps = cmp.Or(t.Steps, r.Limits.Steps)
	r.Cost.Sheet = cmp.Or(t.Sheet, r.Cost.Sheet)
	r.Provenance.Pin = cmp.Or(t.Pin, r.Provenance.Pin)
}

// locate returns the ledger of a run's folder, and any other path as it is.
func locate(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, FileName)
	}
	return path
}

// Writer appends to a ledger. It is safe for concurrent use, and what it writes
// is on disk when the method returns. After one write has failed, all do.
type Writer struct{ lines *journal.Writer }

// Open creates or continues the ledger at path, a file or a run's folder, and
// locks it against other writers until Close or the end of the process.
func Open(path string) (*Writer, error) {
	lines, err := journal.Open(locate(path))
	if err != nil {
		return nil, err
	}
	return &Writer{lines}, nil
}

// Append adds rows.
func (w *Writer) Append(rows ...schema.Row) error {
	records := make([]any, len(rows))
	for i := range rows {
		records[i] = &rows[i]
	}
	return w.lines.Append(records...)
}

// AppendEpisode adds an episode, whose attempts name their rows.
func (w *Writer) AppendEpisode(e schema.Episode) error {
	return w.lines.Append(record{Kind: kindEpisode, Version: recordVersion, Episode: &e})
}

// Retire marks the rows with these IDs as replaced, all or none of them. They
// stay in the file, and are read with the reason in Row.Void. An episode that
// has one of them as an attempt is no longer read.
func (w *Writer) Retire(reason string, ids ...string) error {
	if reason == "" {
		return errors.New("ledger: retiring a row needs a reason")
	}
	return w.amend(record{Kind: kindRetire, Rows: ids, Reason: reason})
}

// Carry says that the rows with these IDs would have been the same under the new
// terms. They are read with those terms, so that they pool with later rows.
func (w *Writer) Carry(terms Terms, ids ...string) error {
	return w.amend(record{Kind: kindCarry, Rows: ids, Terms: terms})
}

func (w *Writer) amend(r record) error {
	switch {
	case len(r.Rows) == 0:
		return nil
	case slices.Contains(r.Rows, ""):
		return errors.New("ledger: a row with no ID cannot be named")
	}
	r.Version = recordVersion
	return w.lines.Append(r)
}

// Close releases the ledger.
func (w *Writer) Close() error { return w.lines.Close() }
