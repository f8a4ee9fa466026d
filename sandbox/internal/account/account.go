// Package account looks users and groups up in a sandbox's own files.
package account

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// Files is the part of a sandbox that a look-up needs.
type Files interface {
	CopyOut(ctx context.Context, path string, tar io.Writer) error
}

// A User is who a command runs as.
type User struct {
	UID, GID uint32
	Groups   []uint32
	Home     string
}

// Lookup resolves "user" or "user:group", each a name or a number, as Docker
// does. Root needs no entry, so a sandbox cannot redefine it.
func Lookup(ctx context.Context, files Files, spec string) (User, error) {
	name, group, _ := strings.Cut(spec, ":")
	user := User{Home: "/root"}
	if name != "" && name != "0" && name != "root" {
		id, entry, err := find(ctx, files, "/etc/passwd", name)
		if err != nil {
			return User{}, err
		}
		user = User{UID: id, Home: "/"}
		if len(entry) > 5 {
			user.GID, _ = number(entry[3])
			user.Home = cmp.Or(entry[5], "/")
			if group == "" {
				user.Groups, err = memberships(ctx, files, entry[0])
				return user, err
			}
		}
	}
	if group == "" || group == "0" || group == "root" {
		return user, nil
	}
	var err error
	user.GID, _, err = find(ctx, files, "/etc/group", group)
	return user, err
}

func number(s string) (uint32, bool) {
	n, err := strconv.ParseUint(s, 10, 31)
	return uint32(n), err == nil
}

// find returns the ID and the entry of a name. A number needs no entry.
func find(ctx context.Context, files Files, path, name string) (uint32, []string, error) {
	entries, err := table(ctx, files, path)
	if err != nil {
		return 0, nil, err
	}
	want, numeric := number(name)
	for _, entry := range entries {
		if id, ok := number(entry[2]); ok && (numeric && id == want || !numeric && entry[0] == name) {
			return id, entry, nil
		}
	}
	if !numeric {
		return 0, nil, fmt.Errorf("%q is not in the image's %s; add it there, or give a number", name, path)
	}
	return want, nil, nil
}

func memberships(ctx context.Context, files Files, name string) ([]uint32, error) {
	entries, err := table(ctx, files, "/etc/group")
	var groups []uint32
	for _, entry := range entries {
		if id, ok := number(entry[2]); ok && slices.Contains(strings.Split(entry[3], ","), name) {
			groups = append(groups, id)
		}
	}
	return groups, err
}

// table returns a file's lines of four or more fields. A missing file has none.
func table(ctx context.Context, files Files, path string) ([][]string, error) {
	var archive bounded
	if err := files.CopyOut(ctx, path, &archive); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	r := tar.NewReader(bytes.NewReader(archive))
	if _, err := r.Next(); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	data, err := io.ReadAll(r)
	var entries [][]string
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) >= 4 {
			entries = append(entries, fields)
		}
	}
	return entries, err
}

type bounded []byte

func (b *bounded) Write(p []byte) (int, error) {
	if len(*b)+len(p) > 4<<20 {
		return 0, errors.New("the file is larger than 4 MiB")
	}
	*b = append(*b, p...)
	return len(p), nil
}
