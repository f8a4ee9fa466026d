package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/assay-eval/assay/internal/journal"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

// Contents is all that a ledger holds, in the order written.
type Contents struct {
	Rows     []schema.Row
	Episodes []schema.Episode
	Torn     bool // half of a last line was skipped
}

// Read returns the contents of the ledger at path, a file or a run's folder.
func Read(path string) (Contents, error) {
	var rows []schema.Row
	contents, err := stream(path, func(r schema.Row) bool {
		rows = append(rows, r)
		return true
	})
	if err != nil {
		return Contents{}, err
	}
	contents.Rows = rows
	return contents, nil
}

// Rows yields the rows of the ledger at path, a file or a run's folder, without
// holding them in memory. It reads the ledger as it stood when the iteration
// began, so a run may be writing to it. An error ends the iteration.
func Rows(path string) iter.Seq2[schema.Row, error] {
	return rowsOf(func(yield func(schema.Row) bool) (Contents, error) { return stream(path, yield) })
}

// RowsAt is [Rows] for a ledger of that size which is not in a file of the host's.
// Origins and errors call it name.
func RowsAt(name string, r io.ReaderAt, size int64) iter.Seq2[schema.Row, error] {
	return rowsOf(func(yield func(schema.Row) bool) (Contents, error) { return scan(name, r, size, yield) })
}

func rowsOf(read func(yield func(schema.Row) bool) (Contents, error)) iter.Seq2[schema.Row, error] {
	return func(yield func(schema.Row, error) bool) {
		_, err := read(func(r schema.Row) bool { return yield(r, nil) })
		if err != nil && !errors.Is(err, errStopped) {
			yield(schema.Row{}, err)
		}
	}
}

var errStopped = errors.New("stopped by the caller")

// stream yields the rows and returns the rest.
func stream(path string, yield func(schema.Row) bool) (Contents, error) {
	path = locate(path)
	file, err := os.Open(path)
	if err != nil {
		return Contents{}, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return Contents{}, err
	}
	return scan(path, file, size, yield)
}

// scan reads the ledger twice, because a row is retired by a record that follows it.
func scan(path string, file io.ReaderAt, size int64, yield func(schema.Row) bool) (Contents, error) {
	found := records{lines: map[int]bool{}, retired: map[string]string{}, carried: map[string][]Terms{}}
	if _, err := journal.Scan(path, io.NewSectionReader(file, 0, size), found.visit); err != nil {
		return Contents{}, err
	}
	torn, err := journal.Scan(path, io.NewSectionReader(file, 0, size), func(number int, line []byte) error {
		if found.lines[number] {
			return nil
		}
		var row schema.Row
		if err := row.UnmarshalJSON(line); err != nil {
			return damaged(err)
		}
		row.Origin = schema.Origin{File: path, Line: number}
		if reason := found.retired[row.ID]; reason != "" {
			row.Void = reason
		}
		for _, terms := range found.carried[row.ID] {
			terms.Apply(&row)
		}
		if !yield(row) {
			return errStopped
		}
		return nil
	})
	return Contents{Episodes: found.standing(), Torn: torn}, err
}

func damaged(err error) error {
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the line is damaged (%w): restore or remove it", err)
	}
	return err
}

// records collects the lines that are not rows.
type records struct {
	lines    map[int]bool
	retired  map[string]string // the reason, by row ID
	carried  map[string][]Terms
	episodes []schema.Episode
}

func (f *records) visit(number int, line []byte) error {
	if !bytes.Contains(line, []byte(`"record"`)) {
		return nil
	}
	var head struct {
		Kind string `json:"record"`
	}
	// The pass over rows reports a line that does not decode, in its turn.
	if json.Unmarshal(line, &head) != nil || head.Kind == "" {
		return nil //nolint:nilerr // see above
	}
	f.lines[number] = true
	if head.Kind != kindRetire && head.Kind != kindCarry && head.Kind != kindEpisode {
		return nil
	}
	var r record
	err := json.Unmarshal(line, &r)
	if err := versioned.CheckVersion(head.Kind+" record", r.Version, recordVersion, err); err != nil {
		return err
	}
	switch {
	case r.Kind == kindEpisode && r.Episode == nil:
		return errors.New(`the episode record has no "episode"`)
	case r.Kind == kindEpisode:
		f.episodes = append(f.episodes, *r.Episode)
	case slices.Contains(r.Rows, ""):
		return fmt.Errorf("the %s record names a row with no ID", r.Kind)
	case r.Kind == kindCarry:
		for _, id := range r.Rows {
			f.carried[id] = append(f.carried[id], r.Terms)
		}
	case r.Reason == "":
		return errors.New(`the retire record has no "reason"`)
	default:
		for _, id := range r.Rows {
			f.retired[id] = r.Reason
		}
	}
	return nil
}

// standing returns the episodes none of whose rows were retired.
func (f *records) standing() []schema.Episode {
	return slices.DeleteFunc(f.episodes, func(e schema.Episode) bool {
		return slices.ContainsFunc(e.Attempts, func(a schema.Attempt) bool { return f.retired[a.Row] != "" })
	})
}
