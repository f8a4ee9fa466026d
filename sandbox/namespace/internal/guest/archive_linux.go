package guest

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// resolve follows links by their text. The kernel would follow those of /proc to
// what they stand for, which for this process may be the host's.
func resolve(dir string) (string, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) && dir != "/" {
		if resolved, err = resolve(filepath.Dir(dir)); err == nil {
			resolved = filepath.Join(resolved, filepath.Base(dir))
			err = os.Mkdir(resolved, 0o755)
		}
	}
	return resolved, err
}

// unpack extracts an archive under dir. An entry replaces whatever has its name,
// except that a folder joins a folder, or a link to one.
func unpack(dir string, archive io.Reader) error {
	if _, err := resolve(dir); err != nil {
		return err
	}
	r, owners := tar.NewReader(bufio.NewReader(archive)), !singleUser()
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the archive: %w", err)
		}
		if !filepath.IsLocal(filepath.Join(".", h.Name)) {
			return fmt.Errorf("the archive's entry %q lies outside it", h.Name)
		}
		path := filepath.Join(dir, h.Name)
		if path == dir || h.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		parent, err := resolve(filepath.Dir(path))
		if err == nil {
			err = create(filepath.Join(parent, filepath.Base(path)), dir, h, r, owners)
		}
		if err != nil {
			return err
		}
	}
}

func create(path, dir string, h *tar.Header, content io.Reader, owners bool) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() && h.Typeflag == tar.TypeDir {
		return nil
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	var err error
	switch h.Typeflag {
	case tar.TypeDir:
		err = os.Mkdir(path, 0o700)
	case tar.TypeReg:
		err = writeNew(path, content)
	case tar.TypeSymlink:
		err = os.Symlink(h.Linkname, path)
	case tar.TypeLink:
		return os.Link(filepath.Join(dir, h.Linkname), path)
	default:
		return fmt.Errorf("the archive's entry %q is neither a file, a folder nor a link", h.Name)
	}
	if err == nil && owners && max(h.Uid, h.Gid) <= MaxID {
		err = os.Lchown(path, h.Uid, h.Gid)
	}
	if err != nil || h.Typeflag == tar.TypeSymlink {
		return err
	}
	return errors.Join(unix.Chmod(path, uint32(h.Mode&0o7777)), os.Chtimes(path, h.ModTime, h.ModTime))
}

func writeNew(path string, content io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// pack archives the files, folders and links at path. A link at path is not followed.
func pack(path string, archive io.Writer) error {
	parent, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(archive)
	w := tar.NewWriter(buffer)
	err = filepath.Walk(filepath.Join(parent, filepath.Base(path)), func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if path == "/proc" || path == "/dev" {
			return filepath.SkipDir
		}
		name, _ := filepath.Rel(parent, path)
		return add(w, name, path, info)
	})
	if err != nil {
		return err
	}
	return errors.Join(w.Close(), buffer.Flush())
}

func add(w *tar.Writer, name, path string, info fs.FileInfo) (err error) {
	stat := info.Sys().(*syscall.Stat_t)
	h := &tar.Header{Name: name, Mode: int64(stat.Mode & 0o7777), Uid: int(stat.Uid), Gid: int(stat.Gid), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		h.Typeflag, h.Name = tar.TypeDir, name+"/"
	case fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = os.Readlink(path); err != nil {
			return err
		}
	case 0:
		h.Typeflag, h.Size = tar.TypeReg, info.Size()
	default:
		return nil
	}
	if err := w.WriteHeader(h); err != nil || h.Size == 0 {
		return err
	}
	f, err := openRegular(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyN(w, f, h.Size)
	return err
}
