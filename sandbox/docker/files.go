package docker

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/assay-eval/assay/sandbox/internal/engine"
)

// leadsNowhere matches the daemon's words for a path through a file or a loop of
// links, which it sends with no status of their own.
var leadsNowhere = regexp.MustCompile(`not a directory|too many (levels of symbolic )?links`)

func (c *container) Get(ctx context.Context, name string, archive io.Writer) error {
	result, err := c.CopyFromContainer(ctx, c.ID, client.CopyFromContainerOptions{SourcePath: name})
	if errdefs.IsNotFound(err) || err != nil && leadsNowhere.MatchString(err.Error()) {
		// A missing container gives the same status as a missing file.
		if _, err := c.ContainerInspect(ctx, c.ID, client.ContainerInspectOptions{}); err != nil {
			return err
		}
		return fs.ErrNotExist
	} else if err != nil {
		return err
	}
	defer result.Content.Close()
	link := result.Stat.Mode&fs.ModeSymlink != 0
	return rewrite(archive, result.Content, func(h *tar.Header) (keep, last bool) {
		// Podman follows a final link, and does not end a folder's name with a slash.
		if link && h.Typeflag != tar.TypeSymlink {
			*h = tar.Header{Typeflag: tar.TypeSymlink, Name: path.Base(name), Linkname: result.Stat.LinkTarget, Mode: 0o777, ModTime: result.Stat.Mtime}
		} else if h.Typeflag == tar.TypeDir {
			h.Name, h.Format = strings.TrimSuffix(h.Name, "/")+"/", tar.FormatUnknown
		}
		return true, link
	})
}

// rewrite copies the entries that edit keeps, up to the one that it calls the last.
func rewrite(to io.Writer, from io.Reader, edit func(*tar.Header) (keep, last bool)) error {
	w := tar.NewWriter(to)
	err := eachEntry(from, func(h *tar.Header, content io.Reader) (err error) {
		keep, last := edit(h)
		if keep {
			if err = w.WriteHeader(h); err == nil {
				_, err = io.CopyN(w, content, h.Size)
			}
		}
		if err == nil && last {
			return fs.SkipAll
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.SkipAll) {
		return err
	}
	return w.Close()
}

func (c *container) Put(ctx context.Context, archive io.ReadSeeker) error {
	links, err := c.linkedFolders(ctx, archive)
	if err != nil {
		return err
	}
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return engine.Pipe(func(to io.Writer) error {
		return rewrite(to, archive, func(h *tar.Header) (keep, last bool) { return h.Typeflag != tar.TypeDir || !links[h.Name], false })
	}, func(r io.Reader) error {
		_, err := c.CopyToContainer(ctx, c.ID, client.CopyToContainerOptions{DestinationPath: "/", Content: r, AllowOverwriteDirWithFile: true})
		return err
	})
}

// linkedFolders returns the archive's folders that are links to folders in the
// container. Docker would replace such a link, and /bin is often one.
func (c *container) linkedFolders(ctx context.Context, archive io.Reader) (map[string]bool, error) {
	links, missing := map[string]bool{}, map[string]bool{}
	stat := func(name string) (client.ContainerStatPathResult, error) {
		return c.ContainerStatPath(ctx, c.ID, client.ContainerStatPathOptions{Path: path.Join("/", name)})
	}
	return links, eachEntry(archive, func(h *tar.Header, _ io.Reader) error {
		if h.Typeflag != tar.TypeDir {
			return nil
		}
		if missing[h.Name] = missing[path.Dir(h.Name)]; missing[h.Name] {
			return nil
		}
		found, err := stat(h.Name)
		if err == nil && found.Stat.Mode&fs.ModeSymlink != 0 {
			found, err = stat(found.Stat.LinkTarget)
			links[h.Name] = err == nil && found.Stat.Mode.IsDir()
		}
		missing[h.Name] = err != nil // if the daemon has failed, the copy will say so
		return nil
	})
}

func eachEntry(archive io.Reader, visit func(*tar.Header, io.Reader) error) error {
	for r := tar.NewReader(archive); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(h, r)
		}
		if err != nil {
			return err
		}
	}
}
