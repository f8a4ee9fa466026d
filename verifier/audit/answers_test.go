package audit_test

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/verifier/audit"
)

func TestAnswersInCachesAndChangelogs(t *testing.T) {
	const (
		head   = "# Helpers for the fare tables.\ndef fare(distance):\n"
		broken = head + "    return distance * rate_for(distance)\n"
		fixed  = head + "    return max(minimum_fare(), distance * rate_for(distance))\n\ndef minimum_fare():\n    return 2\n"
		cache  = "/root/go/pkg/mod/"
	)
	base := files{
		"instruction.md":       "Short trips must cost the minimum price.\n",
		"environment/go.mod":   "module example.com/Fares\n",
		"environment/fares.py": broken,
		"solution/solve.sh":    "cat >fares.py <<'END'\n" + fixed + "END\necho 42 >answer.txt\n",
	}
	copyAt := func(path, text string) files {
		return join(files{"environment/copy": text}, image("RUN mkdir -p $(dirname "+path+") && mv copy "+path))
	}
	var zipped strings.Builder
	archive := zip.NewWriter(&zipped)
	w, _ := archive.Create("example.com/Fares@v1.2.0/fares.py")
	if _, err := w.Write([]byte(fixed)); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	changelog := func(entry string) files {
		return files{"environment/CHANGELOG.md": "# Changes\n\n## Unreleased\n\n- " + entry + "\n\n## 1.0\n\n- Added `fare`.\n"}
	}
	for _, c := range []struct {
		name    string
		files   files
		status  audit.Status
		finding string
	}{
		{"a later version in the module cache", copyAt(cache+"example.com/fares@v1.2.0/fares.py", fixed+"# A later change.\n"), audit.Broken, "cache_leak: fares@v1.2.0"},
		{"only its archive", copyAt(cache+"cache/download/example.com/!fares/@v/v1.2.0.zip", zipped.String()), audit.Broken, "cache_leak: v1.2.0.zip"},
		{"an installed copy", copyAt("/opt/venv/lib/python3/site-packages/fares.py", fixed), audit.Broken, "cache_leak: site-packages/fares.py"},
		{"an earlier version", copyAt(cache+"example.com/fares@v0.9.0/fares.py", broken), audit.Sound, ""},
		{"an entry with a new name", changelog("Fares are now held to\n  minimum_fare."), audit.Broken, "changelog_leak: minimum_fare"},
		{"an entry that repeats the request", changelog("Short trips cost a minimum price."), audit.Sound, "changelog_leak: seems to announce"},
		{"other entries", changelog("Long trips are priced by `rate_for`."), audit.Sound, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := run(t, options(t), tasktest.Write(t, "fares", join(base, c.files))).Tasks[0]
			expect(t, got, c.status, strings.FieldsFunc(c.finding, func(r rune) bool { return r == '\n' })...)
		})
	}
}
