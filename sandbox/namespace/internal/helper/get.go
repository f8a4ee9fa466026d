//go:build linux

package helper

import (
	"errors"
	"io"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// get sends a file or folder as entries, then End. It follows no link in the
// last element of name or below it.
func get(conn *Conn, name string) error {
	return errors.Join(pathError("read", name, getRoot(conn, name)), conn.Send(&Entry{Kind: End}))
}

func getRoot(conn *Conn, name string) error {
	parent, err := resolveDir(path.Dir(name))
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return unix.ENOENT
	}
	if err != nil {
		return err
	}
	defer closeAll(parent)
	base := path.Base(name)
	if base == "/" {
		base = "."
	}
	return send(conn, parent, base, base, 0)
}

func send(conn *Conn, parent int, base, name string, depth int) error {
	fd, st, err := pin(parent, base)
	if err != nil {
		return err
	}
	defer closeAll(fd)
	// The helper can read more of /proc than any command may.
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err != nil || fs.Type == unix.PROC_SUPER_MAGIC {
		return err
	}
	e := &Entry{Name: name, Mode: st.Mode & 0o7777, UID: int(st.Uid), GID: int(st.Gid)}
	e.Sec, e.Nsec = st.Mtim.Unix()
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Kind, e.Size = File, st.Size
		return sendFile(conn, fd, e)
	case unix.S_IFDIR:
		e.Kind = Dir
		return sendDir(conn, fd, e, depth)
	case unix.S_IFLNK:
		e.Kind = Symlink
		if e.Link, err = readLink(fd); err != nil {
			return err
		}
	case unix.S_IFIFO:
		e.Kind = FIFO
	default:
		return nil // sockets and devices mean nothing elsewhere
	}
	return conn.Send(e)
}

// sendFile sends exactly e.Size bytes, even of a file that is changing.
func sendFile(conn *Conn, pinned int, e *Entry) error {
	fd, err := reopen(pinned)
	if err != nil {
		return err
	}
	defer closeAll(fd)
	if err := conn.Send(e); err != nil {
		return err
	}
	n, readErr := io.Copy(conn, io.LimitReader(rawFile(fd), e.Size))
	_, err = io.CopyN(conn, zeros{}, e.Size-n)
	return errors.Join(readErr, err)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func sendDir(conn *Conn, pinned int, e *Entry, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	dir, err := reopen(pinned)
	if err != nil {
		return err
	}
	defer closeAll(dir)
	children, err := readNames(dir)
	if err != nil {
		return err
	}
	if err := conn.Send(e); err != nil {
		return err
	}
	slices.Sort(children)
	for _, child := range children {
		if err := except(send(conn, dir, child, path.Join(e.Name, child), depth+1), unix.ENOENT); err != nil {
			return err
		}
	}
	return nil
}
