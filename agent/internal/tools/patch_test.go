package tools

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPatch(t *testing.T) {
	const twins = "def a():\n  x = 1\ndef b():\n  x = 1\n"
	for name, c := range map[string]struct{ file, diff, want string }{
		"first match":        {twins, "@@\n-  x = 1\n+  x = 2\n", "def a():\n  x = 2\ndef b():\n  x = 1\n"},
		"under a header":     {twins, "@@ def b():\n-  x = 1\n+  x = 2", "def a():\n  x = 1\ndef b():\n  x = 2\n"},
		"header as context":  {twins, "@@ def b():\n def b():\n+  y = 0", "def a():\n  x = 1\ndef b():\n  y = 0\n  x = 1\n"},
		"at the end":         {twins, "@@\n-  x = 1\n*** End of File", "def a():\n  x = 1\ndef b():\n"},
		"two hunks":          {twins, "@@\n-  x = 1\n+  x = 2\n@@\n-  x = 1\n+  x = 3\n", "def a():\n  x = 2\ndef b():\n  x = 3\n"},
		"append":             {"a\n", "@@\n+b\n", "a\nb\n"},
		"insert at a header": {"a\nc\n", "@@ a\n+b\n", "a\nb\nc\n"},
		"loose context":      {"\ta \n\nb\n", " a\n\n-b\n+c\n", "\ta \n\nc\n"},
		"CRLF":               {"a\r\nb\r\n", " a\n-b\n+c\n", "a\r\nc\r\n"},
		"no final newline":   {"a\nb", "-a\n+c\n", "c\nb"},
		"emptied":            {"a\n", "-a\n", ""},
	} {
		if got, err := patch(c.file, c.diff); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
	for diff, want := range map[string]string{"-a\n@@\n-z\n": "not in the file:\nz", "a\n": "must start with"} {
		if _, err := patch("a\n", diff); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", diff, err, want)
		}
	}
}

func TestPatchWithWholeContextGivesTheNewFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before, after, diff string
		for _, line := range rapid.SliceOf(rapid.StringMatching(`[ +-][a @*+-]{0,3}\n`)).Draw(t, "lines") {
			if diff += line; line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		if got, err := patch(before, diff); err != nil || got != after {
			t.Fatalf("got %q, %v; want %q", got, err, after)
		}
	})
}
