//go:build linux

package namespace

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

var (
	kinds = map[byte]helper.Kind{
		tar.TypeReg: helper.File, tar.TypeGNUSparse: helper.File, tar.TypeDir: helper.Dir,
		tar.TypeSymlink: helper.Symlink, tar.TypeLink: helper.Hardlink, tar.TypeFifo: helper.FIFO,
	}
	typeflags = map[helper.Kind]byte{
		helper.File: tar.TypeReg, helper.Dir: tar.TypeDir, helper.Symlink: tar.TypeSymlink, helper.FIFO: tar.TypeFifo,
	}
)

func (b *box) CopyIn(ctx context.Context, dir string, archive io.Reader) error {
	return b.unpack(ctx, helper.OpPut, dir, archive)
}

func (b *box) unpack(ctx context.Context, op helper.Op, dir string, archive io.Reader) error {
	return b.exchange(ctx, op, dir, func(c *call) error {
		r := tar.NewReader(archive)
		for {
			h, err := r.Next()
			if errors.Is(err, io.EOF) {
				return c.Send(&helper.Entry{Kind: helper.End})
			} else if err != nil {
				return fmt.Errorf("reading the archive: %w", err)
			}
			e, err := entryOf(h, op == helper.OpPutLayer)
			if e != nil {
				if err = c.Send(e); err == nil && e.Kind == helper.File {
					_, err = io.CopyN(c, r, e.Size)
				}
			}
			if err != nil {
				return fmt.Errorf("%q: %w", h.Name, err)
			}
		}
	})
}

// entryOf translates a header. It returns nil for what is skipped: devices, the
// top folder itself, and what a layer holds for /dev and /proc.
func entryOf(h *tar.Header, layer bool) (*helper.Entry, error) {
	e := &helper.Entry{
		Kind: kinds[h.Typeflag], Name: path.Clean("./" + h.Name), Link: h.Linkname, Mode: uint32(h.Mode & 0o7777),
		UID: h.Uid, GID: h.Gid, Size: h.Size, Sec: h.ModTime.Unix(), Nsec: int64(h.ModTime.Nanosecond()),
	}
	top, _, _ := strings.Cut(e.Name, "/")
	if top == ".." || e.Kind == helper.Hardlink && strings.HasPrefix(path.Clean("./"+e.Link), "../") {
		return nil, errors.New("the entry leads out of the folder that it is unpacked in")
	}
	if layer {
		dir, base := path.Split(e.Name)
		hidden, whiteout := strings.CutPrefix(base, ".wh.")
		switch {
		case top == "dev" || top == "proc" || top == ".wh.dev" || top == ".wh.proc":
			return nil, nil
		case hidden == ".wh..opq":
			return &helper.Entry{Kind: helper.Opaque, Name: dir}, nil
		case whiteout && (hidden == "" || hidden == "." || hidden == ".."):
			return nil, errors.New("the whiteout names no file")
		case whiteout:
			return &helper.Entry{Kind: helper.Whiteout, Name: dir + hidden}, nil
		}
	}
	if e.Kind == helper.End || e.Name == "." {
		return nil, nil
	}
	return e, nil
}

func (b *box) CopyOut(ctx context.Context, name string, archive io.Writer) error {
	w := tar.NewWriter(archive)
	err := b.exchange(ctx, helper.OpGet, name, func(c *call) error {
		for {
			var e helper.Entry
			if err := c.Receive(&e); err != nil {
				return b.lost(err)
			} else if e.Kind == helper.End {
				return nil
			}
			if e.Kind == helper.Dir {
				e.Name += "/"
			}
			err := w.WriteHeader(&tar.Header{
				Typeflag: typeflags[e.Kind], Name: e.Name, Linkname: e.Link, Mode: int64(e.Mode),
				Uid: e.UID, Gid: e.GID, Size: e.Size, ModTime: time.Unix(e.Sec, 0),
			})
			if err == nil {
				_, err = io.CopyN(w, c, e.Size)
			}
			if errors.Is(err, io.EOF) {
				return b.lost(err)
			} else if err != nil {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	return w.Close()
}
