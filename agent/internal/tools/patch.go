package tools

import (
	"slices"
	"strings"
)

// OpenAI's patch format has no line numbers. A hunk is placed by its context,
// after the hunk before it and after any lines named in its "@@" headers.
type hunk struct {
	anchors []string
	lines   []string // each starts with ' ', '-' or '+'
	atEnd   bool
}

func splitLines(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(s, "\n"), "\n")
}

// createdBy returns the file that a diff of added lines describes.
func createdBy(diff string) (string, error) {
	var b strings.Builder
	for _, line := range splitLines(diff) {
		added, ok := strings.CutPrefix(line, "+")
		if line == "*** End Patch" {
			break
		}
		if !ok {
			return "", failf("Every line of a new file must start with +, and this does not: %s", line)
		}
		b.WriteString(added + "\n")
	}
	return b.String(), nil
}

func parseHunks(diff string) ([]hunk, error) {
	hunks := []hunk{{}}
	for _, line := range splitLines(diff) {
		h := &hunks[len(hunks)-1]
		switch {
		case strings.HasPrefix(line, "@@"):
			if len(h.lines) > 0 {
				hunks = append(hunks, hunk{})
				h = &hunks[len(hunks)-1]
			}
			if anchor := strings.TrimSpace(line[2:]); anchor != "" {
				h.anchors = append(h.anchors, anchor)
			}
		case line == "*** End of File":
			h.atEnd = true
		case line == "*** End Patch":
		case line == "":
			h.lines = append(h.lines, " ")
		case strings.Contains(" -+", line[:1]):
			h.lines = append(h.lines, line)
		default:
			return nil, failf("A line of the patch must start with a space, -, + or @@, and this does not: %s", line)
		}
	}
	return hunks, nil
}

// patch applies a diff, all of it or none.
func patch(content, diff string) (string, error) {
	hunks, err := parseHunks(diff)
	if err != nil {
		return "", err
	}
	ending := ""
	if first, _, _ := strings.Cut(content, "\n"); strings.HasSuffix(first, "\r") {
		ending = "\r"
	}
	rest := splitLines(content)
	var out []string
	for _, h := range hunks {
		at, err := h.place(rest)
		if err != nil {
			return "", err
		}
		out, rest = append(out, rest[:at]...), rest[at:]
		for _, line := range h.lines {
			switch line[0] {
			case '+':
				out = append(out, strings.TrimSuffix(line[1:], ending)+ending)
			case ' ':
				out, rest = append(out, rest[0]), rest[1:]
			default:
				rest = rest[1:]
			}
		}
	}
	out = append(out, rest...)
	if len(out) > 0 && (content == "" || strings.HasSuffix(content, "\n")) {
		out = append(out, "")
	}
	return strings.Join(out, "\n"), nil
}

// place returns the index of the line at which the hunk starts.
func (h hunk) place(lines []string) (int, error) {
	var old []string
	for _, line := range h.lines {
		if line[0] != '+' {
			old = append(old, line[1:])
		}
	}
	// A header is only a hint: it may name a line that an earlier hunk passed.
	from, anchored := 0, false
	for _, anchor := range h.anchors {
		if at := find(lines[from:], []string{anchor}); at >= 0 {
			from, anchored = from+at, true
		}
	}
	switch {
	case len(old) == 0 && anchored && !h.atEnd:
		return from + 1, nil
	case len(old) == 0:
		return len(lines), nil
	case h.atEnd && len(old) <= len(lines) && find(lines[len(lines)-len(old):], old) == 0:
		return len(lines) - len(old), nil
	}
	at := find(lines[from:], old)
	if at < 0 {
		return 0, failf("The patch was not applied. These lines are not in the file:\n%s", strings.Join(old, "\n"))
	}
	return from + at, nil
}

// find prefers an exact match, then one that differs in trailing space, then
// one that differs in indentation too.
func find(lines, want []string) int {
	for _, trim := range []func(string) string{
		func(s string) string { return s },
		func(s string) string { return strings.TrimRight(s, " \t\r") },
		strings.TrimSpace,
	} {
		same := func(a, b string) bool { return trim(a) == trim(b) }
		for i := 0; i+len(want) <= len(lines); i++ {
			if slices.EqualFunc(lines[i:i+len(want)], want, same) {
				return i
			}
		}
	}
	return -1
}
