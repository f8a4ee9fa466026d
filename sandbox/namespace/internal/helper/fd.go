//go:build linux

package helper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the nesting of folders that are copied. Each level holds
// descriptors and stack.
const maxDepth = 1000

var errTooDeep = fmt.Errorf("folders are nested more than %d deep: %w", maxDepth, unix.ENAMETOOLONG)

// A rawFile is a blocking descriptor, without the poller of an os.File.
type rawFile int

func (f rawFile) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(int(f), p)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0 && len(p) > 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (f rawFile) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		n, err := unix.Write(int(f), p[done:])
		if err == nil {
			done += n
		} else if !errors.Is(err, unix.EINTR) {
			return done, err
		}
	}
	return len(p), nil
}

func (f rawFile) close() { closeAll(int(f)) }

func closeAll(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}

// fdPath names an open descriptor, for calls that take only paths.
func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// resolve opens a path that the sandbox controls. It follows links, except for
// those of /proc that lead to the helper's own descriptors and program.
func resolve(path string, flags int) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   uint64(flags | unix.O_CLOEXEC),
		Resolve: unix.RESOLVE_NO_MAGICLINKS,
	})
}

func resolveDir(path string) (int, error) { return resolve(path, unix.O_PATH|unix.O_DIRECTORY) }

// openDir opens a folder for reading, and refuses a link.
func openDir(parent int, name string) (int, error) {
	return unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

// pin holds whatever name is now, without following or opening it, so that a
// running process cannot swap it between a look and a use.
func pin(parent int, name string) (int, *unix.Stat_t, error) {
	fd, err := unix.Openat(parent, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, nil, err
	}
	st := new(unix.Stat_t)
	if err := unix.Fstat(fd, st); err != nil {
		closeAll(fd)
		return -1, nil, err
	}
	return fd, st, nil
}

// reopen opens a pinned file or folder for reading.
func reopen(pinned int) (int, error) {
	return unix.Open(fdPath(pinned), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
}

func readLink(pinned int) (string, error) {
	buf := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(pinned, "", buf)
	return string(buf[:max(n, 0)]), err
}

// readNames lists an open folder. One that has been removed is empty.
func readNames(dir int) ([]string, error) {
	var names []string
	buf := make([]byte, 4096)
	for {
		n, err := unix.ReadDirent(dir, buf)
		if n == 0 || errors.Is(err, unix.ENOENT) {
			return names, nil
		}
		if err != nil {
			return nil, err
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

func listDir(path string) ([]string, error) {
	dir, err := openDir(unix.AT_FDCWD, path)
	if err != nil {
		return nil, pathError("list", path, err)
	}
	defer closeAll(dir)
	return readNames(dir)
}

func writeFile(path, content string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = rawFile(fd).Write([]byte(content))
		closeAll(fd)
	}
	return pathError("write", path, err)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: op, Path: path, Err: err}
}

// except returns err unless it is one of the harmless ones.
func except(err error, harmless ...unix.Errno) error {
	for _, errno := range harmless {
		if errors.Is(err, errno) {
			return nil
		}
	}
	return err
}
