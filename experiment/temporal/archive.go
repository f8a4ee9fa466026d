package temporal

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// putTask stores a task's package, unless the store has it. The archive has a
// digest of its own, since the task's leaves out modes and empty folders.
func (s *store) putTask(ctx context.Context, t *task.Task) (schema.ID, error) {
	file, err := os.CreateTemp("", "assay-task-")
	if err != nil {
		return schema.ID{}, err
	}
	defer discard(file)
	h := sha256.New()
	if err := pack(io.MultiWriter(file, h), t); err != nil {
		return schema.ID{}, err
	}
	id := idOf(h)
	if there, err := s.bucket.Exists(ctx, key(id)); err == nil && there {
		return id, nil
	}
	return id, s.put(ctx, id, file)
}

// getTask unpacks an archive into dir, which it replaces, and loads the task.
func (s *store) getTask(ctx context.Context, id schema.ID, dir string) (*task.Task, error) {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(dir), "download-")
	if err != nil {
		return nil, err
	}
	defer discard(file)
	err = s.get(ctx, id, func() (io.Writer, error) { return io.NewOffsetWriter(file, 0), file.Truncate(0) })
	if err != nil {
		return nil, err
	}
	if err := unpack(file, dir); err != nil {
		return nil, fmt.Errorf("unpacking the task: %w", err)
	}
	return task.Load(dir)
}

func discard(file *os.File) {
	file.Close()
	os.Remove(file.Name())
}

// pack writes the package's files and folders, with no time or owner, so that a
// package has one archive wherever it lies.
func pack(w io.Writer, t *task.Task) error {
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewWriter(w)
	err = fs.WalkDir(root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case name == ".git" && d.IsDir():
			return fs.SkipDir
		case err != nil || name == "." || !d.IsDir() && !t.Has(name):
			return err
		}
		return packEntry(archive, root, name)
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func packEntry(archive *tar.Writer, root *os.Root, name string) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	h := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(info.Mode().Perm())}
	switch {
	case info.IsDir():
		h.Typeflag = tar.TypeDir
		return archive.WriteHeader(h)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		h.Typeflag, h.Linkname = tar.TypeSymlink, filepath.ToSlash(target)
		return archive.WriteHeader(h)
	}
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	h.Size = info.Size()
	if err := archive.WriteHeader(h); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

// unpack writes through an [os.Root], so that no name or link leads outside dir.
func unpack(r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(r); ; {
		h, err := archive.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if err := unpackEntry(root, h, archive); err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, h *tar.Header, content io.Reader) error {
	mode := h.FileInfo().Mode().Perm()
	switch h.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(filepath.FromSlash(h.Linkname), h.Name)
	case tar.TypeDir:
		if err := root.Mkdir(h.Name, 0o700); err != nil {
			return err
		}
		return root.Chmod(h.Name, mode|0o700) // or it could be neither filled nor removed
	case tar.TypeReg:
		file, err := root.OpenFile(h.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close())
	}
	return fmt.Errorf("%s is not a file, folder or link", h.Name)
}
