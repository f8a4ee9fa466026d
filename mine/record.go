package mine

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/assay-eval/assay/internal/journal"
	"github.com/assay-eval/assay/internal/overwrite"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

const (
	recordFile    = ".mined.jsonl"
	recordVersion = 1

	// draftsFolder holds the tasks being tried. Nothing looks for tasks in a
	// folder whose name starts with a dot.
	draftsFolder = ".drafts"
)

// A record is the journal of the changes that were tried for one folder of tasks.
// While it is open, no other run can use that folder.
type record struct {
	out     string
	writer  *journal.Writer
	entries map[string]entry // the last for each commit
}

type entry struct {
	Version  int       `json:"version"`
	Settings schema.ID `json:"settings"` // what it was tried with
	Change
}

func openRecord(out string) (*record, error) {
	if err := overwrite.CheckFolder(out); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return nil, err
	}
	path := filepath.Join(out, recordFile)
	writer, err := journal.Open(path)
	if err != nil {
		return nil, err
	}
	r := &record{out: out, writer: writer, entries: map[string]entry{}}
	if err := errors.Join(r.read(path), os.RemoveAll(r.drafts())); err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	return r, nil
}

func (r *record) read(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = journal.Scan(path, f, func(_ int, line []byte) error {
		var e entry
		err := json.Unmarshal(line, &e)
		r.entries[e.Commit] = e
		return versioned.CheckVersion("mining record", e.Version, recordVersion, err)
	})
	return err
}

func (r *record) drafts() string { return filepath.Join(r.out, draftsFolder) }

func (r *record) close() error { return errors.Join(os.RemoveAll(r.drafts()), r.writer.Close()) }

// settings digests the options that could give a change another status.
func (m *miner) settings(c *change, messages []string) schema.ID {
	data, _ := json.Marshal([]any{m.Image, m.Test, m.Setup, m.Repeats, m.Timeout, m.Editor != nil, c.span.Base, messages}) // plain data always encodes
	return schema.Digest(data)
}

// recall gives a change the status on record, if that still holds. A task that has
// been written stands whatever the settings, since results may refer to it.
func (r *record) recall(c *change, settings schema.ID, includeReview bool) bool {
	e, ok := r.entries[c.Commit]
	switch {
	case e.Task != "":
		ok = exists(filepath.Join(r.out, e.Task))
	case e.Has(BrokenEnvironment, TimedOut):
		ok = false // the cause may be the network or the machine
	default:
		ok = ok && e.Settings == settings && (e.Status == Dropped || !includeReview)
	}
	if ok {
		c.Change, c.Earlier = e.Change, true
	}
	return ok
}

func (r *record) add(c *change, settings schema.ID) error {
	return r.writer.Append(entry{recordVersion, settings, c.Change})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
