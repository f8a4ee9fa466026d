package temporal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/assay-eval/assay/internal/journal"
	"github.com/assay-eval/assay/internal/versioned"
)

const (
	handoverFile    = "handovers.log"
	handoverVersion = 1
)

// A handover gives a slot its next attempt. It is on disk before the worker hears of
// it, and holds the two facts that no workflow's ID leads to: where that attempt
// runs, and how the one before it ended.
type handover struct {
	Version int     `json:"version"`
	Slot    string  `json:"slot"`
	Done    receipt `json:"done"`
	Next    order   `json:"next"`
}

// outcome picks the next attempt's receipt out of what its slot returned.
func (h handover) outcome(r receipt, err error) (receipt, error) {
	if r.Last != nil {
		r = *r.Last
	}
	switch {
	case err != nil:
		return receipt{}, err
	case r.Attempt == h.Next.Attempt:
		return r, nil
	case r.Attempt == h.Done.Attempt:
		return receipt{}, errNotBegun
	}
	return receipt{}, lost("its result is missing, as if the run's folder had been put back to an earlier state")
}

// handovers is the journal of a run's handovers since it was last prepared.
type handovers struct {
	mu     sync.Mutex
	dir    string          // empty if none can be kept
	writer *journal.Writer // nil until the first
	past   *pastHandovers  // nil until they are read
}

// pastHandovers are an earlier coordinator's, by attempt.
type pastHandovers struct {
	done   map[string]receipt
	handed map[string]handover // of the attempts that are not done
}

// reset starts an empty journal in dir. Every earlier attempt must have its row.
func (j *handovers) reset(dir string) error {
	j.close()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.dir = dir; dir == "" {
		return nil
	}
	if err := os.Remove(filepath.Join(dir, handoverFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (j *handovers) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.writer != nil {
		_ = j.writer.Close() // each line was synced
	}
	j.dir, j.writer, j.past = "", nil, nil
}

// kept reports whether there is a place for the journal.
func (j *handovers) kept() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.dir != ""
}

// add returns once the handover is on disk.
func (j *handovers) add(h handover) error {
	w, err := j.open()
	if err != nil {
		return err
	}
	return w.Append(h)
}

func (j *handovers) open() (_ *journal.Writer, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.writer == nil {
		if err := os.MkdirAll(j.dir, 0o777); err != nil {
			return nil, err
		}
		journal.SyncDir(filepath.Dir(j.dir))
		j.writer, err = journal.Open(filepath.Join(j.dir, handoverFile))
	}
	return j.writer, err
}

// read returns the handovers in dir, which it reads once. It leaves out those of any
// other coordinator's name: a copy of a run's folder must not touch the original's attempts.
func (j *handovers) read(dir, coordinator string) (*pastHandovers, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.past != nil {
		return j.past, nil
	}
	past := &pastHandovers{done: map[string]receipt{}, handed: map[string]handover{}}
	if dir == "" {
		return past, nil
	}
	file, err := os.Open(filepath.Join(dir, handoverFile))
	if errors.Is(err, fs.ErrNotExist) {
		return past, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = journal.Scan(file.Name(), file, func(_ int, line []byte) error {
		var h handover
		err := json.Unmarshal(line, &h)
		if err = versioned.CheckVersion("handover", h.Version, handoverVersion, err); err == nil && h.Next.Coordinator == coordinator {
			past.done[h.Done.Attempt], past.handed[h.Next.Attempt] = h.Done, h
			delete(past.handed, h.Done.Attempt)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("finding where the attempt ran: %w", err)
	}
	j.past = past
	return past, nil
}
