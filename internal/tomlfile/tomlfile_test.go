package tomlfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/tomlfile"
)

func TestRead(t *testing.T) {
	for name, c := range map[string]struct{ text, fault string }{
		"plain":     {text: "[limits]\nsteps = 7\n"},
		"notepad":   {text: "\ufeff[limits]\r\nsteps = 7\r\n"},
		"utf-16":    {text: "\xff\xfe" + strings.Join(strings.Split("limits.steps=7", ""), "\x00") + "\x00"},
		"misspelt":  {"[limits]\nstpes = 7\n", "a.toml:2: limits.stpes: unknown key"},
		"mistyped":  {"[limits]\nsteps = 'x'\n", "a.toml:2: limits.steps: expected a whole number, found text"},
		"too large": {strings.Repeat("#", tomlfile.MaxSize+1), "larger than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "a.toml")
			if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
				t.Fatal(err)
			}
			var got struct{ Limits struct{ Steps int } }
			err := tomlfile.Read(path, &got)
			if c.fault == "" && (err != nil || got.Limits.Steps != 7) {
				t.Errorf("got %+v, %v", got, err)
			}
			if c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
				t.Errorf("got %v, want %q", err, c.fault)
			}
		})
	}
}
