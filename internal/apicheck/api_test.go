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
	first, _ := filepath.Glob("testdata/*.txt")
	latest, _ := filepath.Glob("testdata/latest/*.txt")
	unmatched := slices.Concat(first, latest)
	for _, path := range public {
		name := strings.TrimPrefix(path, module)
		file := strings.ReplaceAll(name, "/", ".") + ".txt"
		unmatched = slices.DeleteFunc(unmatched, func(f string) bool { return filepath.Base(f) == file })
		if err := check(path, file, from); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if len(unmatched) > 0 {
		t.Errorf("the packages of %v are gone", unmatched)
	}
}

// check holds a package to the first release's baseline, which is never rewritten,
// and to the latest one.
func check(path, file string, from types.Importer) error {
	now, err := from.Import(path)
	if err != nil {
		return err
	}
	fresh, err := declare(now, nil)
	if err != nil {
		return err
	}
	if name, ok := leak(now, fresh); ok {
		return fmt.Errorf("its API exposes a type of %s", name)
	}
	var stored []byte
	latest := filepath.Join("testdata", "latest", file)
	for _, name := range []string{filepath.Join("testdata", file), latest} {
		if stored, err = os.ReadFile(name); err == nil {
			err = compatible(now, stored, from)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	switch {
	case *update: // the package must at least survive being written down
		return errors.Join(compatible(now, fresh, from), os.WriteFile(latest, fresh, 0o666))
	case !bytes.Equal(stored, fresh):
		return errors.New("the API has grown: if that is meant, record it with go test ./internal/apicheck -update")
	}
	return nil
}

func compatible(now *types.Package, baseline []byte, from types.Importer) error {
	old, err := parse(now.Path(), baseline, from)
	if err != nil {
		return fmt.Errorf("the baseline no longer compiles: %w", err)
	}
	if forwarded := moved(old, now); len(forwarded) > 0 {
		source, err := declare(now, forwarded)
		if err != nil {
			return err
		}
		if now, err = parse(now.Path(), source, from); err != nil {
			return err
		}
	}
	if found := breaks(old, now); len(found) > 0 {
		return fmt.Errorf("incompatible changes:\n%s", strings.Join(found, "\n"))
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
