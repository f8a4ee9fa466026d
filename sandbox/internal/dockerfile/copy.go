package dockerfile

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/account"
)

// MakeDir creates whichever of dir and its parents are missing, owned by user.
func MakeDir(ctx context.Context, box sandbox.Sandbox, dir, user string) error {
	if dir == "/" {
		return nil
	}
	target, isDir, err := follow(ctx, box, dir)
	if err == nil && !isDir {
		return fmt.Errorf("%s is not a folder", dir)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	owner, err := account.Lookup(ctx, box, user)
	if err != nil {
		return err
	}
	if err := MakeDir(ctx, box, path.Dir(target), user); err != nil {
		return err
	}
	return write(ctx, box, func(out *tar.Writer) error {
		return out.WriteHeader(&tar.Header{
			Typeflag: tar.TypeDir, Name: target[1:], Mode: 0o755,
			Uid: int(owner.UID), Gid: int(owner.GID), ModTime: time.Now(),
		})
	})
}

// write unpacks, at the root of box, the archive that fill writes.
func write(ctx context.Context, box sandbox.Sandbox, fill func(*tar.Writer) error) error {
	r, w := io.Pipe()
	unpacked := make(chan error)
	go func() {
		err := box.CopyIn(ctx, "/", r)
		if err == nil {
			_, err = io.Copy(io.Discard, r)
		}
		r.CloseWithError(err)
		unpacked <- err
	}()
	out := tar.NewWriter(w)
	err := fill(out)
	if err == nil {
		err = out.Close()
	}
	w.CloseWithError(err)
	return cmp.Or(err, <-unpacked)
}

// copyFiles carries out a COPY.
func copyFiles(ctx context.Context, box sandbox.Sandbox, src source, st *step) error {
	adjust, err := attributes(ctx, box, st)
	if err != nil {
		return err
	}
	var names []string
	for _, pattern := range st.sources {
		matches, err := glob(ctx, src, pattern)
		if err != nil {
			return err
		}
		names = append(names, matches...)
	}
	dest := path.Clean(st.dest)
	_, intoDir, err := follow(ctx, box, dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if intoDir = intoDir || strings.HasSuffix(st.dest, "/"); len(names) > 1 && !intoDir {
		return fmt.Errorf("several sources need a folder to go in; write %s/", dest)
	}
	for _, name := range names {
		_, isDir, err := follow(ctx, src, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		target, dir := dest, dest
		if !isDir && intoDir {
			target = path.Join(dest, path.Base(name))
		} else if !isDir {
			dir = path.Dir(dest)
		}
		if err := MakeDir(ctx, box, dir, owner(st.chown)); err != nil {
			return err
		}
		if err := transfer(ctx, box, src, name, target, adjust); err != nil {
			return err
		}
	}
	return nil
}

func transfer(ctx context.Context, box sandbox.Sandbox, src source, name, target string, adjust func(*tar.Header)) error {
	return write(ctx, box, func(out *tar.Writer) error {
		return readSource(ctx, src, name, func(h *tar.Header, content io.Reader) error {
			if h.Name == "." && h.Typeflag == tar.TypeDir {
				return nil // a folder's content is copied, not the folder
			}
			if h.Name = path.Join(target, h.Name)[1:]; h.Typeflag == tar.TypeLink {
				h.Linkname = path.Join(target, h.Linkname)[1:]
			}
			h.Format, h.Uname, h.Gname = tar.FormatPAX, "", ""
			adjust(h)
			if err := out.WriteHeader(h); err != nil {
				return err
			}
			_, err := io.Copy(out, content)
			return err
		})
	})
}

// owner completes the value of --chown: a number alone is also the group.
func owner(chown string) string {
	if _, err := strconv.Atoi(chown); err == nil {
		return chown + ":" + chown
	}
	return chown
}

// attributes returns a function that applies --chown and --chmod.
func attributes(ctx context.Context, box sandbox.Sandbox, st *step) (func(*tar.Header), error) {
	mode, err := strconv.ParseUint(cmp.Or(st.chmod, "0"), 8, 12)
	if err != nil {
		return nil, fmt.Errorf("--chmod=%s is not an octal mode such as 755", st.chmod)
	}
	user, err := account.Lookup(ctx, box, owner(st.chown))
	return func(h *tar.Header) {
		if st.chown != "" {
			h.Uid, h.Gid = int(user.UID), int(user.GID)
		}
		if st.chmod != "" {
			h.Mode = int64(mode)
		}
	}, err
}
