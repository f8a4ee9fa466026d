package overwrite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const separator = string(filepath.Separator)

// Same reports whether two paths lead to one file, or would once it is written.
func Same(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(x, y)
	}
	return resolve(a) == resolve(b)
}

// Within reports whether path is the file or folder outer, or lies below it.
func Within(path, outer string) bool {
	for path = resolve(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if Same(path, outer) {
			return true
		}
	}
	return false
}

// resolve returns the absolute path, free of links, at which a write to path
// would land. Unlike filepath.EvalSymlinks it follows a link to a missing file.
// Nothing is cleaned before its links are followed, as "link/.." is not ".".
func resolve(path string) string {
	if wd, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = wd + separator + path
	}
	if place, err := filepath.EvalSymlinks(path); err == nil {
		return place
	}
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), separator))
	if _, err := os.Stat(path); dir == "" || !errors.Is(err, fs.ErrNotExist) {
		return filepath.Clean(path) // such as a loop of links, which nothing can be written through
	}
	target, err := os.Readlink(dir + name)
	dir = resolve(dir)
	switch {
	case err != nil:
		return filepath.Join(dir, name)
	case filepath.IsAbs(target):
		return resolve(target)
	}
	return resolve(dir + separator + target)
}

// Backup copies the file at path to the first free name of PATH.bak, PATH.bak2
// and so on, which it returns. No reader of a folder takes those for results.
func Backup(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	name := path + ".bak"
	for n := 2; ; n++ {
		f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			_, err = f.Write(data)
			return name, errors.Join(err, f.Sync(), f.Close())
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		name = fmt.Sprintf("%s.bak%d", path, n)
	}
}
