// Package refdata finds, for tests, the public result files whose published
// figures Assay reproduces. They are not part of this repository.
package refdata

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// Path returns the path of a reference file or folder, and skips the test if
// ASSAY_REFDATA is unset.
func Path(tb testing.TB, name string) string {
	tb.Helper()
	root := os.Getenv("ASSAY_REFDATA")
	if root == "" {
		tb.Skip("set ASSAY_REFDATA to the folder of public reference results to run this test")
	}
	return filepath.Join(root, filepath.FromSlash(name))
}

// JSON decodes a reference file into v.
func JSON(tb testing.TB, name string, v any) {
	tb.Helper()
	data, err := os.ReadFile(Path(tb, name))
	if err != nil {
		tb.Fatal(err)
	}
	if err := json.Unmarshal(data, v); err != nil {
		tb.Fatalf("%s: %v", name, err)
	}
}
