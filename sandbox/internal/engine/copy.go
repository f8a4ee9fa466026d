package engine

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
)

func (b *box) CopyOut(ctx context.Context, name string, archive io.Writer) error {
	if err := b.closed(); err != nil {
		return err
	}
	name = path.Join("/", name)
	if err := b.container.Get(ctx, name, archive); err != nil {
		return fmt.Errorf("copying %s out of the sandbox: %w", name, err)
	}
	return nil
}

// CopyIn goes through a file, as Docker locks a container for as long as an
// archive takes to arrive, and its source may be that very container.
func (b *box) CopyIn(ctx context.Context, dir string, archive io.Reader) error {
	if err := b.closed(); err != nil {
		return err
	}
	spool, err := os.CreateTemp("", "assay-copy-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	dir = path.Join("/", dir)
	buffered := bufio.NewWriter(spool)
	entries, err := reroot(buffered, archive, dir)
	if err == nil && entries == 0 {
		return dockerfile.MakeDir(ctx, b, dir, "") // no entry's parents would make it
	} else if err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err == nil {
		err = b.container.Put(ctx, spool)
	}
	if err != nil {
		return fmt.Errorf("copying to %s in the sandbox: %w", dir, err)
	}
	return nil
}

// reroot rewrites an archive for dir as one for the root, without its devices
// and its entry for dir itself.
func reroot(to io.Writer, from io.Reader, dir string) (entries int, err error) {
	r, w := tar.NewReader(from), tar.NewWriter(to)
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries, w.Close()
		} else if err != nil {
			return 0, fmt.Errorf("reading the archive: %w", err)
		}
		moved, err := move(h, dir)
		if moved != nil {
			entries++
			if err = w.WriteHeader(moved); err == nil {
				_, err = io.Copy(w, r)
			}
		}
		if err != nil {
			return 0, fmt.Errorf("%q: %w", h.Name, err)
		}
	}
}

// move returns the header of an entry below dir, or nil if it is to be skipped.
func move(h *tar.Header, dir string) (*tar.Header, error) {
	leaves := func(name string) bool { return strings.HasPrefix(path.Clean("./"+name)+"/", "../") }
	if leaves(h.Name) || h.Typeflag == tar.TypeLink && leaves(h.Linkname) {
		return nil, errors.New("the entry leads out of the folder that it is unpacked in")
	}
	name := path.Join(dir, h.Name)
	if name == dir {
		return nil, nil
	}
	moved := &tar.Header{
		Format: tar.FormatPAX, Typeflag: h.Typeflag, Name: name[1:], Linkname: h.Linkname,
		Mode: h.Mode & 0o7777, Uid: h.Uid, Gid: h.Gid, ModTime: h.ModTime,
	}
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		moved.Typeflag, moved.Size = tar.TypeReg, h.Size
	case tar.TypeLink:
		moved.Linkname = path.Join(dir, h.Linkname)[1:]
	case tar.TypeDir, tar.TypeSymlink, tar.TypeFifo:
	default:
		return nil, nil
	}
	return moved, nil
}
