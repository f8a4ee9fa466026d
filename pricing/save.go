package pricing

import (
	"encoding/json"
	"maps"
	"os"
	"slices"

	"github.com/assay-eval/assay/internal/overwrite"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// Save writes the sheet to path, which may not be one of a run's own files. If the
// file that is there lists a model that this sheet lacks, or is no sheet at all,
// Save first copies it to a free name such as PATH.bak, and returns a warning.
func (s *Sheet) Save(path string) (warnings schema.Warnings, err error) {
	if err := overwrite.CheckFile(path); err != nil {
		return nil, err
	}
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return nil, err
	}
	if loss := s.lossIn(path); loss != "" {
		backup, err := overwrite.Backup(path)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, schema.Warningf("sheet_backed_up", "%s %s, so the old file is kept as %s", path, loss, backup))
	}
	return warnings, os.WriteFile(path, append(data, '\n'), 0o666)
}

// lossIn says what writing the sheet over the file at path would lose, if anything.
func (s *Sheet) lossIn(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return ""
	}
	old, err := Load(path)
	if err != nil {
		return "could not be read as a price sheet"
	}
	dropped := slices.DeleteFunc(slices.Sorted(maps.Keys(old.byName)), func(name string) bool { return s.byName[name] != nil })
	if len(dropped) == 0 {
		return ""
	}
	return "listed " + words.List(dropped) + ", which the new sheet lacks"
}
