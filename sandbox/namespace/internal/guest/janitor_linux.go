package guest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CgroupList is the file, in a sandbox's folder, that names its cgroups.
const CgroupList = "cgroups"

// janitor removes the sandboxes in dir once its standard input ends, which
// happens however the host process dies.
func janitor(dir string) {
	_, _ = io.Copy(io.Discard, os.Stdin) // an error means the same
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_ = Remove(filepath.Join(dir, entry.Name())) // nobody is left to tell
	}
	_ = os.Remove(dir)
}

// Remove deletes a sandbox's cgroups and folder. It waits a while for processes
// that are still dying.
func Remove(dir string) (err error) {
	list, _ := os.ReadFile(filepath.Join(dir, CgroupList))
	for pause := time.Millisecond; pause < 5*time.Second; pause *= 2 {
		if err = removeCgroups(string(list)); err == nil {
			err = RemoveTree(dir)
		}
		if err == nil {
			break
		}
		time.Sleep(pause)
	}
	return err
}

func removeCgroups(list string) error {
	for group := range strings.SplitSeq(list, "\n") {
		// The list also names the groups that the host refused to make.
		if err := unix.Rmdir(group); errors.Is(err, unix.EBUSY) {
			return &fs.PathError{Op: "remove", Path: group, Err: err}
		}
	}
	return nil
}

// RemoveTree is os.RemoveAll for a tree whose folders may deny their owner.
func RemoveTree(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // RemoveAll reports what this leaves
		}
		return nil
	})
	return os.RemoveAll(dir)
}
