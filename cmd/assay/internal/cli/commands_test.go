package cli

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

var updateFlags = flag.Bool("update-flags", false, "record new flags in testdata/flags.txt")

func TestEveryExampleUsesRealFlags(t *testing.T) {
	root := Env{Stdout: io.Discard, Stderr: io.Discard}.root()
	for _, cmd := range root.Commands() {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for line := range strings.Lines(strings.NewReplacer("\\\n", "", "&&", "\n").Replace(cmd.Example)) {
			words := strings.Fields(line)
			if len(words) < 2 || words[0] != "assay" {
				continue
			}
			used, _, err := root.Find(words[1:2])
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			for _, word := range words {
				name, _, _ := strings.Cut(word, "=")
				if name, ok := strings.CutPrefix(name, "--"); ok && used.Flag(name) == nil {
					t.Errorf("%s: there is no --%s", line, name)
				}
			}
		}
	}
}

// A default changes only if it gave wrong results, and then the old value still
// works by name. The studentized interval misses the truth when failures are rare.
var correctedDefaults = strings.NewReplacer(`--interval string "studentized"`, `--interval string "cautious"`)

// Scripts depend on each flag's name, type and default.
func TestNoFlagIsRemovedOrChanged(t *testing.T) {
	const baseline = "testdata/flags.txt"
	var lines []string
	for todo := (Env{Stdout: io.Discard, Stderr: io.Discard}).root().Commands(); len(todo) > 0; todo = slices.Concat(todo[1:], todo[0].Commands()) {
		name := strings.TrimPrefix(todo[0].CommandPath(), "assay ")
		todo[0].Flags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s %q\n", name, f.Name, f.Value.Type(), f.DefValue))
		})
	}
	stored, err := os.ReadFile(baseline)
	if err != nil {
		t.Fatal(err)
	}
	recorded := slices.Collect(strings.Lines(string(stored)))
	for _, line := range recorded {
		if !slices.Contains(lines, correctedDefaults.Replace(line)) {
			t.Errorf("removed or changed: %s", line)
		}
	}
	added := slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(recorded, line) })
	switch {
	case t.Failed() || len(added) == 0:
	case *updateFlags:
		if err := os.WriteFile(baseline, append(stored, strings.Join(added, "")...), 0o666); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("there are new flags: if that is meant, record them by running this test with -update-flags:\n%s", strings.Join(added, ""))
	}
}
