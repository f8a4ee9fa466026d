package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
)

// A Layered Container hands its files to a fork as a layer of an image. There,
// a write to one of a file's hard links would not show in the others.
type Layered interface {
	// Created returns when the container was made, by the daemon's clock.
	Created(context.Context) (time.Time, error)
}

// relink makes again, in a fork's own layer, the hard links that have been made
// since parent was. It needs GNU find, and without that changes nothing.
func (b *box) relink(ctx context.Context, parent Layered) error {
	since, err := parent.Created(ctx)
	if err != nil {
		return err
	}
	found, err := b.Exec(ctx, sandbox.Command{
		Args: []string{
			"find", "/", "-xdev", "-type", "f", "-links", "+1", "-newerct", fmt.Sprintf("@%d.%09d", since.Unix(), since.Nanosecond()),
			"-printf", `%i %m %U %G %Ts %p\0`,
		},
		User: "0", Dir: "/", Env: map[string]string{"PATH": dockerfile.DefaultPath}, Timeout: patience, MaxOutput: 64 << 20,
	})
	if err != nil || found.ExitCode != 0 {
		return err
	}
	archive, err := linkArchive(found.Stdout.Head)
	if err != nil || archive.Len() == 0 {
		return err
	}
	return b.CopyIn(ctx, "/", archive)
}

// linkArchive links every listed name of a file to its first. It is empty if
// there is nothing to link.
func linkArchive(listing []byte) (*bytes.Buffer, error) {
	archive, firsts := new(bytes.Buffer), map[uint64]string{}
	w := tar.NewWriter(archive)
	for record := range strings.SplitAfterSeq(string(listing), "\x00") {
		facts, name, _ := strings.Cut(record, "/")
		name, whole := strings.CutSuffix(name, "\x00")
		var inode uint64
		var modified int64
		h := tar.Header{Typeflag: tar.TypeLink, Name: name}
		if _, err := fmt.Sscanf(facts, "%d %o %d %d %d", &inode, &h.Mode, &h.Uid, &h.Gid, &modified); err != nil || !whole {
			continue
		}
		if h.Linkname, h.ModTime = firsts[inode], time.Unix(modified, 0); h.Linkname == "" {
			firsts[inode] = name
		} else if err := w.WriteHeader(&h); err != nil {
			return nil, err
		}
	}
	if archive.Len() == 0 {
		return archive, nil
	}
	return archive, w.Close()
}
