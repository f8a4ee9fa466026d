package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const moduleRoot = "../../../.."

// inspectLibrary visits each node of the source that users import.
func inspectLibrary(t *testing.T, visit func(at token.Position, node ast.Node)) {
	files := token.NewFileSet()
	err := filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "cmd", "examples", "testdata"}, entry.Name()):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			visit(files.Position(node.Pos()), node)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// literal returns the value of a string literal, and "" for any other node.
func literal(node ast.Node) string {
	if lit, ok := node.(*ast.BasicLit); ok && lit.Kind == token.STRING {
		text, _ := strconv.Unquote(lit.Value)
		return text
	}
	return ""
}

// A program that embeds the library has no flags. The library also runs git and
// other programs, so a flag counts only where a sentence or "assay" leads up to it.
func TestNoLibraryMessageNamesAFlag(t *testing.T) {
	mention := regexp.MustCompile(`(?:\(|[,;:] |\bassay [a-z]+ [^"]*?|\b(?:with|without|pass|give|use|set|raise|lower|add|by|so|or|and|no|needs?) "?)--([a-z][a-z-]+)`)
	var flags flagNames
	flags.load(Env{Stdout: io.Discard, Stderr: io.Discard}.root())
	inspectLibrary(t, func(at token.Position, node ast.Node) {
		for _, match := range mention.FindAllStringSubmatch(literal(node), -1) {
			if flags.find(match[1]) != nil {
				t.Errorf("%s names --%s: name the option, as in Options.Scorer, and the command will print the flag", at, match[1])
			}
		}
	})
}

var codeShape = regexp.MustCompile(`^[a-z]+(_[a-z0-9]+)*$`)

// codeIn returns the warning code that a call gives: as the first argument of a
// function with "warn" in its name, or after "code" in a log's attributes.
func codeIn(call *ast.CallExpr) (code string, isWarning bool) {
	name := types.ExprString(call.Fun)
	if len(call.Args) == 0 || !strings.Contains(strings.ToLower(name[strings.LastIndex(name, ".")+1:]), "warn") {
		return "", false
	}
	if i := slices.IndexFunc(call.Args[:len(call.Args)-1], func(arg ast.Expr) bool { return literal(arg) == "code" }); i >= 0 {
		return literal(call.Args[i+1]), true
	}
	if first := literal(call.Args[0]); codeShape.MatchString(first) {
		return first, true
	}
	return "", false
}

func TestEveryWarningCodeIsDocumented(t *testing.T) {
	page, err := os.ReadFile(moduleRoot + "/docs/warnings.md")
	if err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z0-9_]+)` \\|").FindAllSubmatch(page, -1) {
		if _, twice := used[string(row[1])]; twice {
			t.Errorf("docs/warnings.md lists %s twice", row[1])
		}
		used[string(row[1])] = false
	}
	inspectLibrary(t, func(at token.Position, node ast.Node) {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			return
		}
		code, _ := codeIn(call)
		if _, listed := used[code]; !listed && code != "" {
			t.Errorf("%s: add the code %s to docs/warnings.md", at, code)
		}
		used[code] = true
	})
	for code, found := range used {
		if !found {
			t.Errorf("docs/warnings.md lists %s, which nothing gives", code)
		}
	}
}
