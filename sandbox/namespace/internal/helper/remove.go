//go:build linux

package helper

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CgroupList is the file in a sandbox's folder that lists its cgroups, one a line.
const CgroupList = "cgroups"

// RemoveSandbox removes the folder of a sandbox that has ended, and its cgroups.
func RemoveSandbox(dir string) error {
	list, _ := os.ReadFile(dir + "/" + CgroupList) // absent when nothing is limited
	for line := range strings.Lines(string(list)) {
		// A line with no end was cut short, and may name some other cgroup.
		if cgroup, whole := strings.CutSuffix(line, "\n"); whole {
			if err := removeCgroup(cgroup); err != nil {
				return pathError("remove cgroup", cgroup, err)
			}
		}
	}
	return RemoveTree(dir)
}

// removeCgroup waits for processes that are still dying.
func removeCgroup(dir string) error {
	// It is listed before it is made, which the host may have refused.
	if err := unix.Access(dir, unix.F_OK); err != nil {
		return except(err, unix.ENOENT, unix.EACCES)
	}
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if err := unix.Rmdir(dir); !errors.Is(err, unix.EBUSY) || time.Since(start) > 10*time.Second {
			return except(err, unix.ENOENT)
		}
	}
}

// RemoveTree is like os.RemoveAll, but is stopped by neither the modes nor the
// depth of the folders.
func RemoveTree(path string) error { return pathError("remove", path, removeAt(unix.AT_FDCWD, path)) }

func removeAt(parent int, name string) error { return removeBelow(parent, name, -1, 0) }

// removeBelow removes name. So that descriptors do not run out, it moves what
// lies too deep up into top, the first folder, whose loop then finds it.
func removeBelow(parent int, name string, top, depth int) error {
	if err := unix.Unlinkat(parent, name, 0); !errors.Is(err, unix.EISDIR) {
		return except(err, unix.ENOENT)
	}
	pinned, st, err := pin(parent, name)
	if err != nil {
		return except(err, unix.ENOENT)
	}
	defer closeAll(pinned)
	if st.Mode&unix.S_IFMT == unix.S_IFDIR && st.Mode&0o700 != 0o700 {
		_ = unix.Chmod(fdPath(pinned), 0o700) // if this matters, a later step fails
	}
	if depth == 0 {
		top = pinned
	} else if depth > 200 {
		return unix.Renameat(parent, name, top, ".deep"+strconv.FormatUint(st.Ino, 10))
	}
	for {
		err := unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
		if !errors.Is(err, unix.ENOTEMPTY) {
			return except(err, unix.ENOENT)
		}
		if n, err := empty(pinned, top, depth); err != nil {
			return except(err, unix.ENOENT)
		} else if n == 0 { // a sweep and a janitor can be at the same folder
			return except(unix.Unlinkat(parent, name, unix.AT_REMOVEDIR), unix.ENOENT)
		}
	}
}

// empty removes a folder's children, and returns how many it had.
func empty(pinned, top, depth int) (int, error) {
	dir, err := openDir(pinned, ".")
	if err != nil {
		return 0, err
	}
	children, err := readNames(dir)
	closeAll(dir)
	for _, child := range children {
		if err == nil {
			err = removeBelow(pinned, child, top, depth+1)
		}
	}
	return len(children), err
}
