// Package scaffold writes the files that a new experiment or task starts from.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed all:task
var template embed.FS

// Task writes a small task that passes the audit, and returns the paths written.
func Task(dir string) ([]string, error) {
	files, err := fs.Sub(template, "task")
	if err != nil {
		return nil, err
	}
	return Copy(dir, files)
}

// Copy copies files to dir, and returns their paths. If any is in the way of
// another, it writes none.
func Copy(dir string, files fs.FS) ([]string, error) {
	var paths []string
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(dir, filepath.FromSlash(name))
		if info, err := os.Stat(path); d.IsDir() && err == nil && info.IsDir() {
			return nil
		}
		if !d.IsDir() {
			paths = append(paths, path)
		}
		return CheckFree(path)
	})
	if err != nil {
		return nil, err
	}
	return paths, os.CopyFS(dir, files)
}

// CheckFree fails if there is anything at path.
func CheckFree(path string) error {
	switch _, err := os.Lstat(path); {
	case err == nil:
		return fmt.Errorf("%s already exists, so nothing was written; name a new folder", path)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return nil
}
