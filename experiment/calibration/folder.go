package calibration

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/internal/stored"
	"github.com/assay-eval/assay/internal/jsonfile"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema/ledger"
)

// The names of a calibration's files in its folder.
const (
	PlanFile   = "plan.json"
	PolicyFile = "policy.json"
	ResultFile = "calibration.json"
	RepriceDir = "reprice"
)

const maxStored = 256 << 20

// ReadResult returns the result that was last written to a folder or snapshot.
// The error matches [fs.ErrNotExist] if it holds no calibration.
func ReadResult(dir string) (*calibrate.Result, error) {
	var result calibrate.Result
	if err := readJSON(filepath.Join(dir, ResultFile), &result); err != nil {
		return nil, err
	}
	return &result, nil
}

// Recompute derives the result afresh from the registered plan, the rows and the
// price sheets in a folder or snapshot. It writes nothing.
func Recompute(dir string) (*calibrate.Result, error) {
	reg, err := readRegistration(dir)
	if err != nil {
		return nil, err
	}
	contents, err := ledger.Read(dir)
	if err != nil {
		return nil, err
	}
	in := reg.evidence()
	in.Rows = contents.Rows
	if in.Sheet, err = ReadSheet(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(dir, RepriceDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			sheet, err := storedSheet(filepath.Join(dir, RepriceDir, name))
			if err != nil {
				return nil, err
			}
			in.Reprice = append(in.Reprice, sheet)
		}
	}
	return calibrate.Analyze(reg.Plan, in)
}

// ReadSheet returns the price sheet that is kept in a run's folder, or nil if
// path is not a folder that has one.
func ReadSheet(path string) (*pricing.Sheet, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return nil, err
	}
	sheet, err := storedSheet(filepath.Join(path, experiment.SheetFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return sheet, err
}

// keepSheets makes the folder's other sheets exactly these.
func keepSheets(dir string, sheets []*pricing.Sheet) error {
	dir = filepath.Join(dir, RepriceDir)
	wanted := map[string]bool{}
	for _, sheet := range sheets {
		name := sheet.Digest().Short() + ".json"
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		if err := writeJSON(filepath.Join(dir, name), sheet); err != nil {
			return err
		}
		wanted[name] = true
	}
	entries, _ := os.ReadDir(dir) // with no sheets there may be no folder
	for _, entry := range entries {
		if ours, _ := filepath.Match(strings.Repeat("[0-9a-f]", 8)+".json", entry.Name()); ours && !wanted[entry.Name()] {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// save writes the result, and the frozen calibration if there is one. That is
// never replaced, since rows elsewhere may have run under it.
func save(dir string, result *calibrate.Result) error {
	path := filepath.Join(dir, PolicyFile)
	switch frozen, err := calibrate.LoadFrozen(path); {
	case errors.Is(err, fs.ErrNotExist):
		if result.Policy != nil {
			if err := writeJSON(path, result.Policy); err != nil {
				return err
			}
		}
	case err != nil:
		return err
	case result.Policy == nil || result.Policy.ID() != frozen.ID():
		return fmt.Errorf("%s is frozen, and these rows do not give the same policy; use a new folder", path)
	}
	return writeJSON(filepath.Join(dir, ResultFile), result)
}

// storedSheet reads a sheet that results were priced by, whatever its rates.
func storedSheet(path string) (*pricing.Sheet, error) {
	sheet := new(pricing.Sheet)
	if err := readJSON(path, sheet); err != nil {
		return nil, err
	}
	return sheet, nil
}

func readJSON(path string, v any) error {
	data, err := textfile.Read(path, maxStored)
	if err != nil {
		return err
	}
	return jsonfile.Decode(path, data, v)
}

func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return stored.Replace(path, append(data, '\n'))
}
