package assay_test

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"
)

func TestPortable(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads the source of every dependency")
	}
	for _, target := range []struct {
		system, arch string
		packages     []string
	}{
		{"darwin", "arm64", []string{"./..."}},
		{"windows", "amd64", []string{"./..."}},
		{"js", "wasm", maths},
	} {
		t.Run(target.system, func(t *testing.T) {
			env := []string{"GOOS=" + target.system, "GOARCH=" + target.arch, "CGO_ENABLED=0"}
			listing := goCommand(t, env, append([]string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap"}, target.packages...)...)
			typeCheck(t, listing, types.SizesFor("gc", target.arch))
		})
	}
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// typeCheck checks our packages whole, against the declarations of the others.
// Compiling the vendors' SDKs for another system would take minutes.
func typeCheck(t *testing.T, listing string, sizes types.Sizes) {
	checked, positions := map[string]*types.Package{"unsafe": types.Unsafe}, token.NewFileSet()
	for list := json.NewDecoder(strings.NewReader(listing)); list.More(); {
		var pkg struct {
			ImportPath, Dir string
			GoFiles         []string
			ImportMap       map[string]string
		}
		if err := list.Decode(&pkg); err != nil {
			t.Fatal(err)
		}
		if pkg.ImportPath == "unsafe" {
			continue
		}
		var files []*ast.File
		for _, name := range pkg.GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		config := types.Config{
			Sizes: sizes, IgnoreFuncBodies: !strings.HasPrefix(pkg.ImportPath, module),
			Importer: importerFunc(func(path string) (*types.Package, error) { return checked[cmp.Or(pkg.ImportMap[path], path)], nil }),
		}
		var err error
		if checked[pkg.ImportPath], err = config.Check(pkg.ImportPath, positions, files, nil); err != nil {
			t.Fatal(err)
		}
	}
}
