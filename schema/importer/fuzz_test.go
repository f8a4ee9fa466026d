package importer_test

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/assay-eval/assay/schema/importer"
)

// FuzzRows checks that whatever a file holds, each row that comes of it is valid
// and each error names the file.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{
		clean, "t\nTask;Pass;Cost\na;ja;1.234,5\n", shallowSWERows, atifTrajectory, runReport, inspectArchive(f, zip.Store),
		miniTrajectory("a", "Submitted", 1, 1), harborTrial("a", `"verifier_result":{"rewards":{"reward":1}}`),
		inspectHeader + `,"samples":[` + inspectSamples[0] + "]}", `{"version":1,"task":{"name":"a"},"policy":"p","stop":"failed"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for row, err := range importer.Rows(importer.Options{}, save(t, "input", text)) {
			if err == nil && row.Validate() != nil {
				t.Errorf("yielded an invalid row: %v", row.Validate())
			}
			if err != nil && !strings.Contains(err.Error(), "input") {
				t.Errorf("the error does not name the file: %v", err)
			}
		}
	})
}
