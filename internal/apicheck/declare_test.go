package apicheck_test

import (
	"fmt"
	"go/constant"
	"go/format"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// declarer writes a package's API as Go source. Compiler export data would serve
// apidiff as well, but nobody could review it, and its format changes with Go.
type declarer struct {
	pkg     *types.Package
	imports map[string]bool
	queue   []types.Object
	body    strings.Builder
	moved   map[string]*types.Named
}

// moved returns the types that old declared, and that pkg now forwards to their
// namesakes in another package. Programs cannot tell, but apidiff takes it for a
// break, so such a type is written, and checked, as if it were still declared here.
func moved(old, pkg *types.Package) map[string]*types.Named {
	found := map[string]*types.Named{}
	for _, name := range old.Scope().Names() {
		was, _ := old.Scope().Lookup(name).(*types.TypeName)
		is, _ := pkg.Scope().Lookup(name).(*types.TypeName)
		if was == nil || was.IsAlias() || is == nil || !is.IsAlias() {
			continue
		}
		if to, ok := types.Unalias(is.Type()).(*types.Named); ok && to.Obj().Name() == name {
			found[name] = to
		}
	}
	return found
}

func declare(pkg *types.Package, moved map[string]*types.Named) ([]byte, error) {
	d := &declarer{pkg: pkg, imports: map[string]bool{}, moved: moved}
	for _, name := range pkg.Scope().Names() {
		if obj := pkg.Scope().Lookup(name); obj.Exported() {
			d.queue = append(d.queue, obj)
		}
	}
	for i := 0; i < len(d.queue); i++ {
		d.object(d.queue[i])
	}
	// The compiler invents names for the results of a range function.
	body := regexp.MustCompile(`#rv\d+ `).ReplaceAllString(d.body.String(), "")
	for name, to := range moved {
		home := to.Obj().Pkg()
		body = regexp.MustCompile(`\b`+home.Name()+`\.`+name+`\b`).ReplaceAllString(body, name)
		if !strings.Contains(body, home.Name()+".") {
			delete(d.imports, home.Path())
		}
	}
	text := "package " + pkg.Name() + "\n\n"
	for _, path := range slices.Sorted(maps.Keys(d.imports)) {
		text += "import " + strconv.Quote(path) + "\n"
	}
	return format.Source([]byte(text + body))
}

func (d *declarer) printf(format string, args ...any) { fmt.Fprintf(&d.body, format+"\n", args...) }

func (d *declarer) qualify(p *types.Package) string {
	if p == d.pkg {
		return ""
	}
	d.imports[p.Path()] = true
	return p.Name()
}

func (d *declarer) name(t types.Type) string { return types.TypeString(t, d.qualify) }

func (d *declarer) object(obj types.Object) {
	switch obj := obj.(type) {
	case *types.Const:
		kind, value := d.name(obj.Type()), obj.Val().ExactString()
		if strings.HasPrefix(kind, "untyped") {
			kind = ""
		}
		if obj.Val().Kind() == constant.Float {
			value = "1.0 * " + value
		}
		d.printf("const %s %s = %s", obj.Name(), kind, value)
	case *types.TypeName:
		if to := d.moved[obj.Name()]; to != nil {
			d.named(to)
			return
		}
		if named, ok := obj.Type().(*types.Named); ok && !obj.IsAlias() {
			d.named(named)
			return
		}
		d.printf("%s", types.ObjectString(obj, d.qualify))
	case *types.Func:
		d.printf("%s {}", types.ObjectString(obj, d.qualify)) // a generic one must have a body
	default:
		d.printf("%s", types.ObjectString(obj, d.qualify))
	}
}

func (d *declarer) named(t *types.Named) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		d.printf("\ntype %s struct {", d.name(t))
		d.fields(fields)
		d.printf("}")
	} else {
		d.printf("\ntype %s %s", d.name(t), d.name(t.Underlying()))
	}
	for method := range t.Methods() {
		if sig := method.Signature(); method.Exported() {
			d.printf("func (%s) %s%s", d.name(sig.Recv().Type()), method.Name(), strings.TrimPrefix(d.name(sig), "func"))
		}
	}
}

func (d *declarer) fields(s *types.Struct) {
	hidden := "" // stands for the unexported fields, which decide whether == compiles
	for i := range s.NumFields() {
		f, tag := s.Field(i), ""
		if s.Tag(i) != "" {
			tag = " `" + s.Tag(i) + "`"
		}
		switch named, _ := f.Type().(*types.Named); {
		case f.Embedded() && (f.Exported() || named != nil && named.Obj().Pkg() == d.pkg):
			if d.printf("%s%s", d.name(f.Type()), tag); !f.Exported() && !slices.Contains(d.queue, types.Object(named.Obj())) {
				d.queue = append(d.queue, named.Obj())
			}
		case f.Exported():
			d.printf("%s %s%s", f.Name(), d.name(f.Type()), tag)
		case !types.Comparable(f.Type()):
			hidden = "func()"
		case hidden == "":
			hidden = "int"
		}
	}
	if hidden != "" {
		d.printf("_ %s", hidden)
	}
}
