package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/version"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// Verification is the result of checking a snapshot.
type Verification struct {
	OK bool `json:"ok"`

	// Manifest is nil if the manifest is itself at fault.
	Manifest *Manifest `json:"manifest"`
	Faults   []Fault   `json:"faults"`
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
	summary, figures, err := derive(dir, v.Manifest)
	if err != nil {
		v.fault(ledger.FileName, "the figures cannot be recomputed: "+err.Error())
		return
	}
	// Another release may word its sentences differently, and add fields.
	c := comparison{lenient: v.Manifest.Assay != version.String()}
	again := *v.Manifest
	again.Summary = summary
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
		} else if difference := c.files(name, stored, figures[name]); difference != "" {
			v.fault(name, "it does not follow from the rows: "+difference)
		}
	}
	for _, f := range v.Manifest.Files {
		if _, derived := figures[f.Path]; !derived && slices.Contains(figureFiles, f.Path) {
			v.fault(f.Path, "the rows give no such file")
		}
	}
}

// A comparison finds the first difference between stored and recomputed figures.
type comparison struct{ lenient bool }

func (c comparison) files(name string, stored, fresh []byte) string {
	if bytes.Equal(stored, fresh) {
		return ""
	}
	if !strings.HasSuffix(name, ".json") {
		a, b := bytes.Split(stored, []byte("\n")), bytes.Split(fresh, []byte("\n"))
		line := 0
		for line < min(len(a), len(b)) && bytes.Equal(a[line], b[line]) {
			line++
		}
		return fmt.Sprintf("line %d differs", line+1)
	}
	var a, b any
	if err := errors.Join(json.Unmarshal(stored, &a), json.Unmarshal(fresh, &b)); err != nil {
		return err.Error()
	}
	return c.values("", a, b)
}

func (c comparison) values(path string, stored, fresh any) string {
	switch a := stored.(type) {
	case map[string]any:
		if b, ok := fresh.(map[string]any); ok {
			return c.objects(path, a, b)
		}
	case []any:
		if b, ok := fresh.([]any); ok && len(a) == len(b) {
			for i := range a {
				if difference := c.values(fmt.Sprintf("%s[%d]", path, i), a[i], b[i]); difference != "" {
					return difference
				}
			}
			return ""
		}
	default:
		if stored == fresh {
			return ""
		}
	}
	return fmt.Sprintf("%s is %.80s, and the rows give %.80s", strings.TrimPrefix(path, "."), fmt.Sprint(stored), fmt.Sprint(fresh))
}

func (c comparison) objects(path string, stored, fresh map[string]any) string {
	keys := maps.Clone(stored)
	if !c.lenient {
		maps.Copy(keys, fresh)
	}
	prose := []string{"warnings", "notes", "sentence", "reason", "weak", "rejected", "ineligible", "unavailable", "unpriced"}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if c.lenient && slices.Contains(prose, key) {
			continue
		}
		if difference := c.values(path+"."+key, stored[key], fresh[key]); difference != "" {
			return difference
		}
	}
	return ""
}
