package brief

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/leak"
)

var (
	// boilerplate is what tools and templates add to a message.
	boilerplate = regexp.MustCompile(`(?s:<!--.*?-->)|(?im)^[ \t]*(` +
		`([\w-]+-by|change-id|pr-url|reviewed-on|refs?|cc):.*|[-*] \[[ x]\].*|\(cherry picked from.*|see merge request .*|-{5,}|` +
		`\*? ?(fix(es|ed)?|close[sd]?|resolve[sd]?|refs?):? +(\S*#\d+|https?://\S+)\.?)[ \t]*$`)
	pullSuffix = regexp.MustCompile(`\s*\(#\d+\)\s*$`)

	// housekeeping matches the subject of a commit that only tidies the others.
	housekeeping = regexp.MustCompile(`(?i)^\W*((tests?|docs?|chore|style|ci|lint|minor)(\(.*\))?:|wip\b|fixup!|merge |` +
		`(add|update|fix)\w* (\w+ ){0,2}(tests?|readme|changelog|comments?|typos?|lint\w*|formatting)\W*$|.*\b(review comments|feedback|gofmt|prettier)\b)`)
	testName   = regexp.MustCompile(`\b(Test[A-Z_]|test_)\w+`)
	blankLines = regexp.MustCompile(`\n\s*\n(\s*\n)+`)
)

// Request joins the messages, without repeats, boilerplate, and whatever speaks of
// tests that the agent cannot see.
func Request(messages []string, tests []File) string {
	hidden := map[string]bool{}
	for _, f := range tests {
		for _, name := range testName.FindAllString(f.After, -1) {
			hidden[name] = !strings.Contains(f.Before, name)
		}
	}
	var b strings.Builder
	for _, message := range messages {
		subject, body, _ := strings.Cut(strings.TrimSpace(boilerplate.ReplaceAllString(message, "")), "\n")
		if b.Len() > 0 && housekeeping.MatchString(subject) {
			continue
		}
		for _, entry := range leak.Entries(pullSuffix.ReplaceAllString(subject, "") + "\n" + body + "\n\n") {
			key := strings.ToLower(strings.Trim(squeeze(entry), "*-. "))
			repeated := len(key) > 10 && strings.Contains(strings.ToLower(squeeze(b.String())), key)
			tidying := strings.HasPrefix(entry, "* ") && housekeeping.MatchString(squeeze(entry))
			tellsOfTests := slices.ContainsFunc(testName.FindAllString(entry, -1), func(name string) bool { return hidden[name] })
			if b.Len() == 0 || !repeated && !tidying && !tellsOfTests {
				b.WriteString(entry)
			}
		}
	}
	return strings.TrimSpace(blankLines.ReplaceAllString(b.String(), "\n\n"))
}

var (
	// located matches what says where a change is, and not what it does: links,
	// references, prefixes such as "fix(parser):", and names from the code.
	located = regexp.MustCompile(`https?://\S+|(?m:^[\w()!/.-]+:)|` + "`[^` ]*`" + `|\S*([_./#\d]\w|[a-z][A-Z]|\(\))\S*`)
	vague   = identifiers(`a an and are as at be by for from in into is it of on or so some that the this to was when with
		add added adds address better broken bug bugs case cases change changed changes check cleanup code correct correctly edge
		fix fixed fixes fixing handle handling implement improve improved improvements issue issues logic make minor misc more new
		pr problem proper properly refactor small stuff support test tests things tweak update updated updates use various wip work`)
)

// terse reports whether fewer than two words of a request describe behaviour.
func terse(request string) bool {
	described := 0
	for word := range identifiers(strings.ToLower(located.ReplaceAllString(request, " "))) {
		if !vague[word] {
			described++
		}
	}
	return described < 2
}

var (
	// computed captures the value that a statement assigns or returns.
	computed = regexp.MustCompile(`^\s*(?:return\b|[^=(]*[\w\]] *[:+-]?=)([^=].*)`)
	keyword  = identifiers("self this nil null None True False true false err new await and or not in is if else for")

	// Conditions, errors and declarations say what happens, which a request should.
	behavioural = regexp.MustCompile(`^\W*(if|elif|else|case|switch|for|while|raise|throw|assert|panic|func|def|function|class|type|export|import|from)\b|Error|errors\.`)
)

// revelation returns why a request gives the fix away, if it does: it quotes one of
// the fix's statements, or one paragraph names all that two of them compute with.
func revelation(request string, source []scanned) string {
	var statements []string
	for _, f := range source {
		lines := strings.Split(f.After, "\n")
		for _, n := range f.AddedLines {
			if !f.isCode || n >= len(f.code) || behavioural.MatchString(f.code[n]) || !strings.ContainsAny(f.code[n], "=(") {
				continue
			}
			line := strings.TrimSuffix(squeeze(lines[n][:len(strings.TrimRight(f.code[n], " \t"))]), ";")
			if strings.Contains(f.before, line) {
				continue
			}
			if len(line) >= 16 && strings.Contains(squeeze(request), line) {
				return fmt.Sprintf("the message quotes the fix: %.80q", line)
			}
			statements = append(statements, squeeze(f.code[n]))
		}
	}
	statements = slices.Compact(slices.Sorted(slices.Values(statements)))
	for _, paragraph := range leak.Entries(request) {
		said := identifiers(paragraph)
		told := slices.DeleteFunc(slices.Clone(statements), func(s string) bool { return !spelledOut(s, said) })
		if len(told) >= 2 {
			return fmt.Sprintf("the message says how to fix it: %.100q", squeeze(paragraph))
		}
	}
	return ""
}

func spelledOut(statement string, said map[string]bool) bool {
	m := computed.FindStringSubmatch(statement)
	if m == nil {
		return false
	}
	named := 0
	for name := range identifiers(m[1]) {
		switch {
		case keyword[name] || len(name) < 3:
		case !said[name]:
			return false
		default:
			named++
		}
	}
	return named >= 2
}
