//go:build linux

package helper

import (
	"errors"
	"io"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// An unpacker writes entries. It runs inside the sandbox's root, so no name or
// link in them can lead to the host.
type unpacker struct {
	conn    *Conn
	base    string
	layer   bool
	written map[string]bool // in a layer: the paths that whiteouts must spare
	dirs    []Entry         // their times are set last, as filling them changes those
}

func put(conn *Conn, base string, layer bool) error {
	u := unpacker{conn: conn, base: base, layer: layer, written: map[string]bool{}}
	dir, err := makeDirs(base, 0)
	if err != nil {
		return pathError("create", base, err)
	}
	closeAll(dir)
	for {
		var e Entry
		if err := conn.Receive(&e); err != nil {
			return err
		}
		if e.Kind == End {
			break
		}
		e.Name = path.Join(base, e.Name)
		if err := u.apply(&e); err != nil {
			return pathError("write", e.Name, err)
		}
	}
	for _, e := range slices.Backward(u.dirs) {
		if dir, err := resolveDir(e.Name); err == nil { // a later entry may have replaced it
			_ = setTime(dir, ".", e.Sec, e.Nsec)
			closeAll(dir)
		}
	}
	return nil
}

// makeDirs opens a folder, creating it and its parents if need be. Where a link
// points at nothing yet, it creates the link's target.
func makeDirs(name string, links int) (int, error) {
	fd, err := resolveDir(name)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	parent, err := makeDirs(path.Dir(name), links)
	if err != nil {
		return -1, err
	}
	defer closeAll(parent)
	buf := make([]byte, unix.PathMax)
	if n, err := unix.Readlinkat(parent, path.Base(name), buf); err == nil && links < 40 {
		target := string(buf[:n])
		if !path.IsAbs(target) {
			target = path.Dir(name) + "/" + target
		}
		return makeDirs(path.Clean(target), links+1)
	}
	if err := except(unix.Mkdirat(parent, path.Base(name), 0o755), unix.EEXIST); err != nil {
		return -1, err
	}
	return resolveDir(name)
}

func (u *unpacker) apply(e *Entry) error {
	switch e.Kind {
	case Whiteout:
		return u.hide(e.Name)
	case Opaque:
		return u.hideChildren(e.Name)
	}
	for name := e.Name; u.layer && !u.written[name]; name = path.Dir(name) {
		u.written[name] = true
	}
	parent, err := makeDirs(path.Dir(e.Name), 0)
	if err != nil {
		return err
	}
	defer closeAll(parent)
	name := path.Base(e.Name)
	if e.Kind == Dir {
		return u.makeDir(parent, name, e)
	}
	// Whatever is there is replaced, never written through.
	if err := removeAt(parent, name); err != nil {
		return err
	}
	switch e.Kind {
	case Hardlink:
		return hardlink(path.Join(u.base, e.Link), parent, name)
	case Symlink:
		err = unix.Symlinkat(e.Link, parent, name)
	case FIFO:
		err = unix.Mknodat(parent, name, unix.S_IFIFO|0o600, 0)
	default:
		err = u.makeFile(parent, name, e.Size)
	}
	if err != nil {
		return err
	}
	return describe(parent, name, e)
}

func (u *unpacker) makeDir(parent int, name string, e *Entry) error {
	var st unix.Stat_t
	if unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		// A copy goes through a link to a folder, such as /bin; a layer replaces it.
		if dir, err := resolveDir(e.Name); err == nil {
			if closeAll(dir); !u.layer {
				return nil
			}
		}
		if err := removeAt(parent, name); err != nil {
			return err
		}
		if err := except(unix.Mkdirat(parent, name, 0o700), unix.EEXIST); err != nil {
			return err
		}
	}
	u.dirs = append(u.dirs, *e)
	return describe(parent, name, e)
}

func (u *unpacker) makeFile(parent int, name string, size int64) error {
	fd, err := unix.Openat(parent, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	defer closeAll(fd)
	_, err = io.CopyN(rawFile(fd), u.conn, size)
	return err
}

func hardlink(target string, parent int, name string) error {
	from, err := resolveDir(path.Dir(target))
	if err != nil {
		return err
	}
	defer closeAll(from)
	return unix.Linkat(from, path.Base(target), parent, name, 0)
}

// describe sets a file's owner, mode and time. An owner that the sandbox's user
// namespace lacks leaves the file to root.
func describe(parent int, name string, e *Entry) error {
	fd, st, err := pin(parent, name)
	if err != nil {
		return err
	}
	defer closeAll(fd)
	if err := except(unix.Fchownat(fd, "", e.UID, e.GID, unix.AT_EMPTY_PATH), unix.EINVAL); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFLNK {
		if err := unix.Chmod(fdPath(fd), e.Mode&0o7777); err != nil {
			return err
		}
	}
	return setTime(parent, name, e.Sec, e.Nsec)
}

func setTime(parent int, name string, sec, nsec int64) error {
	t := unix.NsecToTimespec(sec*1e9 + nsec)
	return unix.UtimesNanoAt(parent, name, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW)
}

// hide removes what earlier layers put at name. A whiteout never applies to its
// own layer, wherever it stands in the archive.
func (u *unpacker) hide(name string) error {
	if u.written[name] {
		return u.hideChildren(name)
	}
	parent, err := resolveDir(path.Dir(name))
	if err != nil {
		return except(err, unix.ENOENT, unix.ENOTDIR)
	}
	defer closeAll(parent)
	return removeAt(parent, path.Base(name))
}

func (u *unpacker) hideChildren(name string) error {
	dir, err := resolve(name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW)
	if err != nil {
		return except(err, unix.ENOENT, unix.ENOTDIR, unix.ELOOP)
	}
	children, err := readNames(dir)
	closeAll(dir)
	for _, child := range children {
		if child = path.Join(name, child); err == nil && child != "/proc" && child != "/dev" {
			err = u.hide(child)
		}
	}
	return err
}
