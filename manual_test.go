package assay_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link      = regexp.MustCompile(`\]\(([^)#:\s]*)(?:#([^)\s]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
	command   = regexp.MustCompile("(?m)(?:^ *|`|&& )assay ([a-z]+)([^`#&|\n]*)")
	code      = regexp.MustCompile("`([^`]+)`")
)

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// anchors returns those that GitHub gives a page's headings.
func anchors(page string) map[string]bool {
	found := map[string]bool{}
	for _, m := range heading.FindAllStringSubmatch(page, -1) {
		found[strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")] = true
	}
	return found
}

func manualPages() []string {
	pages, _ := filepath.Glob("docs/*.md") // the patterns are valid
	howTos, _ := filepath.Glob("docs/*/*.md")
	return slices.Concat(pages, howTos, []string{"README.md"})
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, page := range manualPages() {
		for _, m := range link.FindAllStringSubmatch(readText(t, page), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil || m[2] != "" && !anchors(readText(t, target))[m[2]] {
				t.Errorf("%s: the link %s leads nowhere", page, m[0][1:])
			}
		}
	}
}

func TestTheManualsCommandsHaveTheirFlags(t *testing.T) {
	flags := "\n" + readText(t, "cmd/assay/internal/cli/testdata/flags.txt")
	checked := 0
	for _, page := range manualPages() {
		for _, m := range command.FindAllStringSubmatch(strings.ReplaceAll(readText(t, page), "\\\n", ""), -1) {
			own, _, _ := strings.Cut(m[2], " -- ") // the rest is for another program
			for _, word := range strings.Fields(own) {
				flag, _, _ := strings.Cut(word, "=")
				if !strings.HasPrefix(flag, "--") || flag == "--help" {
					continue
				}
				if checked++; !regexp.MustCompile(`\n` + m[1] + `( \w+)? ` + regexp.QuoteMeta(flag) + ` `).MatchString(flags) {
					t.Errorf("%s: there is no assay %s %s", page, m[1], flag)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no command was found")
	}
}

func TestTheWaysInAreExamplesThatRun(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for page, example := range map[string]string{"README.md": "example_test.go", "docs/how-to/router.md": "strategy/example_test.go"} {
		_, snippet, found := strings.Cut(readText(t, page), "```go")
		snippet, _, _ = strings.Cut(snippet, "```")
		if !found || !strings.Contains(squeeze(readText(t, example)), squeeze(snippet)) {
			t.Errorf("the Go in %s is not that of %s", page, example)
		}
	}
}

func TestTheTableOfMethodsNamesWhatExists(t *testing.T) {
	names, flags := declaredNames(t), "\n"+readText(t, "cmd/assay/internal/cli/testdata/flags.txt")
	table, _, _ := strings.Cut(readText(t, "docs/methods.md"), "## Done otherwise")
	checked := 0
	for line := range strings.Lines(table) {
		cells := strings.Split(line, "|")
		if len(cells) != 6 {
			continue
		}
		for _, m := range code.FindAllStringSubmatch(cells[4], -1) {
			if checked++; !names[m[1]] {
				t.Errorf("no public package declares %s", m[1])
			}
		}
		for _, m := range code.FindAllStringSubmatch(cells[3], -1) {
			for _, want := range flagLines(m[1]) {
				if !strings.Contains(flags, "\n"+want+" ") {
					t.Errorf("there is no assay %s", want)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("the table was not found")
	}
}

// flagLines returns how the list of flags would start the lines for a command, if the text is one.
func flagLines(text string) (lines []string) {
	words := strings.Fields(text)
	if words[0] != "assay" {
		return nil
	}
	for _, word := range words[2:] {
		if strings.HasPrefix(word, "--") {
			lines = append(lines, words[1]+" "+word)
		}
	}
	return append(lines, words[1])
}

// declaredNames returns the names in public packages, as pkg.Name and pkg.Type.Member.
func declaredNames(t *testing.T) map[string]bool {
	names := map[string]bool{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "internal" || entry.Name() == "testdata" || entry.Name() == "examples"):
			return fs.SkipDir
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil {
			ast.Walk(declarations{file.Name.Name + ".", names}, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// declarations records each name that it visits, after a prefix.
type declarations struct {
	prefix string
	names  map[string]bool
}

func (d declarations) Visit(node ast.Node) ast.Visitor {
	var declared []*ast.Ident
	switch n := node.(type) {
	case *ast.TypeSpec:
		d.names[d.prefix+n.Name.Name] = true
		return declarations{d.prefix + n.Name.Name + ".", d.names}
	case *ast.FuncDecl:
		if n.Recv != nil {
			d.prefix += strings.TrimPrefix(types.ExprString(n.Recv.List[0].Type), "*") + "."
		}
		declared = []*ast.Ident{n.Name}
	case *ast.ValueSpec:
		declared = n.Names
	case *ast.Field:
		declared = n.Names
	default:
		return d
	}
	for _, name := range declared {
		d.names[d.prefix+name.Name] = true
	}
	return nil
}
