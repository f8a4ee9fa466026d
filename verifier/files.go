package verifier

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/verifier/internal/upkeep"
)

// walk calls visit for each entry at or below name, an absolute path in the
// sandbox. Each header's Name is the entry's path from name: "." for name itself.
func walk(ctx context.Context, box sandbox.Sandbox, name string, visit func(*tar.Header, io.Reader) error) error {
	return upkeep.Pipe(
		func(w io.Writer) error { return box.CopyOut(ctx, name, w) },
		func(r io.Reader) error {
			for tr := tar.NewReader(r); ; {
				h, err := tr.Next()
				if errors.Is(err, io.EOF) {
					return nil
				}
				if err != nil {
					return err
				}
				if h.Name = below(h.Name); h.Typeflag == tar.TypeLink {
					h.Linkname = below(h.Linkname)
				}
				if err := visit(h, tr); err != nil {
					return err
				}
			}
		})
}

// below drops the first element of a path in an archive.
func below(name string) string {
	_, rest, _ := strings.Cut(path.Clean("/" + name)[1:], "/")
	return path.Clean(rest)
}

// absent reports whether an error from a sandbox means that a path leads
// nowhere, which an agent can also bring about by putting a file or a loop of
// links where a folder was.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// An oddFileError says that a path holds something other than a small file.
type oddFileError struct {
	name  string
	limit int64
}

func (e oddFileError) Error() string {
	return fmt.Sprintf("%s is not a plain file of at most %d bytes", e.name, e.limit)
}

func readFile(ctx context.Context, box sandbox.Sandbox, name string, limit int64) (data []byte, err error) {
	err = walk(ctx, box, name, func(h *tar.Header, r io.Reader) (err error) {
		if h.Typeflag != tar.TypeReg || h.Size > limit {
			return oddFileError{name, limit}
		}
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

func checkEmpty(ctx context.Context, box sandbox.Sandbox, dir string) error {
	damage := damagedError{dir + " could not be emptied"}
	err := walk(ctx, box, dir, func(h *tar.Header, _ io.Reader) error {
		if h.Name != "." || h.Typeflag != tar.TypeDir {
			return damage
		}
		return nil
	})
	if absent(err) {
		return damage
	}
	return err
}

// missing reports whether nothing at all, not even a link, has that name.
func missing(ctx context.Context, box sandbox.Sandbox, name string) bool {
	return errors.Is(walk(ctx, box, name, func(*tar.Header, io.Reader) error { return fs.ErrExist }), fs.ErrNotExist)
}

// makeLogs makes folders under /logs, owned by root, or sets their modes.
func makeLogs(ctx context.Context, box sandbox.Sandbox, modes map[string]int64) error {
	var buf bytes.Buffer
	tw := tar.NewWriter(&buf)
	for name, mode := range modes {
		if err := tw.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: mode}); err != nil {
			return err
		}
	}
	if err := tw.Close(); err != nil {
		return err
	}
	return box.CopyIn(ctx, "/logs", &buf)
}
