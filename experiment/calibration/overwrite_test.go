package calibration_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/experiment/internal/pilottest"
	"github.com/assay-eval/assay/internal/overwrite"
)

// A calibration's folder holds a run's files too, so this keeps the rule's list of
// names complete.
func TestEveryFileOfTheFolderIsProtected(t *testing.T) {
	s := pilottest.New(t, 2)
	run(s, "out")
	entries, err := os.ReadDir(s.Path("out"))
	s.Must(err)
	for _, entry := range entries {
		path := s.Path("out/" + entry.Name())
		if entry.IsDir() {
			path = filepath.Join(path, "new")
		}
		if overwrite.CheckFile(path) == nil {
			t.Errorf("%s may be overwritten: add its name to internal/overwrite", entry.Name())
		}
	}

	config, err := calibration.Load(s.Path("plan.toml"))
	s.Must(err)
	for _, name := range []string{"plan.json", "calibration.json", "sheet.json"} {
		dir := "has-" + name
		s.Must(os.Mkdir(s.Path(dir), 0o777))
		s.Write(dir+"/"+name, "the user's")
		_, err = s.Run(t.Context(), dir, nil)
		wantError(t, err, name+" would be lost")
		_, err = calibration.Analyze(config, rowsOf(s, "out"), nil, s.Path(dir))
		wantError(t, err, name+" would be lost")
		if got := s.Read(dir + "/" + name); got != "the user's" {
			t.Errorf("%s now holds %s", name, got)
		}
	}
}
