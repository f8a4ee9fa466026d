package dockerfile

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/assay-eval/assay/sandbox"
)

// An item is something to create in the image.
type item struct {
	path   string
	folder bool
	mode   int64
	source entry
}

type owner struct{ uid, gid int }

func (b *build) copy(ctx context.Context, node *parser.Node) (err error) {
	names, flags := words(node), map[string]string{}
	for i := range names {
		if names[i], err = b.expand(names[i], b.vars()); err != nil {
			return err
		}
	}
	for _, flag := range node.Flags {
		name, value, _ := strings.Cut(flag, "=")
		if flags[name], err = b.expand(value, b.vars()); err != nil {
			return err
		}
	}
	if len(names) < 2 {
		return errors.New("it needs a source and a destination")
	}
	items, err := b.items(ctx, names[:len(names)-1], names[len(names)-1])
	if err != nil {
		return err
	}
	if text := flags["--chmod"]; text != "" {
		mode, err := strconv.ParseUint(text, 8, 12)
		if err != nil {
			return fmt.Errorf("--chmod=%s is not an octal mode", text)
		}
		for i := range items {
			items[i].mode = int64(mode)
		}
	}
	who, err := b.owner(ctx, flags["--chown"])
	if err != nil {
		return err
	}
	return b.put(ctx, items, who)
}

// items says where each file goes. Of a folder, it is the contents that are copied.
func (b *build) items(ctx context.Context, sources []string, dest string) ([]item, error) {
	var matches []entry
	for _, source := range sources {
		found, err := b.context.match(source)
		if err != nil {
			return nil, err
		}
		matches = append(matches, found...)
	}
	intoFolder := len(matches) > 1 || strings.HasSuffix(dest, "/") || path.Base(dest) == "."
	dest = b.config.Abs(dest)
	if !intoFolder && len(matches) == 1 && matches[0].info != nil && !matches[0].info.IsDir() {
		res, err := b.box.Exec(ctx, sandbox.Command{Args: []string{"/bin/sh", "-c", `test -d "$0"`, dest}, Dir: "/", User: "0"})
		if err != nil {
			return nil, err
		}
		intoFolder = res.ExitCode == 0
	}
	var items []item
	add := func(name string, e entry) {
		items = append(items, item{path.Join(dest, name), e.info.IsDir(), e.mode(), e})
	}
	for _, m := range matches {
		switch {
		case m.info == nil || m.info.IsDir():
			items = append(items, item{path: dest, folder: true, mode: 0o755})
			for _, e := range b.context.entries {
				if inside, ok := strings.CutPrefix(e.name, m.name+"/"); ok || m.name == "" {
					add(inside, e)
				}
			}
		case intoFolder:
			add(path.Base(m.name), m)
		default:
			add("", m)
		}
	}
	return items, nil
}

// match returns the entries that a source names. The zero entry is the whole context.
func (c *buildContext) match(source string) (found []entry, err error) {
	pattern := path.Clean("/" + source)[1:]
	if pattern == "" {
		return []entry{{}}, nil
	}
	for _, e := range c.entries {
		if ok, err := path.Match(pattern, e.name); err != nil {
			return nil, fmt.Errorf("%q: %w", source, err)
		} else if ok {
			found = append(found, e)
		}
	}
	if len(found) == 0 && !strings.ContainsAny(pattern, "*?[") {
		return nil, fmt.Errorf("%q is not in the build context, or .dockerignore leaves it out", source)
	}
	return found, nil
}

// owner asks the image who a user is.
func (b *build) owner(ctx context.Context, user string) (who owner, err error) {
	if user == "" || user == "0" || user == "root" {
		return who, nil
	}
	out, err := b.exec(ctx, user, "/bin/sh", "-c", "id -u; id -g")
	if err == nil {
		_, err = fmt.Sscan(out, &who.uid, &who.gid)
	}
	return who, err
}

func (b *build) put(ctx context.Context, items []item, who owner) error {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := b.archive(w, items, who)
		w.CloseWithError(err)
		written <- err
	}()
	err := b.box.CopyIn(ctx, "/", r)
	r.Close()
	if cause := <-written; !errors.Is(cause, io.ErrClosedPipe) {
		return cmp.Or(cause, err)
	}
	return err
}

func (b *build) archive(out io.Writer, items []item, who owner) error {
	w := tar.NewWriter(out)
	for _, it := range items {
		if it.path == "/" {
			continue
		}
		// One fixed time keeps an image the same whenever its task was checked out.
		h := &tar.Header{Name: it.path[1:], Mode: it.mode, Uid: who.uid, Gid: who.gid, ModTime: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
		switch {
		case it.folder:
			h.Typeflag = tar.TypeDir
		case it.source.link != "":
			h.Typeflag, h.Linkname = tar.TypeSymlink, it.source.link
		default:
			h.Typeflag, h.Size = tar.TypeReg, it.source.info.Size()
		}
		if err := w.WriteHeader(h); err != nil {
			return err
		}
		if h.Size > 0 {
			if err := b.context.write(w, it.source); err != nil {
				return err
			}
		}
	}
	return w.Close()
}
