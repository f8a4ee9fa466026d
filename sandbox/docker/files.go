package docker

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/assay-eval/assay/sandbox/internal/engine"
)

func (c *container) Get(ctx context.Context, name string, archive io.Writer) error {
	result, err := c.CopyFromContainer(ctx, c.ID, client.CopyFromContainerOptions{SourcePath: name})
	if errdefs.IsNotFound(err) || err != nil && strings.Contains(err.Error(), "not a directory") {
		// A missing container gives the same status as a missing file.
		if _, err := c.ContainerInspect(ctx, c.ID, client.ContainerInspectOptions{}); err != nil {
			return err
		}
		return fs.ErrNotExist
	} else if err != nil {
		return err
	}
	defer result.Content.Close()
	_, err = io.Copy(archive, result.Content)
	return err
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
		w := tar.NewWriter(to)
		err := eachEntry(archive, func(h *tar.Header, content io.Reader) error {
			if h.Typeflag == tar.TypeDir && links[h.Name] {
				return nil
			}
			if err := w.WriteHeader(h); err != nil {
				return err
			}
			_, err := io.Copy(w, content)
			return err
		})
		if err != nil {
			return err
		}
		return w.Close()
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
