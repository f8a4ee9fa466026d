package dockerfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/assay-eval/assay/internal/textfile"
)

// A buildContext lists the files that COPY may read, parents first.
type buildContext struct {
	dir     string
	entries []entry
}

type entry struct {
	name string // slash-separated, inside the context
	info fs.FileInfo
	link string
}

func loadContext(dir string) (*buildContext, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	ignore, err := loadIgnore(filepath.Join(dir, ".dockerignore"))
	if err != nil {
		return nil, err
	}
	c := &buildContext{dir: dir}
	return c, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		name, _ := filepath.Rel(dir, path)
		switch ignored, err := ignore.MatchesOrParentMatches(name); {
		case ignored && info.IsDir() && !ignore.Exclusions():
			return filepath.SkipDir
		case ignored || err != nil:
			return err
		}
		e := entry{name: filepath.ToSlash(name), info: info}
		if info.Mode().Type() == fs.ModeSymlink {
			e.link, err = os.Readlink(path)
		} else if !info.IsDir() && !info.Mode().IsRegular() {
			err = fmt.Errorf("%s is neither a file, a folder nor a link", path)
		}
		c.entries = append(c.entries, e)
		return err
	})
}

func loadIgnore(path string) (*patternmatcher.PatternMatcher, error) {
	text, err := textfile.Read(path, maxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	patterns, err := ignorefile.ReadAll(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	matcher, err := patternmatcher.New(patterns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return matcher, nil
}

// mode keeps only whether a file is executable, as git does, so that an image
// does not depend on the umask of whoever checked the task out.
func (e entry) mode() int64 {
	if e.info.IsDir() || e.info.Mode()&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

func (c *buildContext) write(w io.Writer, e entry) error {
	if !e.info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(filepath.Join(c.dir, filepath.FromSlash(e.name)))
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyN(w, f, e.info.Size())
	return err
}

// Digest identifies the image that the file builds on a base with that digest.
func (f *File) Digest(base string) (string, error) {
	h := sha256.New()
	fmt.Fprintf(h, "assay.build.v1 %q %q\n", base, f.text)
	for _, e := range f.context.entries {
		fmt.Fprintf(h, "%q %v %o %q\n", e.name, e.info.IsDir(), e.mode(), e.link)
		if e.info.Mode().IsRegular() {
			fmt.Fprintln(h, e.info.Size())
		}
		if err := f.context.write(h, e); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil)), nil
}
