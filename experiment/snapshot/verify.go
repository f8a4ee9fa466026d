package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/version"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// Verification is the result of checking a snapshot.
type Verification struct {
	OK bool `json:"ok"`

	// Manifest is nil if the manifest is itself at fault.
	Manifest *Manifest `json:"manifest"`
	Faults   []Fault   `json:"faults"`

	// Warnings name what has changed since the release that made the snapshot:
	// sentences worded otherwise, fields added, and figures corrected.
	Warnings      []string        `json:"warnings,omitempty"`
	CodedWarnings schema.Warnings `json:"coded_warnings,omitempty"` // the same, each with its code
}

// Fault is what is wrong with one file of a snapshot.
type Fault struct {
	Path    string `json:"path"`
	Problem string `json:"problem"`
}

// Verify checks that the snapshot in dir holds exactly the files of its
// manifest, and that every figure follows from its rows, prices and plan. Files
// whose names start with a dot, as version control adds, may be there too.
//
// A snapshot verifies in every later release, under the rules that derived it. A
// warning names the figures that today's rules give otherwise.
//
// It proves that the snapshot is consistent, not who made it: compare the
// manifest's ID with the published one for that. An error means that dir is no
// snapshot at all.
func Verify(dir string) (*Verification, error) {
	data, err := readIn(dir, ManifestFile)
	if err != nil {
		return nil, fmt.Errorf("not a snapshot: %w", err)
	}
	v := &Verification{Faults: []Fault{}}
	if v.Manifest, err = parseManifest(data); err != nil {
		v.fault(ManifestFile, err.Error())
		return v, nil
	}
	if v.checkFiles(dir); len(v.Faults) == 0 {
		v.checkFigures(dir, data)
	}
	v.OK = len(v.Faults) == 0
	return v, nil
}

func (v *Verification) fault(path, problem string) { v.Faults = append(v.Faults, Fault{path, problem}) }

func (v *Verification) warn(code schema.WarningCode, path, problem string, fields []string) {
	if len(fields) > 0 {
		w := schema.Warningf(code, "%s: %s: %s", path, problem, words.List(fields))
		v.Warnings, v.CodedWarnings = append(v.Warnings, w.Text), append(v.CodedWarnings, w)
	}
}

// sameRelease reports whether two versions name the same code. Those of two
// checkouts can be equal and say nothing.
func sameRelease(a, b string) bool {
	return a == b && strings.HasPrefix(a, "v") && !strings.HasSuffix(a, "+dirty")
}

func (v *Verification) checkFiles(dir string) {
	listed := map[string]bool{ManifestFile: true}
	for _, f := range v.Manifest.Files {
		listed[f.Path] = true
		switch data, err := readIn(dir, f.Path); {
		case errors.Is(err, fs.ErrNotExist):
			v.fault(f.Path, "it is missing")
		case err != nil:
			v.fault(f.Path, err.Error())
		case schema.Digest(data) != f.Digest:
			v.fault(f.Path, "its bytes do not match the manifest's hash")
		}
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error { // faults are collected, not returned
		hidden := err == nil && path != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			v.fault(path, err.Error())
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && !listed[path]:
			v.fault(path, "it is not in the manifest")
		}
		return nil
	})
}

// checkFigures catches what hashes cannot: figures edited and hashed again.
func (v *Verification) checkFigures(dir string, manifest []byte) {
	r, figures, err := derive(dir, v.Manifest)
	if err != nil {
		v.fault(ledger.FileName, "the figures cannot be recomputed: "+err.Error())
		return
	}
	again := *v.Manifest
	again.Summary = r.summarise()
	if figures[ManifestFile], err = encode(&again); err != nil {
		v.fault(ManifestFile, err.Error())
		return
	}
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		stored, err := manifest, error(nil)
		if name != ManifestFile {
			stored, err = readIn(dir, name)
		}
		if err != nil {
			v.fault(name, "the rows give this file, and it is missing")
			continue
		}
		c := comparison{exact: sameRelease(v.Manifest.Assay, version.String())}
		if difference := c.files(name, stored, figures[name]); difference != "" {
			v.fault(name, "it does not follow from the rows: "+difference)
		}
		v.warn("snapshot_reworded", name, "this release words these otherwise, so their text is unchecked", c.reworded)
		v.warn("snapshot_lacks_fields", name, "this release also derives these, which the snapshot lacks", c.added)
	}
	for _, f := range v.Manifest.Files {
		if _, derived := figures[f.Path]; !derived && slices.Contains(figureFiles, f.Path) {
			v.fault(f.Path, "the rows give no such file")
		}
	}
	v.warn("snapshot_old_rules", ManifestFile, "earlier rules derived these, and today's give other figures, so score its rows again", r.outdated(figures[chargesFile]))
}
