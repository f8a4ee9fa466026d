package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

const (
	attachmentDir = "attachments"
	maxFile       = 2 << 30
)

// A builder fills a snapshot's folder.
type builder struct {
	src, dir string
	redactor *redactor
	files    map[string]File
}

// readIn reads a file by a slash-separated name, which neither ".." nor a link
// can lead out of dir: a folder and its rows may come from anyone.
func readIn(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	full := filepath.Join(dir, filepath.FromSlash(name))
	info, err := root.Stat(filepath.FromSlash(name))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", full, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: not a regular file", full)
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s: larger than the limit of 2 GiB", full)
	}
	file, err := root.Open(filepath.FromSlash(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFile))
}

func (b *builder) write(name string, data []byte, mode fs.FileMode, redactions int) error {
	full := filepath.Join(b.dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(full), 0o777); err != nil {
		return err
	}
	b.files[name] = File{name, schema.Digest(data), redactions}
	return os.WriteFile(full, data, mode)
}

func (b *builder) writeRedacted(name string, data []byte, mode fs.FileMode) error {
	redact := b.redactor.text
	if ext := path.Ext(name); name == ledger.FileName || ext == ".json" && json.Valid(data) {
		redact = b.redactor.json
	}
	data, count := redact(data)
	return b.write(name, data, mode, count)
}

// copyRun copies all that the figures rest on, and the files that rows name.
// Logs and the spend journal stay behind.
func (b *builder) copyRun() error {
	lines, err := readIn(b.src, ledger.FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf(`%s has no %s: give the folder that "assay run" or "assay calibrate" wrote`, b.src, ledger.FileName)
	} else if err != nil {
		return err
	}
	// Read second, these rows include all that were copied even if a run is adding more.
	contents, err := ledger.Read(b.src)
	if err != nil {
		return err
	}
	if last := bytes.LastIndexByte(lines, '\n') + 1; !json.Valid(lines[last:]) {
		lines = lines[:last]
	}
	for _, r := range contents.Rows {
		for _, name := range []string{r.Task.Name, r.Label(), r.Model.Name, r.Model.Resolved, r.Provenance.Resolved} {
			b.redactor.names[name] = true
		}
	}
	if err := b.writeRedacted(ledger.FileName, lines, 0o666); err != nil {
		return err
	}
	if err := b.copyIfThere(calibration.PlanFile); err != nil {
		return err
	}
	if err := b.copySheets(); err != nil {
		return err
	}
	for _, r := range contents.Rows {
		for _, name := range []string{r.Trajectory, r.Diff} {
			if name != "" && (!fs.ValidPath(name) || !strings.Contains(name, "/") || strings.HasPrefix(name, calibration.RepriceDir+"/")) {
				return fmt.Errorf("%s: the row names the file %q, which is not in a subfolder of its run", r.Origin, name)
			}
			if err := b.copyIfThere(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) copyIfThere(name string) error {
	if name == "" {
		return nil
	}
	data, err := readIn(b.src, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return b.writeRedacted(name, data, 0o666)
}

// copySheets copies price sheets as they are, since rows name them by digest.
func (b *builder) copySheets() error {
	others, err := fs.Glob(os.DirFS(b.src), calibration.RepriceDir+"/[^.]*.json")
	if err != nil {
		return err
	}
	for _, name := range append(others, experiment.SheetFile) {
		data, err := readIn(b.src, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if _, count := b.redactor.json(data); count > 0 {
			b.redactor.exposed["a secret or host path in "+name] = true
		}
		if err := b.write(name, data, 0o666, 0); err != nil {
			return err
		}
	}
	return nil
}

// An attachment is a file to release, and its name in the snapshot.
type attachment struct {
	from, name string
	mode       fs.FileMode
}

func listAttachments(paths []string) ([]attachment, error) {
	var all []attachment
	tops := map[string]bool{}
	for _, given := range paths {
		top, err := filepath.Abs(given)
		if err != nil {
			return nil, err
		}
		base := filepath.Base(top)
		if tops[base] {
			return nil, fmt.Errorf("two attachments are called %q; rename one", base)
		}
		tops[base] = true
		if top, err = filepath.EvalSymlinks(top); err != nil {
			return nil, err
		}
		err = filepath.WalkDir(top, func(from string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && entry.Name() == ".git":
				return fs.SkipDir
			case entry.IsDir():
				return nil
			case !entry.Type().IsRegular():
				return fmt.Errorf("%s: only regular files can be attached, and this is a link or a device", from)
			}
			info, err := entry.Info()
			if err == nil {
				name := path.Join(attachmentDir, base, filepath.ToSlash(strings.TrimPrefix(from, top)))
				all = append(all, attachment{from, name, 0o666 | info.Mode()&0o111})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (b *builder) attach(a attachment) error {
	data, err := readIn(filepath.Dir(a.from), filepath.Base(a.from))
	if err != nil {
		return err
	}
	return b.writeRedacted(a.name, data, a.mode)
}
