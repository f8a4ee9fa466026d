package brief

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A declaration is a name that other code can use.
type declaration struct {
	file, name string
	owner      string // the type or class that it is a member of
	text, doc  string // as an instruction shows them, with no body
	shape      string // what a caller depends on
	private    bool

	// A nested member is shown inside its owner's declaration.
	nested bool
	python bool // its doc follows it, and no brace closes it
}

func (d declaration) key() string { return d.scope() + d.owner + "." + d.name }

func (d declaration) ownerKey() string { return d.scope() + "." + d.owner }

// scope is a folder in Go, where a declaration can move between files unnoticed.
func (d declaration) scope() string {
	if path.Ext(d.file) == ".go" {
		return path.Dir(d.file) + "/"
	}
	return d.file + "/"
}

func declarationsOf(name, text string) []declaration {
	switch {
	case path.Ext(name) == ".go":
		return goDeclarations(name, text)
	case path.Ext(name) == ".pyi" || strings.HasSuffix(name, ".d.ts"):
		return nil // they repeat the source
	}
	return indentedDeclarations(name, text)
}

// neededDeclarations returns those that the change adds or reshapes and its tests
// use, with the types that they belong to or mention.
func neededDeclarations(source, tests []scanned, c Change) []declaration {
	shapes := map[string][]string{}
	var all []declaration
	for _, f := range source {
		for _, d := range declarationsOf(f.Path, f.Before) {
			shapes[d.key()] = append(shapes[d.key()], d.shape)
		}
		all = append(all, declarationsOf(f.Path, f.After)...)
	}
	changed := func(d declaration) bool { return !slices.Contains(shapes[d.key()], d.shape) }
	u := usage{code: addedCode(tests), Change: c}
	u.names = identifiers(u.code)

	reachable := map[string]bool{} // owners through which a test could reach a member
	for _, d := range all {
		reachable[d.key()] = !d.private || !changed(d) || u.uses(d)
	}
	needed, mentioned := map[string]bool{}, map[string]bool{}
	for _, d := range all {
		visible, declaredHere := reachable[d.ownerKey()]
		if changed(d) && u.uses(d) && (visible || !declaredHere) {
			needed[d.key()], mentioned[d.owner] = true, true
			maps.Copy(mentioned, identifiers(d.text))
			needed[d.ownerKey()] = needed[d.ownerKey()] || d.nested
		}
	}
	var chosen []declaration
	for _, d := range all {
		if !changed(d) && needed[d.key()] {
			d.doc, d.private = "", false // it only shows where its members go
		}
		if needed[d.key()] || changed(d) && d.owner == "" && !d.private && mentioned[d.name] {
			chosen = append(chosen, d)
		}
	}
	return chosen
}

// usage is what the lines that a change adds to its tests refer to.
type usage struct {
	Change
	code  string
	names map[string]bool
}

func (u usage) uses(d declaration) bool {
	name := regexp.QuoteMeta(d.name)
	switch implicit := d.name == "constructor" || strings.HasPrefix(d.name, "__") && strings.HasSuffix(d.name, "__"); {
	case implicit:
		return u.names[d.owner] && !d.private
	case !u.names[d.name]:
		return false
	case d.owner == "":
		return !declaredIn(u.code, d.name) && (!d.private || !u.Compiled || path.Ext(d.file) != ".go")
	case d.private && path.Ext(d.file) == ".go":
		// A test's own structs have fields of the same short names, so ask the compiler.
		return matches(`(field or method|unknown field) `+name+`\b`, u.Failure) || matches(`\b`+regexp.QuoteMeta(d.owner)+`\{[^}]*\b`+name+`:`, u.code)
	}
	return matches(`\.`+name+`\b|\b`+name+`\s*[:=]`, u.code)
}

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// declaredIn reports whether code has a variable or function of its own by a name.
func declaredIn(code, name string) bool {
	name = regexp.QuoteMeta(name)
	return matches(`(?m)\b(var|let|const|def|func|function|class|type|for|as|lambda) `+name+`\b|^\s*(\w+, )*`+name+`(, \w+)* (:=|= )`, code)
}

// otherNames returns the names that both the fix and its tests bring in, and that
// the instruction has not given, such as the keys of options.
func otherNames(source, tests []scanned, given string, known func([]string) ([]string, error)) ([]string, error) {
	testCode := addedCode(tests)
	inFix, inInstruction := identifiers(addedCode(source)), identifiers(given)
	var names []string
	for name := range identifiers(testCode) {
		if len(name) > 2 && inFix[name] && !inInstruction[name] && !declaredIn(testCode, name) {
			names = append(names, name)
		}
	}
	// Go's declarations are read in full, so what is left there comes from libraries.
	if len(names) == 0 || slices.ContainsFunc(tests, func(f scanned) bool { return path.Ext(f.Path) == ".go" }) {
		return nil, nil
	}
	old, err := known(names)
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(old, name) }), err
}

// describe lists declarations under their files.
func describe(all []declaration) string {
	var files []string
	blocks := map[string][]string{}
	for _, d := range all {
		if d.nested {
			continue
		}
		var members []string
		for _, m := range all {
			if m.nested && m.ownerKey() == d.key() {
				members = append(members, "    "+strings.ReplaceAll(m.show(nil), "\n", "\n    "))
			}
		}
		if blocks[d.file] == nil {
			files = append(files, d.file)
		}
		blocks[d.file] = append(blocks[d.file], d.show(members))
	}
	for i, file := range files {
		files[i] = "In `" + file + "`:\n\n" + fenced(strings.Join(blocks[file], "\n\n"))
	}
	return strings.Join(files, "\n\n")
}

func (d declaration) show(members []string) string {
	parts := slices.Concat([]string{d.doc, d.text}, members)
	if d.python {
		parts[0], parts[1] = d.text, d.doc
	} else if len(members) > 0 {
		parts[1] += " {"
		parts = append(parts, "    // ...", "}")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}
