//go:build linux

package namespace

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A tree is a small layer in memory, by absolute path.
type tree map[string]node

type node struct {
	mode    fs.FileMode
	content string // or a link's target
	opaque  bool   // a folder that hides the host's of the same name
}

func (t tree) add(name string, n node) {
	if _, ok := t[path.Dir(name)]; !ok && name != "/" {
		t.dirs(path.Dir(name))
	}
	t[name] = n
}

func (t tree) file(name, content string) { t.add(name, node{mode: 0o644, content: content}) }

func (t tree) dirs(names ...string) {
	for _, name := range names {
		t.add(name, node{mode: fs.ModeDir | 0o755})
	}
}

// borrow adds a file, link or folder of the host, less whatever not everyone may read.
func (t tree) borrow(name string) {
	info, err := os.Lstat(name)
	if err != nil || info.Mode()&0o004 == 0 {
		return
	}
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		if target, err := os.Readlink(name); err == nil {
			t.add(name, node{mode: fs.ModeSymlink, content: target})
		}
	case fs.ModeDir:
		t.dirs(name)
		children, _ := os.ReadDir(name)
		for _, child := range children {
			t.borrow(path.Join(name, child.Name()))
		}
	case 0:
		if data, err := os.ReadFile(name); err == nil {
			t.add(name, node{mode: info.Mode(), content: string(data)})
		}
	}
}

func (t tree) digest(extra string) string {
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(t)) {
		n := t[name]
		_, _ = fmt.Fprintf(h, "%q %o %t %d %s", name, n.mode, n.opaque, len(n.content), n.content)
	}
	h.Write([]byte(extra))
	return fmt.Sprintf("sha256:%x", h.Sum(nil))
}

// write stores the tree as a layer over the host's folders host.
func (t tree) write(dir string, host []string) error {
	for i := range len(host) + 1 {
		if err := os.MkdirAll(filepath.Join(dir, strconv.Itoa(i)), 0o755); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		target := filepath.Join(dir, "0", name)
		for i, mount := range host {
			if rest, ok := strings.CutPrefix(name, mount+"/"); ok {
				target = filepath.Join(dir, strconv.Itoa(i+1), rest)
			}
		}
		if err := t[name].write(target); err != nil {
			return err
		}
	}
	return nil
}

func (n node) write(name string) (err error) {
	switch n.mode.Type() {
	case fs.ModeSymlink:
		return os.Symlink(n.content, name)
	case fs.ModeDir:
		if err = os.MkdirAll(name, 0o755); err == nil && n.opaque {
			err = os.NewSyscallError("setxattr", unix.Setxattr(name, "user.overlay.opaque", []byte("y"), 0))
		}
		if errors.Is(err, unix.ENOTSUP) {
			err = fmt.Errorf("%w; %s", err, cacheRemedy)
		}
	default:
		err = os.WriteFile(name, []byte(n.content), 0o600)
	}
	return cmp.Or(err, os.Chmod(name, n.mode)) // whatever the umask
}
