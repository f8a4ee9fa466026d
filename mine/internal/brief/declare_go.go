package brief

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
)

// A goFile gathers the declarations of one file of Go.
type goFile struct {
	name, text string
	found      []declaration
}

func goDeclarations(name, text string) []declaration {
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil // no test can use a file that does not parse
	}
	f := goFile{name: name, text: text}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			d := declaration{name: decl.Name.Name, text: f.between(decl.Pos(), decl.Type.End()), shape: goShape(decl.Type)}
			if decl.Recv != nil && len(decl.Recv.List) > 0 {
				d.owner = identifier.FindString(types.ExprString(decl.Recv.List[0].Type))
			}
			f.add(d, decl.Doc)
		case *ast.GenDecl:
			f.addGroup(decl)
		}
	}
	return f.found
}

// between relies on the first file of a token.FileSet starting at position 1.
func (f *goFile) between(from, to token.Pos) string { return f.text[from-1 : to-1] }

func (f *goFile) add(d declaration, doc *ast.CommentGroup) {
	if text := strings.TrimSpace(doc.Text()); text != "" {
		d.doc = strings.ReplaceAll("// "+strings.ReplaceAll(text, "\n", "\n// "), "// \n", "//\n")
	}
	d.file, d.private = f.name, !token.IsExported(d.name)
	f.found = append(f.found, d)
}

func (f *goFile) addGroup(group *ast.GenDecl) {
	inherited := "" // a constant with no value repeats the type above it
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			f.addType(spec, cmp.Or(spec.Doc, group.Doc))
		case *ast.ValueSpec:
			if spec.Type != nil {
				inherited = " " + types.ExprString(spec.Type)
			} else if len(spec.Values) > 0 {
				inherited = ""
			}
			for _, name := range spec.Names {
				text := group.Tok.String() + " " + name.Name + inherited
				f.add(declaration{name: name.Name, text: text, shape: text}, cmp.Or(spec.Doc, spec.Comment, group.Doc))
			}
		}
	}
}

func (f *goFile) addType(spec *ast.TypeSpec, doc *ast.CommentGroup) {
	end := spec.End()
	var fields []*ast.Field
	if s, ok := spec.Type.(*ast.StructType); ok {
		end, fields = s.Fields.Opening, s.Fields.List
	}
	text := "type " + strings.TrimSpace(f.between(spec.Pos(), end))
	f.add(declaration{name: spec.Name.Name, text: text, shape: squeeze(blank(f.name, text))}, doc)
	for _, field := range fields {
		for _, name := range field.Names {
			text := name.Name + " " + f.between(field.Type.Pos(), field.End())
			f.add(declaration{name: name.Name, owner: spec.Name.Name, text: text, shape: types.ExprString(field.Type), nested: true}, cmp.Or(field.Doc, field.Comment))
		}
	}
}

// goShape writes a function's type without the names of its parameters.
func goShape(t *ast.FuncType) string {
	var b strings.Builder
	for _, list := range []*ast.FieldList{t.TypeParams, t.Params, t.Results} {
		if b.WriteByte(';'); list == nil {
			continue
		}
		for _, field := range list.List {
			b.WriteString(strings.Repeat(types.ExprString(field.Type)+",", max(1, len(field.Names))))
		}
	}
	return b.String()
}
