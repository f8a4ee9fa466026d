package containerd

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"syscall"
	"time"

	"github.com/containerd/containerd/v2/pkg/archive"
	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox/internal/engine"
)

// inside calls f on a thread whose root is the container's, so that no link can
// lead it to the host, however the files change meanwhile.
func (c *container) inside(f func() error) error {
	return onNewThread(func() error {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		if err := errors.Join(os.NewSyscallError("chroot", unix.Chroot(c.root())), unix.Chdir("/")); err != nil {
			return err
		}
		unix.Umask(0o022)
		return f()
	})
}

// onNewThread calls f on a thread that ends with it, so f may change that thread.
func onNewThread(f func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread never ends, and /proc/self is its view. Hold it, to get another.
			defer runtime.UnlockOSThread()
			done <- onNewThread(f)
			return
		}
		done <- f()
	}()
	return <-done
}

func (c *container) Put(ctx context.Context, files io.ReadSeeker) error {
	noWhiteouts := archive.WithConvertWhiteout(func(*tar.Header, string) (bool, error) { return true, nil })
	keepLinks := archive.WithFilter(func(h *tar.Header) (bool, error) { return h.Typeflag != tar.TypeDir || !isLinkToFolder(h.Name), nil })
	return c.inside(func() error {
		_, err := archive.Apply(ctx, "/", bufio.NewReader(files), noWhiteouts, keepLinks)
		return err
	})
}

func isLinkToFolder(name string) bool {
	if _, err := os.Readlink(name); err != nil {
		return false
	}
	target, err := os.Stat(name)
	return err == nil && target.IsDir()
}

// Get goes through a pipe, since the caller's writer must not run inside.
func (c *container) Get(ctx context.Context, name string, to io.Writer) error {
	return engine.Pipe(func(w io.Writer) error {
		return c.inside(func() error {
			out := tar.NewWriter(w)
			if err := pack(ctx, out, name, path.Base("."+name)); errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
				return fs.ErrNotExist
			} else if err != nil {
				return err
			}
			return out.Close()
		})
	}, func(r io.Reader) error {
		_, err := io.Copy(to, r)
		return err
	})
}

// pack writes a file or folder under the name as. It fills in headers itself:
// tar.FileInfoHeader looks owners up, which can load libraries from the container.
func pack(ctx context.Context, out *tar.Writer, name, as string) error {
	info, err := os.Lstat(name)
	if err = errors.Join(ctx.Err(), err); err != nil {
		return err
	}
	st := info.Sys().(*syscall.Stat_t)
	h := &tar.Header{Name: as, Mode: int64(st.Mode & 0o7777), Uid: int(st.Uid), Gid: int(st.Gid), ModTime: info.ModTime().Truncate(time.Second)}
	switch info.Mode().Type() {
	case 0:
		h.Typeflag, h.Size = tar.TypeReg, info.Size()
		return packFile(out, name, h)
	case fs.ModeDir:
		h.Typeflag, h.Name = tar.TypeDir, as+"/"
		return packFolder(ctx, out, name, h)
	case fs.ModeSymlink:
		h.Typeflag = tar.TypeSymlink
		if h.Linkname, err = os.Readlink(name); err != nil {
			return err
		}
	case fs.ModeNamedPipe:
		h.Typeflag = tar.TypeFifo
	default:
		return nil // sockets and devices mean nothing elsewhere
	}
	return out.WriteHeader(h)
}

func packFile(out *tar.Writer, name string, h *tar.Header) error {
	// It may have become a link or a pipe by now.
	f, err := os.OpenFile(name, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.Join(err, fs.ErrNotExist)
	}
	if err := out.WriteHeader(h); err != nil {
		return err
	}
	if _, err = io.CopyN(out, f, h.Size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read", name)
	}
	return err
}

func packFolder(ctx context.Context, out *tar.Writer, name string, h *tar.Header) error {
	children, err := os.ReadDir(name)
	if err != nil {
		return err
	}
	if err := out.WriteHeader(h); err != nil {
		return err
	}
	for _, child := range children {
		if err := pack(ctx, out, path.Join(name, child.Name()), path.Join(h.Name, child.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
