package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// copyTree copies one sandbox's changes to another's, with the owners, times,
// links and markers that give an overlay its meaning. The first may still be
// running, so each of its files is opened once, by descriptor, following no link.
func copyTree(from, to string) error {
	return copier{}.entry(unix.AT_FDCWD, from, to)
}

// A copier maps each inode that has several names to its first copy.
type copier map[uint64]string

func (c copier) entry(dir int, name, to string) error {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil // removed since it was listed
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	kind := stat.Mode & unix.S_IFMT
	if first, seen := c[stat.Ino]; seen && kind == unix.S_IFREG {
		return os.Link(first, to)
	}
	switch kind {
	case unix.S_IFDIR:
		err = c.folder(fd, to)
	case unix.S_IFREG:
		if stat.Nlink > 1 {
			c[stat.Ino] = to
		}
		err = copyFile(fd, to, stat.Size)
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		var n int
		if n, err = unix.Readlinkat(fd, "", target); err == nil {
			err = os.Symlink(string(target[:n]), to)
		}
	case unix.S_IFCHR, unix.S_IFIFO: // the only device is a whiteout
		err = unix.Mknod(to, kind, 0)
	default:
		return nil // a socket is nothing without its process
	}
	if err != nil {
		return err
	}
	return copyAttributes(to, stat)
}

func byDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func (c copier) folder(fd int, to string) error {
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	// An opaque folder hides what the image has under its name.
	const opaque = "user.overlay.opaque"
	value := make([]byte, 8)
	if n, err := unix.Getxattr(byDescriptor(fd), opaque, value); err == nil {
		if err := unix.Setxattr(to, opaque, value[:n], 0); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(byDescriptor(fd))
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return err
	}
	for _, entry := range entries {
		if err := c.entry(fd, entry.Name(), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// copyFile skips holes, or a file that only claims to be huge would fill the disk.
func copyFile(fd int, to string, size int64) error {
	source, err := os.Open(byDescriptor(fd))
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for end := int64(0); end < size && err == nil; {
		var start int64
		if start, err = source.Seek(end, unix.SEEK_DATA); err == nil {
			end, err = source.Seek(start, unix.SEEK_HOLE)
		}
		if err == nil {
			_, err = io.Copy(io.NewOffsetWriter(target, start), io.NewSectionReader(source, start, end-start))
		}
	}
	if errors.Is(err, unix.ENXIO) { // no data is left
		err = nil
	}
	return errors.Join(err, target.Truncate(size), target.Close())
}

func copyAttributes(to string, stat unix.Stat_t) error {
	err := os.Lchown(to, int(stat.Uid), int(stat.Gid))
	if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		err = unix.Chmod(to, stat.Mode&0o7777)
	}
	if err == nil {
		err = unix.UtimesNanoAt(unix.AT_FDCWD, to, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", strings.TrimPrefix(to, Changes), err)
	}
	return nil
}
