package cli

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// A library message names an option as Go code would set it: Options.Scorer,
// Options.Columns["cost"] or Options.Columns["cost"] = "Spend".
var (
	optionMention = regexp.MustCompile(`\b(?:[a-z]+\.)?\w*Options\.([A-Z]\w*)(?:\[(` + goString + `|[A-Z]+)\])?(?: = (` + goString + `))?`)
	wordStart     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

const goString = `"(?:[^"\\]|\\.)*"`

// inFlags rewrites the options that a message names as the flags that set them.
// Options.AcceptIdentical is set by --accept-identical, and Options.Phases by the
// repeatable --phase. An option that has no such flag is left as it is.
func inFlags(flags *pflag.FlagSet, message string) string {
	return optionMention.ReplaceAllStringFunc(message, func(mention string) string {
		parts := optionMention.FindStringSubmatch(mention)
		name, key, value := strings.ToLower(wordStart.ReplaceAllString(parts[1], "$1-$2")), parts[2], parts[3]
		flag := cmp.Or(flags.Lookup(name), flags.Lookup(strings.TrimSuffix(name, "s")))
		switch {
		case flag == nil:
			return mention
		case key != "":
			form, _ := pflag.UnquoteUsage(flag) // such as ROLE=NAME
			_, placeholder, _ := strings.Cut(form, "=")
			return "--" + flag.Name + " " + shellWord(unquoted(key)+"="+unquoted(cmp.Or(value, placeholder)))
		case value != "":
			return "--" + flag.Name + " " + shellWord(unquoted(value))
		}
		return "--" + flag.Name
	})
}

// unquoted returns the value of a Go string, and a placeholder as it is.
func unquoted(s string) string {
	if text, err := strconv.Unquote(s); err == nil {
		return text
	}
	return s
}

var plainWord = regexp.MustCompile(`^[\w=./:@%+,-]+$`)

// shellWord quotes s, if it needs that to be pasted into a shell as one argument.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
