package dockerfile

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// A source is what COPY reads: the build context, or a sandbox of another stage.
type source interface {
	CopyOut(ctx context.Context, path string, tar io.Writer) error
}

// A visitor receives an entry, named relative to the file or folder being read.
type visitor func(h *tar.Header, content io.Reader) error

// read visits name, which comes first as ".", and everything below it. The
// visitor may stop it with fs.SkipAll.
func read(ctx context.Context, src source, name string, visit visitor) error {
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(src.CopyOut(ctx, name, w))
	}()
	defer func() { _ = r.Close(); <-done }()
	archive := tar.NewReader(r)
	relative := func(entry string) string {
		if entry = path.Join("/", entry); name != "/" {
			_, entry, _ = strings.Cut(entry[1:], "/")
		}
		return path.Join(".", entry)
	}
	for {
		h, err := archive.Next()
		if err == nil {
			if h.Name = relative(h.Name); h.Typeflag == tar.TypeLink {
				h.Linkname = relative(h.Linkname)
			}
			err = visit(h, archive)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, fs.SkipAll) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// follow returns where a chain of links ends, and whether that is a folder.
func follow(ctx context.Context, src source, name string) (target string, isDir bool, err error) {
	for range 40 {
		var first tar.Header
		err := read(ctx, src, name, func(h *tar.Header, _ io.Reader) error {
			first = *h
			return fs.SkipAll
		})
		if err != nil || first.Typeflag != tar.TypeSymlink {
			return name, first.Typeflag == tar.TypeDir, err
		}
		name = Resolve(path.Dir(name), first.Linkname)
	}
	return "", false, fmt.Errorf("%s: too many links", name)
}

// glob returns the paths that match an absolute pattern.
func glob(ctx context.Context, src source, pattern string) ([]string, error) {
	wild := strings.IndexAny(pattern, "*?[")
	if wild < 0 {
		return []string{pattern}, nil
	}
	prefix := path.Dir(pattern[:wild+1])
	dir, _, err := follow(ctx, src, prefix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var matches []string
	err = read(ctx, src, dir, func(h *tar.Header, _ io.Reader) error {
		ok, err := path.Match(pattern, path.Join(prefix, h.Name))
		if ok && h.Name != "." {
			matches = append(matches, path.Join(dir, h.Name))
		}
		return err
	})
	return matches, err
}

// readSource reads one source of a COPY, following it if it is itself a link.
func readSource(ctx context.Context, src source, name string, visit visitor) error {
	target, _, err := follow(ctx, src, name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q is not among the files to copy from; check its name and .dockerignore", name[1:])
	} else if err != nil {
		return err
	}
	return read(ctx, src, target, visit)
}

func hashSource(ctx context.Context, hash io.Writer, src source, pattern string) error {
	names, err := glob(ctx, src, pattern)
	for _, name := range names {
		err = errors.Join(err, readSource(ctx, src, name, func(h *tar.Header, content io.Reader) error {
			_, _ = fmt.Fprintf(hash, "%q %q %c %o %q %d\n", name, h.Name, h.Typeflag, h.Mode, h.Linkname, h.Size)
			_, err := io.Copy(hash, content)
			return err
		}))
	}
	return err
}
