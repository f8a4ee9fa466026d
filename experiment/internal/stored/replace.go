// Package stored writes the files of a run's folder, and says how settings
// differ from those that it holds.
package stored

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/assay-eval/assay/internal/journal"
)

// Replace leaves either the old file or the new one, whenever it is killed.
func Replace(path string, data []byte) error {
	if err := WriteSynced(path+".new", data); err != nil {
		return err
	}
	defer journal.SyncDir(filepath.Dir(path))
	return os.Rename(path+".new", path)
}

// WriteSynced writes a file and waits for the disk.
func WriteSynced(path string, data []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // half a file would only use up the disk
	}
	return err
}
