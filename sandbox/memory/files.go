package memory

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
)

type file struct {
	kind     byte // as in a tar header
	mode     int64
	uid, gid int
	data     []byte
	target   string // of a symbolic link
}

var folder = file{kind: tar.TypeDir, mode: 0o755}

// ReadFile returns a plain file. Here and in WriteFile and RemoveAll, a relative
// name starts at the working folder.
func (s *Sandbox) ReadFile(name string) ([]byte, error) {
	f, err := s.get(s.abs(name))
	if err == nil && f.kind != tar.TypeReg {
		err = &fs.PathError{Op: "read", Path: name, Err: fs.ErrInvalid}
	}
	return bytes.Clone(f.data), err
}

// WriteFile writes a plain file, and makes the folders above it.
func (s *Sandbox) WriteFile(name string, data []byte) error {
	return s.put(s.abs(name), file{kind: tar.TypeReg, mode: 0o644, data: bytes.Clone(data)})
}

// RemoveAll removes a file, or a folder with all that it holds.
func (s *Sandbox) RemoveAll(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.files, func(full string, _ file) bool { return full != "/" && within(full, s.abs(name)) })
}

func (s *Sandbox) abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(s.info.WorkDir, name)
}

func within(name, dir string) bool {
	return name == dir || dir == "/" || strings.HasPrefix(name, dir+"/")
}

func (s *Sandbox) get(name string) (file, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, ok := s.files[name]
	switch {
	case s.files == nil:
		return f, errClosed
	case !ok:
		return f, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return f, nil
}

func (s *Sandbox) put(name string, f file) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		return errClosed
	}
	if s.files[name].kind == tar.TypeDir && f.kind != tar.TypeDir {
		return &fs.PathError{Op: "write", Path: name, Err: syscall.EISDIR}
	}
	var missing []string
	for dir := path.Dir(name); s.files[dir].kind != tar.TypeDir; dir = path.Dir(dir) {
		if _, exists := s.files[dir]; exists {
			return &fs.PathError{Op: "write", Path: name, Err: syscall.ENOTDIR}
		}
		missing = append(missing, dir)
	}
	for _, dir := range missing {
		s.files[dir] = folder
	}
	s.files[name] = f
	return nil
}

// CopyIn implements [sandbox.Sandbox]. A hard link becomes a copy.
func (s *Sandbox) CopyIn(ctx context.Context, dir string, archive io.Reader) error {
	dir = path.Join("/", dir)
	if _, err := s.get(dir); err != nil {
		if err := s.put(dir, folder); err != nil {
			return err
		}
	}
	for r := tar.NewReader(archive); ctx.Err() == nil; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		f := file{kind: h.Typeflag, mode: h.Mode, uid: h.Uid, gid: h.Gid, target: h.Linkname}
		if h.Typeflag == tar.TypeLink {
			f, err = s.get(path.Join(dir, h.Linkname))
		} else {
			f.data, err = io.ReadAll(r)
		}
		if err == nil {
			err = s.put(path.Join(dir, h.Name), f)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// CopyOut implements [sandbox.Sandbox].
func (s *Sandbox) CopyOut(ctx context.Context, name string, archive io.Writer) error {
	files, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	name = path.Join("/", name)
	if _, ok := files[name]; !ok {
		return &fs.PathError{Op: "copy", Path: name, Err: fs.ErrNotExist}
	}
	w := tar.NewWriter(archive)
	for _, full := range slices.Sorted(maps.Keys(files)) {
		if !within(full, name) {
			continue
		}
		f := files[full]
		h := &tar.Header{
			Name:     path.Join(".", strings.TrimPrefix(full, path.Dir(name))),
			Typeflag: f.kind, Mode: f.mode, Uid: f.uid, Gid: f.gid, Size: int64(len(f.data)), Linkname: f.target,
		}
		if f.kind == tar.TypeDir {
			h.Name += "/"
		}
		if err := w.WriteHeader(h); err != nil {
			return err
		}
		if _, err := w.Write(f.data); err != nil {
			return err
		}
	}
	return w.Close()
}
