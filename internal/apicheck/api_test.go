package apicheck_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
)

const module = "github.com/assay-eval/assay/"

var update = flag.Bool("update", false, "record compatible changes in the baseline")

// load returns the names of the public packages, and an importer of those and
// of all that they import.
func load(t *testing.T) (public []string, from types.Importer) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.ImportPath}} {{.Name}}", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		path, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name != "main" && strings.HasPrefix(path, module) && !strings.Contains(path, "/internal/") {
			public = append(public, path)
		}
	}
	out, err = exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return public, importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
}

func parse(path string, source []byte, from types.Importer) (*types.Package, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "baseline", source, 0)
	if err != nil {
		return nil, err
	}
	return (&types.Config{Importer: from, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
}

// breaks returns the changes that could stop a user's program from working.
func breaks(old, now *types.Package) (found []string) {
	for _, change := range apidiff.Changes(old, now).Changes {
		if !change.Compatible {
			found = append(found, change.Message)
		}
	}
	kept := keys(now)
	for _, key := range keys(old) {
		if !slices.Contains(kept, key) {
			found = append(found, key+": changed or removed")
		}
	}
	return found
}

// keys lists the JSON and TOML names of fields, which apidiff does not look at.
func keys(pkg *types.Package) (all []string) {
	for _, name := range pkg.Scope().Names() {
		obj := pkg.Scope().Lookup(name)
		s, ok := obj.Type().Underlying().(*types.Struct)
		for i := 0; ok && obj.Exported() && i < s.NumFields(); i++ {
			for _, format := range []string{"json", "toml"} {
				if key, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get(format), ","); key != "" && key != "-" {
					all = append(all, fmt.Sprintf("%s.%s's %s key %q", name, s.Field(i).Name(), format, key))
				}
			}
		}
	}
	return all
}

func TestTheAPIIsCompatibleWithItsBaseline(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("the baseline is Linux's, and checking it compiles every package")
	}
	public, from := load(t)
	unmatched, _ := filepath.Glob("testdata/*.txt")
	for _, path := range public {
		name := strings.TrimPrefix(path, module)
		file := filepath.Join("testdata", strings.ReplaceAll(name, "/", ".")+".txt")
		unmatched = slices.DeleteFunc(unmatched, func(f string) bool { return f == file })
		if err := check(path, file, from); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if len(unmatched) > 0 {
		t.Errorf("the packages of %v are gone", unmatched)
	}
}

func check(path, file string, from types.Importer) error {
	now, err := from.Import(path)
	if err != nil {
		return err
	}
	fresh, err := declare(now)
	if err != nil {
		return err
	}
	if name, ok := leak(now, fresh); ok {
		return fmt.Errorf("its API exposes a type of %s", name)
	}
	stored, err := os.ReadFile(file)
	baseline := stored
	if errors.Is(err, fs.ErrNotExist) {
		baseline = fresh // a new package must at least survive being written down
	} else if err != nil {
		return err
	}
	old, err := parse(path, baseline, from)
	if err != nil {
		return fmt.Errorf("the baseline no longer compiles: %w", err)
	}
	switch found := breaks(old, now); {
	case len(found) > 0:
		return fmt.Errorf("incompatible changes:\n%s", strings.Join(found, "\n"))
	case *update:
		return os.WriteFile(file, fresh, 0o666)
	case !bytes.Equal(stored, fresh):
		return errors.New("the API has grown: if that is meant, record it with go test ./internal/apicheck -update")
	}
	return nil
}

// leak finds an internal package, or another module, in a package's declarations.
func leak(pkg *types.Package, declarations []byte) (string, bool) {
	for _, other := range pkg.Imports() {
		host, _, _ := strings.Cut(other.Path(), "/")
		foreign := strings.Contains(other.Path(), "/internal/") || strings.Contains(host, ".") && !strings.HasPrefix(other.Path(), module)
		if foreign && bytes.Contains(declarations, []byte(`import "`+other.Path()+`"`)) {
			return other.Path(), true
		}
	}
	return "", false
}

func TestBreaksAreCaught(t *testing.T) {
	const base = "package p\ntype T struct { A int `json:\"a\"` }\ntype I interface{ M() }\nfunc F(T)\n"
	for _, c := range []struct {
		from, to string
		broken   bool
	}{
		{"func F(T)", "func F(T)\nfunc G()", false},
		{"` }", "`; B string }", false},
		{"func F(T)", "func F(*T)", true},
		{"M() }", "M(); N() }", true},
		{"` }", "`; B []string }", true}, // T could be compared
		{`"a"`, `"b"`, true},
	} {
		old, errOld := parse("p", []byte(base), nil)
		now, errNow := parse("p", []byte(strings.Replace(base, c.from, c.to, 1)), nil)
		if err := errors.Join(errOld, errNow); err != nil {
			t.Fatal(err)
		}
		if found := breaks(old, now); len(found) > 0 != c.broken {
			t.Errorf("%q to %q: got %q", c.from, c.to, found)
		}
	}
}
