package brief

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Each pattern captures the name that a line of code declares.
var (
	ownerLine    = regexp.MustCompile(`^\s*(?:\w+ )*(?:class|interface|struct|enum|trait|impl|type) (\w+)`)
	functionLine = regexp.MustCompile(`^\s*(?:\w+ )*(?:def|function\*?|fn|fun) (\w+)|^(?:module\.)?exports\.(\w+) =|^\w+\.prototype\.(\w+) =`)
	variableLine = regexp.MustCompile(`^(?:\w+ )*(?:const|let|var) (\w+)|^(\w+)(?:: [^=]+)? = `)
	memberLine   = regexp.MustCompile(`^\s+(?:[\w<>\[\]]+ )*(\w+)(?:<.*>)?\(.*[{(]\s*$|^\s+(?:\w+ )*(\w+)(?:\??: | = )`)
	fieldLine    = regexp.MustCompile(`^\s+(?:self|this)\.(\w+)(?:: [^=]+)? = `)

	bodyStart = regexp.MustCompile(`(?s)(?:\s*=>.*|\s*\{\s*|\s+=\s+[^(]*)$`)
	docstring = regexp.MustCompile(`\A(?s)\s*?[ \t]*r?(""".*?"""|'''.*?''')`)
)

// indentedDeclarations reads any language that indents its blocks, as Python must
// and the others do by habit.
func indentedDeclarations(file, text string) []declaration {
	lines, code := strings.Split(text, "\n"), strings.Split(blank(file, text), "\n")
	var found []declaration
	owner, memberIndent := "", 0
	for n, line := range code {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if rest := strings.TrimSpace(line); rest == "" || rest[0] == ')' || rest == "{" {
			continue
		}
		d := declaration{file: file, python: path.Ext(file) == ".py"}
		if indent == 0 {
			owner, memberIndent = captured(line, ownerLine), 0
			d.name = cmp.Or(owner, captured(line, functionLine, variableLine))
		} else if owner != "" {
			d.owner, d.nested = owner, true
			if memberIndent = cmp.Or(memberIndent, indent); indent == memberIndent {
				d.name = captured(line, functionLine, memberLine)
			} else if d.name = captured(line, fieldLine); d.name != "" {
				d.text = d.name + "  (an attribute)"
			}
		}
		if d.name == "" {
			continue
		}
		if d.text == "" {
			d.read(lines, code, n, indent)
		}
		d.shape = squeeze(d.text)
		d.private = strings.HasPrefix(d.name, "_") && !strings.HasSuffix(d.name, "__")
		if !slices.ContainsFunc(found, func(e declaration) bool { return e.name == d.name && e.owner == d.owner && e.shape == d.shape }) {
			found = append(found, d)
		}
	}
	return found
}

func captured(line string, patterns ...*regexp.Regexp) string {
	for _, p := range patterns {
		if m := p.FindStringSubmatch(line); m != nil {
			return cmp.Or(m[1:]...)
		}
	}
	return ""
}

// read takes the declaration that starts on a line, up to its body, and its doc.
func (d *declaration) read(lines, code []string, first, indent int) {
	last := first
	for open := 0; last < min(first+40, len(code)-1); last++ {
		if open += strings.Count(code[last], "(") - strings.Count(code[last], ")"); open <= 0 {
			break
		}
	}
	d.text = dedent(lines[first:last+1], indent)
	if name, value, assigns := strings.Cut(d.text, " = "); assigns && !strings.Contains(name, "(") && !strings.Contains(name, "type ") && !isFunction(value) {
		d.text = name // its value is part of the fix
	} else if !d.python && !strings.HasSuffix(d.text, ";") || strings.Contains(d.text, ") => ") && assigns {
		d.text = bodyStart.ReplaceAllString(d.text, "")
	}
	if d.python {
		if doc := docstring.FindString(strings.Join(lines[last+1:min(last+200, len(lines))], "\n")); doc != "" {
			d.doc = dedent(strings.Split(strings.TrimLeft(doc, "\n"), "\n"), indent)
		}
		return
	}
	top := first
	for top > 0 && strings.TrimSpace(code[top-1]) == "" && strings.TrimSpace(lines[top-1]) != "" {
		top--
	}
	d.doc = dedent(lines[top:first], indent)
}

func isFunction(value string) bool {
	return strings.HasPrefix(value, "function") || strings.HasPrefix(value, "async") || strings.HasPrefix(value, "(") && strings.Contains(value, "=>")
}

func dedent(lines []string, indent int) string {
	trimmed := make([]string, len(lines))
	for i, line := range lines {
		trimmed[i] = strings.TrimRight(line[min(indent, len(line)-len(strings.TrimLeft(line, " \t"))):], " \t")
	}
	return strings.Join(trimmed, "\n")
}
