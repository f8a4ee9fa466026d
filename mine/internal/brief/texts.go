package brief

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// An exactText is wording that a test compares with.
type exactText struct {
	text    string
	example string // a whole line that holds it, if it is only a part
}

var (
	// narration is the code before a string that names a test, an import or a failure.
	narration   = regexp.MustCompile(`(\b(t|b|tb)\.(Error|Fatal|Log|Skip|Run)f?|\b(describe|it|test|require|fail)(\.\w+)?)\(\s*$|\b(import|from)\b[^"]*$`)
	expectation = regexp.MustCompile(`(?i)(want|expect|golden|output)\w*\s*(:?=|:)\s*$|(assert\w*|equal\w*|\.to\w+|contains|raises)\(.*$|[=!]=\s*$`)
	placeholder = regexp.MustCompile(`%[-+#\d.\[\]]*[a-zA-Z]|\$?\{[^{}]*\}`)
)

// expected reports whether a test compares a result with the string, and does not
// pass it as an input.
func (l literal) expected() bool {
	depth := strings.Count(l.before, "(") - strings.Count(l.before, ")")
	return depth <= 1 && strings.Trim(l.after, " \t,;){") == "" && expectation.MatchString(l.before)
}

func literalsOf(files []scanned) []literal {
	var all []literal
	for _, f := range files {
		all = append(all, slices.DeleteFunc(slices.Clone(f.literals), func(l literal) bool {
			return len(l.text) < 3 || narration.MatchString(l.before)
		})...)
	}
	// The shortest example is the clearest.
	slices.SortStableFunc(all, func(a, b literal) int { return len(a.text) - len(b.text) })
	return all
}

// neededTexts returns the wording that the tests demand and the instruction lacks:
// what the fix's strings and the tests' have in common, and the lines of output
// that a test expects and does not get before the change.
func neededTexts(source, tests []scanned, failure, given string) []exactText {
	var old strings.Builder
	for _, f := range source {
		old.WriteString(f.Before)
	}
	var texts []exactText
	stated := func(text string) bool {
		return strings.Contains(squeeze(given), squeeze(text)) || slices.ContainsFunc(texts, func(t exactText) bool { return holds(text, t.text) })
	}
	checked := literalsOf(tests)
	isInput := func(text string) bool {
		return slices.ContainsFunc(checked, func(l literal) bool { return l.text == text && !l.expected() })
	}
	for _, piece := range pieces(source) {
		for _, l := range checked {
			text := piece
			if !holds(l.text, piece) {
				if text = l.text; !holds(piece, l.text) || !l.expected() && !strings.Contains(l.text, " ") {
					continue
				}
			}
			isNew := !strings.Contains(old.String(), text)
			if !isNew {
				text = l.text // a familiar word says little without its line
			}
			if !stated(text) && (isNew || l.expected() && !isInput(l.text)) {
				texts = append(texts, exactText{text, l.text})
			}
		}
	}
	failure = squeeze(failure)
	for _, l := range checked {
		shown := slices.ContainsFunc(texts, func(t exactText) bool { return t.example == l.text })
		if l.expected() && !l.old && strings.Contains(l.text, " ") && strings.Contains(failure, squeeze(l.text)) && !shown && !stated(l.text) {
			texts = append(texts, exactText{l.text, l.text})
		}
	}
	return texts
}

// pieces returns the fixed parts of the strings that the fix adds.
func pieces(source []scanned) []string {
	var all []string
	for _, l := range literalsOf(slices.DeleteFunc(slices.Clone(source), func(f scanned) bool { return !f.isCode })) {
		for _, piece := range placeholder.Split(l.text, -1) {
			if piece = strings.TrimSpace(piece); len(piece) >= 3 && strings.ContainsFunc(piece, unicode.IsLetter) && !slices.Contains(all, piece) {
				all = append(all, piece)
			}
		}
	}
	return all
}

// holds reports whether text has the part, and not merely inside a longer word.
func holds(text, part string) bool {
	isWord := func(c byte) bool { return c == '_' || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) }
	before, after, found := strings.Cut(text, part)
	return found && (before == "" || !isWord(before[len(before)-1]) || !isWord(part[0])) &&
		(after == "" || !isWord(after[0]) || !isWord(part[len(part)-1]))
}

func describeTexts(texts []exactText) string {
	var lines []string
	for _, t := range texts {
		if lines = append(lines, t.text); t.example != t.text {
			lines = append(lines, "    as in: "+t.example)
		}
	}
	return fenced(strings.Join(lines, "\n"))
}
