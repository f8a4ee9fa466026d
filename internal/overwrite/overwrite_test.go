package overwrite_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/overwrite"
)

// enter makes a working folder of files, and of links written as "NAME -> TARGET".
func enter(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege on Windows")
	}
	t.Chdir(t.TempDir())
	for _, entry := range []string{
		"r.csv", "other.csv", "mine/sheet.json", "rows/ledger.jsonl", "kept/b.csv",
		"results/a.csv", "results/deep/c.json", "results/report.html", "results/b.csv -> ../kept/b.csv",
		"run/ledger.jsonl", "run/run.json", "run/spend.jsonl", "run/rows.csv", "run/diffs/1.diff",
		"release/ledger.jsonl", "release/manifest.json", "release/.gitattributes",
		"to-r -> r.csv", "to-run -> run", "to-diffs -> run/diffs", "dangling -> run/policy.json", "chain -> dangling",
		"loop -> loop", "odd -> missing/../odd",
	} {
		name, target, link := strings.Cut(entry, " -> ")
		err := os.MkdirAll(filepath.Dir(name), 0o777)
		if err == nil && link {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(name), 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, target := range map[string]string{"hard-r": "r.csv", "hard-spend": "run/spend.jsonl"} {
		if err := os.Link(target, name); err != nil {
			t.Fatal(err)
		}
	}
}

func check(t *testing.T, path string, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Errorf("%s: got %v, want %q", path, err, want)
	}
}

func TestCheckFile(t *testing.T) {
	enter(t)
	absolute, _ := filepath.Abs("r.csv")
	for want, paths := range map[string][]string{
		"also an input": {"r.csv", "./run/../r.csv", absolute, "to-r", "hard-r", "hard-spend", "results/a.csv", "results/deep/c.json", "kept/b.csv", "later.json"},
		"belongs to the run": {
			"run/spend.jsonl", "run/sheet.json", "run/Run.JSON", "to-run/run.json", "to-diffs/../ledger.jsonl", "to-diffs/2.diff", "dangling", "chain",
		},
		"snapshot":     {"release/report.html", "release/manifest.json"},
		"a folder":     {"run", "to-run", "."},
		"cannot write": {"missing/new.csv"},
		"": {
			"new.csv", "other.csv", "run/report.html", "run/rows.csv", "results/report.html", "results/new.csv",
			"mine/sheet.json", "rows/ledger.jsonl", "loop", os.DevNull,
		},
	} {
		for _, path := range paths {
			check(t, path, overwrite.CheckFile(path, "r.csv", "results", "run", "later.json", ""), want)
		}
	}
	check(t, "a run that is no input", overwrite.CheckFile("run/spend.jsonl"), "belongs to the run")
	if !overwrite.Same("odd", "odd") {
		t.Error("a link that leads through a missing folder is not itself")
	}

	t.Chdir("to-diffs")
	check(t, "from inside a link", overwrite.CheckFile("../run.json"), "belongs to the run")
}

func TestCheckFolder(t *testing.T) {
	enter(t)
	for want, dirs := range map[string][]string{
		"its sheet.json would be lost": {"mine", "mine/"},
		"snapshot":                     {"release", "release/inner"},
		"belongs to the run":           {"run/diffs", "to-run/trajectories/new"},
		"":                             {"run", "to-run", "new/deep", "results", ".", "run/second"},
	} {
		for _, dir := range dirs {
			check(t, dir, overwrite.CheckFolder(dir, "sheet.json"), want)
		}
	}
}
