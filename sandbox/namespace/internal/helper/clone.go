//go:build linux

package helper

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// cloneTree copies another sandbox's upper layer, with the whiteouts and
// attributes by which the overlay records deletions. The host's files are in
// view here and the source's processes are alive, so each step goes by
// descriptor and follows no link.
//
// A copy of only a selection is made to lie over its source.
func cloneTree(from, to string, only selection) error {
	c := cloner{links: map[uint64]string{}}
	if err := c.copy(unix.AT_FDCWD, from, unix.AT_FDCWD, place{to, to, 0, only, false}); err != nil {
		return fmt.Errorf("copying the sandbox's files: %w", err)
	}
	return nil
}

type cloner struct {
	links map[uint64]string // the first copy of each file that has several names
}

// A place is where a copy goes.
type place struct {
	name, full string
	depth      int
	only       selection
	covers     bool // it is all of something that a lower layer has too
}

func (c *cloner) copy(fromDir int, from string, toDir int, at place) error {
	to := at.name
	pinned, st, err := pin(fromDir, from)
	if err != nil {
		return err
	}
	defer closeAll(pinned)
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		err = c.copyDir(pinned, toDir, at)
	case unix.S_IFREG:
		if first, ok := c.links[st.Ino]; ok && st.Nlink > 1 && unix.Linkat(unix.AT_FDCWD, first, toDir, to, 0) == nil {
			return nil
		}
		if st.Nlink > 1 {
			c.links[st.Ino] = at.full
		}
		err = copyFile(pinned, toDir, to, st.Size)
	case unix.S_IFLNK:
		var target string
		if target, err = readLink(pinned); err == nil {
			err = unix.Symlinkat(target, toDir, to)
		}
	default: // a FIFO, a socket, or the device 0:0 that is a whiteout
		err = unix.Mknodat(toDir, to, st.Mode, 0)
	}
	if err != nil {
		return err
	}
	e := Entry{Mode: st.Mode, UID: int(st.Uid), GID: int(st.Gid)}
	e.Sec, e.Nsec = st.Mtim.Unix()
	return describe(toDir, to, &e)
}

func (c *cloner) copyDir(pinned, toDir int, at place) error {
	if at.depth > maxDepth {
		return errTooDeep
	}
	src, err := reopen(pinned)
	if err != nil {
		return err
	}
	defer closeAll(src)
	if err := unix.Mkdirat(toDir, at.name, 0o700); err != nil {
		return err
	}
	dst, err := openDir(toDir, at.name)
	if err != nil {
		return err
	}
	defer closeAll(dst)
	children, err := readNames(src)
	if err != nil {
		return err
	}
	for _, child := range children {
		only, selected := at.only[child]
		if at.only != nil && !selected {
			continue
		}
		next := place{child, at.full + "/" + child, at.depth + 1, only, selected && only == nil}
		if err := except(c.copy(src, child, dst, next), unix.ENOENT); err != nil {
			return err
		}
	}
	if at.covers || at.only == nil && isOpaque(src) {
		if err := unix.Fsetxattr(dst, opaque, []byte("y"), 0); err != nil {
			return err
		}
	}
	return copyAttributes(src, dst)
}

// copyFile keeps holes, so a huge sparse file costs nothing.
func copyFile(pinned, toDir int, to string, size int64) error {
	src, err := reopen(pinned)
	if err != nil {
		return err
	}
	defer closeAll(src)
	dst, err := unix.Openat(toDir, to, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	defer closeAll(dst)
	for at := int64(0); at < size; {
		n, err := copyExtent(src, dst, &at, size)
		if err := except(err, unix.ENXIO); err != nil { // ENXIO: only a hole is left
			return err
		}
		if n <= 0 {
			break
		}
	}
	return errors.Join(unix.Ftruncate(dst, size), copyAttributes(src, dst))
}

// copyExtent copies some of the next run of data, and advances at past it.
func copyExtent(src, dst int, at *int64, size int64) (int, error) {
	start, err := unix.Seek(src, *at, unix.SEEK_DATA)
	if err != nil || start >= size {
		return 0, err
	}
	end, err := unix.Seek(src, start, unix.SEEK_HOLE)
	if err != nil {
		return 0, err
	}
	*at = start
	return unix.CopyFileRange(src, at, dst, &start, int(min(min(end, size)-start, 1<<30)), 0)
}

func copyAttributes(src, dst int) error {
	size, err := unix.Flistxattr(src, nil)
	if size <= 0 {
		return except(err, unix.ENOTSUP)
	}
	buf := make([]byte, 64<<10) // the kernel's limit for a list and for a value
	if size, err = unix.Flistxattr(src, buf); err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(buf[:size]), "\x00") {
		// The overlay's own attributes tie a file to the mount that wrote it.
		tied := strings.HasPrefix(name, "user.overlay.")
		if tied || !strings.HasPrefix(name, "user.") && !strings.HasPrefix(name, "system.posix_acl") {
			continue
		}
		if size, err = unix.Fgetxattr(src, name, buf); err == nil {
			err = unix.Fsetxattr(dst, name, buf[:size], 0)
		}
		if err := except(err, unix.ENODATA); err != nil {
			return err
		}
	}
	return nil
}
