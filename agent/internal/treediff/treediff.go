// Package treediff records what changes in a sandbox's folder, as a unified
// diff. It needs no program in the sandbox and leaves no trace there.
package treediff

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/assay-eval/assay/sandbox"
)

const (
	maxTree  = 512 << 20 // bytes in the folder
	maxFiles = 200_000
	maxText  = 1 << 20 // a larger file is only named
	maxDiff  = 4 << 20 // later files are only named
)

// Tracker takes snapshots of one folder. It keeps each version of a text file
// once, on disk, so that many attempts on large projects fit in memory.
type Tracker struct {
	box   sandbox.Sandbox
	dir   string
	spool *os.File
	size  int64
	texts map[digest]span
}

type (
	digest [sha256.Size]byte
	span   struct{ offset, length int64 }
)

// Snapshot is the files and links of a folder, outside .git, by relative path.
type Snapshot map[string]file

type file struct {
	mode string // as git writes it
	sum  digest
}

// New returns a tracker, which must be closed.
func New(box sandbox.Sandbox, dir string) (*Tracker, error) {
	if dir = path.Clean("/" + dir); dir == "/" {
		return nil, errors.New("the task has no working folder below the root")
	}
	spool, err := os.CreateTemp("", "assay-diff-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(spool.Name()) // where this works, not even a kill leaves it behind
	return &Tracker{box: box, dir: dir, spool: spool, texts: map[digest]span{}}, nil
}

// Close frees the tracker's disk space.
func (t *Tracker) Close() {
	_ = t.spool.Close()
	_ = os.Remove(t.spool.Name())
}

// Snapshot reads the folder as it is now.
func (t *Tracker) Snapshot(ctx context.Context) (Snapshot, error) {
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(t.box.CopyOut(ctx, t.dir, w))
	}()
	snap, err := t.read(tar.NewReader(r))
	if err == nil {
		_, err = io.Copy(io.Discard, r) // an error may follow the archive
	}
	r.CloseWithError(err)
	<-done
	if errors.Is(err, fs.ErrNotExist) { // the agent removed the folder
		return Snapshot{}, nil
	}
	return snap, err
}

func (t *Tracker) read(archive *tar.Reader) (Snapshot, error) {
	snap := Snapshot{}
	var total int64
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return snap, nil
		}
		if err != nil {
			return nil, err
		}
		if total += h.Size; total > maxTree || len(snap) > maxFiles {
			return nil, fmt.Errorf("%s holds more than %d MiB or %d files", t.dir, maxTree>>20, maxFiles)
		}
		name := relative(h.Name)
		if strings.Contains("/"+name+"/", "/.git/") {
			continue
		}
		switch h.Typeflag {
		case tar.TypeLink:
			snap[name] = snap[relative(h.Linkname)]
		case tar.TypeSymlink:
			snap[name], err = t.keep("120000", strings.NewReader(h.Linkname))
		case tar.TypeReg:
			mode := "100644"
			if h.Mode&0o100 != 0 {
				mode = "100755"
			}
			snap[name], err = t.keep(mode, archive)
		}
		if err != nil {
			return nil, err
		}
	}
}

func relative(entry string) string {
	_, name, _ := strings.Cut(path.Clean(entry), "/")
	return name
}

func (t *Tracker) keep(mode string, r io.Reader) (file, error) {
	hash := sha256.New()
	r = io.TeeReader(r, hash)
	data, err := io.ReadAll(io.LimitReader(r, maxText+1))
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	f := file{mode, digest(hash.Sum(nil))}
	_, kept := t.texts[f.sum]
	if err != nil || kept || len(data) > maxText || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return f, err
	}
	if t.size > 2*maxTree {
		return f, fmt.Errorf("the versions of the files in %s come to more than %d MiB", t.dir, 2*maxTree>>20)
	}
	if _, err := t.spool.WriteAt(data, t.size); err != nil {
		return f, err
	}
	t.texts[f.sum] = span{t.size, int64(len(data))}
	t.size += int64(len(data))
	return f, nil
}

// Diff returns the changes between two snapshots in the form that git apply
// reads. It names, without their contents, files that are binary or too large.
func (t *Tracker) Diff(before, after Snapshot) ([]byte, error) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	var out bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(all)) {
		from, to := before[name], after[name]
		var err error
		switch {
		case from == to:
		case from.mode != "" && to.mode != "" && from.mode[:2] != to.mode[:2]:
			// A file that became a link, or the reverse, is removed and added.
			err = errors.Join(t.diffFile(&out, name, from, file{}), t.diffFile(&out, name, file{}, to))
		default:
			err = t.diffFile(&out, name, from, to)
		}
		if err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

func (t *Tracker) diffFile(out *bytes.Buffer, name string, from, to file) error {
	a, b := quote("a/"+name), quote("b/"+name)
	fmt.Fprintf(out, "diff --git %s %s\n", a, b)
	switch {
	case from.mode == "":
		a = "/dev/null"
		fmt.Fprintf(out, "new file mode %s\n", to.mode)
	case to.mode == "":
		b = "/dev/null"
		fmt.Fprintf(out, "deleted file mode %s\n", from.mode)
	case from.mode != to.mode:
		fmt.Fprintf(out, "old mode %s\nnew mode %s\n", from.mode, to.mode)
	}
	if from.sum == to.sum {
		return nil
	}
	if !t.isText(from) || !t.isText(to) || out.Len() > maxDiff {
		fmt.Fprintf(out, "Binary files %s and %s differ\n", a, b)
		return nil
	}
	oldText, errOld := t.text(from)
	newText, errNew := t.text(to)
	_, hunks, _ := bytes.Cut(diff.Diff(a, oldText, b, newText), []byte("\n")) // after its own first line
	out.Write(hunks)
	return errors.Join(errOld, errNew)
}

func (t *Tracker) isText(f file) bool {
	_, kept := t.texts[f.sum]
	return kept || f.mode == ""
}

func (t *Tracker) text(f file) ([]byte, error) {
	at := t.texts[f.sum]
	data := make([]byte, at.length)
	_, err := t.spool.ReadAt(data, at.offset)
	return data, err
}

// quote writes a path as git does, so that no name can pass for a line of diff.
func quote(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + b.String() + `"`
}
