// Package journal keeps append-only files of JSON lines that survive a crash.
package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// MaxLine is the largest record, in bytes.
const MaxLine = 64 << 20

// lockPatience outlasts the moment for which a killed process's children can
// still hold its lock.
const lockPatience = time.Second

// ErrLocked means that another writer has the file open.
var ErrLocked = errors.New("another process is writing to it")

// Writer appends records. It is safe for concurrent use, and appends that
// overlap share one sync.
type Writer struct {
	file *os.File
	lock *flock.Flock

	mu      sync.Mutex
	done    *sync.Cond // a sync ended
	written int64      // the file's size
	synced  int64
	syncing bool
	err     error // the first failure, after which the file's end is in doubt
}

// Open creates or continues the file at path, and drops a torn last line.
func Open(path string) (*Writer, error) {
	// A lock on the file itself would shut out readers on Windows.
	lock := flock.New(path + ".lock")
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s: %w", path, ErrLocked)
	} else if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	w := &Writer{file: file, lock: lock}
	w.done = sync.NewCond(&w.mu)
	if w.written, err = mend(file); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	SyncDir(filepath.Dir(path))
	return w, nil
}

// mend makes the file end with a whole line, and returns its size.
func mend(file *os.File) (int64, error) {
	size, tail, err := lastLine(file)
	if err != nil || len(tail) == 0 {
		return size, err
	}
	var mark [2]byte
	if n, _ := file.ReadAt(mark[:], 0); n == 2 && (mark == [2]byte{0xff, 0xfe} || mark == [2]byte{0xfe, 0xff}) {
		return 0, fmt.Errorf("%s: it was saved as UTF-16 and cannot be added to: save it as UTF-8", file.Name())
	}
	if isTorn(tail) {
		size -= int64(len(tail))
		return size, file.Truncate(size)
	}
	_, err = file.WriteAt([]byte{'\n'}, size)
	return size + 1, err
}

// lastLine returns the file's size and what follows its last newline.
func lastLine(file *os.File) (size int64, tail []byte, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, nil, err
	}
	size = info.Size()
	for n := int64(4096); ; n *= 4 {
		tail = make([]byte, min(n, size))
		if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
			return 0, nil, err
		}
		if i := bytes.LastIndexByte(tail, '\n'); i >= 0 || n >= min(size, MaxLine) {
			return size, tail[i+1:], nil
		}
	}
}

// SyncDir makes a folder's entries durable where the system can: Windows and
// some file systems cannot sync a folder.
func SyncDir(dir string) {
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync()
		d.Close()
	}
}

// Append writes each record on a line, and returns once they are on disk.
// After one append has failed, all do.
func (w *Writer) Append(records ...any) error {
	var lines []byte
	for _, record := range records {
		line, err := json.Marshal(record)
		if err != nil {
			return err
		}
		if len(line) >= MaxLine {
			return fmt.Errorf("%s: a record of %d bytes is over the limit of %d", w.file.Name(), len(line), MaxLine)
		}
		lines = append(append(lines, line...), '\n')
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	if _, w.err = w.file.WriteAt(lines, w.written); w.err != nil {
		return w.err
	}
	w.written += int64(len(lines))
	return w.syncTo(w.written)
}

// syncTo waits, with w.mu held, until the first size bytes are on disk. Whoever
// finds no sync under way runs one for all that has been written so far.
func (w *Writer) syncTo(size int64) error {
	for w.synced < size {
		switch {
		case w.err != nil:
			return w.err
		case w.syncing:
			w.done.Wait()
		default:
			w.syncing = true
			written := w.written
			w.mu.Unlock()
			err := w.file.Sync()
			w.mu.Lock()
			w.syncing = false
			if err == nil {
				w.synced = written
			} else if w.err == nil {
				w.err = err
			}
			w.done.Broadcast()
		}
	}
	return nil
}

// Close releases the file. Closing twice is harmless.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.syncing {
		w.done.Wait()
	}
	err := w.file.Close()
	if errors.Is(err, os.ErrClosed) {
		return nil
	}
	return errors.Join(err, w.lock.Unlock())
}
