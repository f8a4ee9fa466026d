// Package overwrite holds the one rule on what Assay may write over: never an
// input, and never a file that belongs to a run, a calibration or a snapshot.
// Links and relative paths are followed to the file that they lead to.
//
// A refusal matches [fs.ErrExist]. The rule guards against slips. It is no defence
// against another process that moves files between the check and the write.
package overwrite

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/errkind"
)

const (
	ledger   = "ledger.jsonl"
	manifest = "manifest.json" // of a snapshot
)

// ownNames are the files and folders that a run or a calibration keeps in its
// folder. The user may keep others there, such as a report.
var ownNames = []string{
	ledger, "run.json", "sheet.json", "spend.jsonl", "run.log", "trajectories", "diffs", "gradings", "artifacts", "preflight",
	"plan.json", "policy.json", "calibration.json", "reprice",
}

// resultExtensions are those of the files that are read from a folder of results.
var resultExtensions = []string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".eval"}

// CheckFile returns an error unless the file at path may be written by a command
// that reads the inputs. An input that is a folder stands for the results below it.
func CheckFile(path string, inputs ...string) error {
	target, err := os.Stat(path)
	switch {
	case err != nil:
		if _, err := os.Stat(filepath.Dir(resolve(path))); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
	case target.IsDir():
		return fmt.Errorf("cannot write %s: it is a folder", path)
	case !target.Mode().IsRegular():
		return nil // a terminal or a pipe holds nothing to lose
	}
	if err := checkOwner(path); err != nil {
		return err
	}
	for _, input := range inputs {
		if input != "" && (Same(path, input) || target != nil && holds(input, target)) {
			return refusal("%s is also an input, and would be lost: choose another name", path)
		}
	}
	return nil
}

// CheckFolder returns an error unless a run, or the like, may keep the files of
// these names in dir: either it is a run's folder already, or it has none of them.
func CheckFolder(dir string, names ...string) error {
	if err := checkOwner(dir); err != nil {
		return err
	}
	place := resolve(dir)
	if isSnapshot(place) {
		return refusal("%s is a snapshot, which is never changed: name another folder", dir)
	}
	if has(place, ledger) {
		return nil
	}
	for _, name := range names {
		if has(place, name) {
			return refusal("%s is no run's folder, and its %s would be lost: name another folder", dir, name)
		}
	}
	return nil
}

func refusal(format string, args ...any) error {
	return errkind.Mark(fs.ErrExist, fmt.Errorf(format, args...))
}

// checkOwner refuses a path that a run or a snapshot has a claim to, whether or
// not anything is there yet.
func checkOwner(path string) error {
	for place := resolve(path); place != filepath.Dir(place); place = filepath.Dir(place) {
		switch dir := filepath.Dir(place); {
		case isSnapshot(dir):
			return refusal("%s lies in the snapshot %s, which is never changed: choose another place", path, dir)
		case isOwnName(filepath.Base(place)) && isRun(dir):
			return refusal("%s belongs to the run in %s: choose another name", path, dir)
		}
	}
	return nil
}

// isOwnName counts a file's lock too. It ignores case, as the file systems of macOS
// and Windows do.
func isOwnName(name string) bool {
	return slices.Contains(ownNames, strings.TrimSuffix(strings.ToLower(name), ".lock"))
}

// isRun needs more than a ledger, which may be rows that the user exported.
func isRun(dir string) bool {
	return has(dir, ledger) && (has(dir, "run.json") || has(dir, "plan.json"))
}

func isSnapshot(dir string) bool {
	return has(dir, ledger) && has(dir, manifest) && has(dir, ".gitattributes")
}

func has(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// holds reports whether target is among the results below dir, under any name.
// Of a folder with a ledger, only the run's own files count.
func holds(dir string, target fs.FileInfo) bool {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be read either
	run := has(dir, ledger)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(name, "."), run && !isOwnName(name):
			return false
		case entry.IsDir():
			return holds(path, target)
		case !run && !slices.Contains(resultExtensions, strings.ToLower(filepath.Ext(name))):
			return false
		}
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, target)
	})
}
