package brief

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A scanned file has been split into code and strings, well enough for any of
// the usual languages.
type scanned struct {
	File
	isCode   bool
	before   string    // the text before the change, squeezed
	code     []string  // the lines after the change, with comments and strings' insides blank
	literals []literal // on added lines
}

// A literal is one line of a string.
type literal struct {
	text          string
	before, after string // the code around the string, on the lines where it starts and ends
	padded        bool   // it is a whole string, with spaces at an end
	old           bool   // the file had it before, but for its spacing
}

const quotedString = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`

var (
	hashTokens  = regexp.MustCompile(`#.*|(?s:""".*?""")|(?s:'''.*?''')|` + quotedString)
	slashTokens = regexp.MustCompile(`//.*|(?s:/\*.*?\*/)|` + "`[^`]*`|" + quotedString)
	goImports   = regexp.MustCompile(`(?m)^import \([^)]*\)`)
	identifier  = regexp.MustCompile(`[A-Za-z_]\w*`)
	escapes     = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\t`, "\t", `\n`, "\n")
)

// tokensOf returns the pattern of a language's comments and strings, or nil for data.
func tokensOf(name string) *regexp.Regexp {
	switch ext := path.Ext(name); {
	case slices.Contains(strings.Fields(".py .pyi .rb .sh .pl .ex .exs"), ext):
		return hashTokens
	case slices.Contains(strings.Fields(".go .js .mjs .cjs .jsx .ts .mts .cts .tsx .rs .c .h .cc .cpp .hpp .java .kt .scala .cs .php .swift"), ext):
		return slashTokens
	}
	return nil
}

// blank replaces comments, and the insides of strings, by as many spaces.
func blank(name, text string) string {
	tokens := tokensOf(name)
	if tokens == nil {
		return ""
	}
	return tokens.ReplaceAllStringFunc(text, func(token string) string {
		spaces := []byte(token)
		for i, c := range spaces {
			if c != '\n' {
				spaces[i] = ' '
			}
		}
		if isString(token) {
			spaces[0], spaces[len(spaces)-1] = '"', '"'
		}
		return string(spaces)
	})
}

func isString(token string) bool { return token[0] != '#' && token[0] != '/' }

func scanAll(files []File) []scanned {
	all := make([]scanned, len(files))
	for i, f := range files {
		all[i] = scan(f)
	}
	return all
}

func scan(f File) scanned {
	tokens, code := tokensOf(f.Path), blank(f.Path, f.After)
	s := scanned{File: f, isCode: tokens != nil, before: squeeze(f.Before), code: strings.Split(code, "\n")}
	if !s.isCode {
		lines := strings.Split(f.After, "\n")
		for _, n := range f.AddedLines {
			s.literals = append(s.literals, literal{text: strings.TrimSpace(lines[min(n, len(lines)-1)])})
		}
		return s
	}
	line, at, imports := 0, 0, 0
	if span := goImports.FindStringIndex(code); span != nil {
		imports = span[1]
	}
	for _, span := range tokens.FindAllStringIndex(f.After, -1) {
		line, at = line+strings.Count(f.After[at:span[0]], "\n"), span[0]
		if token := f.After[span[0]:span[1]]; isString(token) && at >= imports {
			after, _, _ := strings.Cut(code[span[1]:], "\n")
			s.addString(token, line, code[strings.LastIndexByte(code[:at], '\n')+1:at], after)
		}
	}
	return s
}

func (s *scanned) addString(token string, line int, before, after string) {
	quotes := 1
	if len(token) >= 6 && token[1] == token[0] && token[2] == token[0] {
		quotes = 3
	}
	if strings.TrimSpace(before) == "" {
		if quotes == 3 {
			return // a docstring
		}
		// A string on a line of its own belongs to the call that is open above it.
		for n := line - 1; n >= max(0, line-3) && !strings.Contains(before, "("); n-- {
			before = s.code[n] + before
		}
	}
	for i, text := range strings.Split(token[quotes:len(token)-quotes], "\n") {
		if _, added := slices.BinarySearch(s.AddedLines, line+i); !added {
			continue
		}
		if token[0] != '`' {
			text = escapes.Replace(text)
		}
		for part := range strings.SplitSeq(text, "\n") {
			s.literals = append(s.literals, literal{
				text: strings.TrimSpace(part), before: before, after: after,
				padded: len(part) == len(token)-2 && strings.Trim(part, " ") != part, old: strings.Contains(s.before, squeeze(part)),
			})
		}
	}
}

// addedCode returns the code of the lines that the change adds to the files.
func addedCode(files []scanned) string {
	var b strings.Builder
	for _, f := range files {
		for _, n := range f.AddedLines {
			if n < len(f.code) {
				b.WriteString(f.code[n] + "\n")
			}
		}
	}
	return b.String()
}

func identifiers(text string) map[string]bool {
	set := map[string]bool{}
	for _, name := range identifier.FindAllString(text, -1) {
		set[name] = true
	}
	return set
}
