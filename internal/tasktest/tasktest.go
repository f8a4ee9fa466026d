// Package tasktest writes small task packages for tests.
package tasktest

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/assay-eval/assay/schema/task"
)

// Files maps the names of a package's files to their text.
type Files map[string]string

// Absent is the text of a file that is to be left out.
const Absent = "\x00absent"

// Check is the shell condition that the base task's tests apply.
const Check = `[ "$(cat /app/answer.txt)" = 42 ]`

// Test returns a test script that gives full marks if the condition holds.
func Test(condition string) string {
	return "if " + condition + "; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n"
}

// Write writes a sound task on the host image, with some files replaced, and
// returns its folder. The task is to write 42 to /app/answer.txt.
func Write(tb testing.TB, name string, changes Files) string {
	tb.Helper()
	files := Files{
		"task.toml":              "",
		"instruction.md":         "Write the answer to answer.txt.\n",
		"environment/Dockerfile": "FROM host\nWORKDIR /app\nCOPY . /app\n",
		"environment/lib.sh":     "# Helpers go here.\n",
		"tests/test.sh":          Test(Check),
		"solution/solve.sh":      "echo 42 >answer.txt\n",
	}
	maps.Copy(files, changes)
	dir := filepath.Join(tb.TempDir(), name)
	for name, text := range files {
		if text == Absent {
			continue
		}
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

// Load writes a task as [Write] does, and loads it.
func Load(tb testing.TB, changes Files) *task.Task {
	tb.Helper()
	t, err := task.Load(Write(tb, "answer", changes))
	if err != nil {
		tb.Fatal(err)
	}
	return t
}
