package names_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/cmd/assay/internal/names"
	"github.com/assay-eval/assay/schema/importer"
)

func TestPoliciesAreFoundAllThroughALargeFile(t *testing.T) {
	pad := strings.Repeat("x", 500)
	for name, c := range map[string]struct{ header, line string }{
		"sorted.csv":   {"task,model,passed,note\r\n", "t%d,%s,true," + pad + "\r\n"},
		"sorted.jsonl": {"", `{"task":"t%d","model":%q,"passed":true,"note":"` + pad + "\"}\n"},
		"ledger.jsonl": {`{"version":1,"task":"t","strategy":"no row"}` + "\n", `{"version":1,"task":{"name":"t%d"},"model":{"name":%q},"detail":"` + pad + "\"}\n"},
	} {
		text := bytes.NewBufferString(c.header)
		for i, policy := range slices.Concat(slices.Repeat([]string{"first"}, 6000), slices.Repeat([]string{"rare"}, 60), slices.Repeat([]string{"most"}, 4000), []string{"last"}) {
			fmt.Fprintf(text, c.line, i, policy)
		}
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, text.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
		policies := map[string]bool{}
		for cell := range names.Find(t.Context(), importer.Options{}, path, "absent.csv", os.DevNull) {
			policies[cell.Policy] = true
		}
		if got := slices.Sorted(maps.Keys(policies)); !slices.Equal(got, []string{"first", "last", "most", "rare"}) {
			t.Errorf("%s: got %q", name, got)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if n := len(names.Find(ended, importer.Options{}, path)); n > 100 {
			t.Errorf("%s: it read %d cells with no time to", name, n)
		}
	}
}
