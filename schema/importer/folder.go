package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema/ledger"
)

var resultExtensions = []string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".eval"}

// readFolder reads every result below a folder, in order of name, and says
// which files it skipped.
func (r *reader) readFolder(root string) error {
	var skipped []string
	if err := r.walk(root, &skipped); err != nil {
		return err
	}
	const shown = 3
	if more := len(skipped) - shown; more > 0 {
		skipped = append(skipped[:shown], fmt.Sprintf("and %d more", more))
	}
	if len(skipped) > 0 {
		r.warn("files_skipped", "%s: skipped as not results: %s; give one as a path to see why", root, strings.Join(skipped, ", "))
	}
	return nil
}

func (r *reader) walk(dir string, skipped *[]string) error {
	// The other files of a run or a trial describe the same attempts again.
	if path := filepath.Join(dir, ledger.FileName); r.isFile(path) {
		in, err := r.open(path)
		if err != nil {
			return err
		}
		defer in.file.Close()
		return r.readLedger(in)
	}
	if path := filepath.Join(dir, resultFile); r.isTrialFile(path) {
		return r.readFile(path)
	}
	entries, err := fs.ReadDir(r.fsys, dir)
	if err != nil {
		return err
	}
	r.checkJob(dir, entries)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case r.stopped:
			return errStopped
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			r.report(r.walk(path, skipped))
		case slices.Contains(resultExtensions, strings.ToLower(filepath.Ext(path))) && r.isFile(path):
			err := r.readFile(path)
			if !errors.Is(err, ErrUnrecognised) {
				r.report(err)
			} else if !slices.Contains(jobFiles, entry.Name()) {
				*skipped = append(*skipped, entry.Name())
			}
		case entry.Type()&fs.ModeSymlink != 0 && !r.isFile(path):
			r.warn("link_not_followed", "%s: a link to a folder is not followed: name it as a path of its own", path)
		}
	}
	return nil
}
