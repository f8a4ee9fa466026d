package cli

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A library message names an option as Go code would set it: Options.Scorer,
// Options.Columns["cost"] or Options.Columns["cost"] = "Spend".
var (
	optionMention = regexp.MustCompile(`\b(?:[a-z]+\.)?(?:\w*Options|Files)\.([A-Z]\w*)(?:\[(` + goString + `|[A-Z]+)\])?(?: = (` + goString + `))?`)
	wordStart     = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

const goString = `"(?:[^"\\]|\\.)*"`

// flagNames are the flags of the command that is running, and then of the others: a
// run reports a fault that only a flag of its workers can mend.
type flagNames []*pflag.FlagSet

func (n *flagNames) load(running *cobra.Command) {
	*n = flagNames{running.Flags()}
	for _, cmd := range running.Root().Commands() {
		*n = append(*n, cmd.Flags())
	}
}

// find returns the flag that sets an option: --accept-identical for AcceptIdentical,
// and the repeatable --phase for Phases. It returns nil if there is none.
func (n flagNames) find(option string) *pflag.Flag {
	name := strings.ToLower(wordStart.ReplaceAllString(option, "$1-$2"))
	for _, flags := range n {
		if flag := cmp.Or(flags.Lookup(name), flags.Lookup(strings.TrimSuffix(name, "s"))); flag != nil {
			return flag
		}
	}
	return nil
}

// translate rewrites the options that a message names as the flags that set them.
func (n flagNames) translate(message string) string {
	return optionMention.ReplaceAllStringFunc(message, func(mention string) string {
		parts := optionMention.FindStringSubmatch(mention)
		switch flag, key, value := n.find(parts[1]), parts[2], parts[3]; {
		case flag == nil:
			return mention
		case key != "":
			form, _ := pflag.UnquoteUsage(flag) // such as ROLE=NAME
			_, placeholder, _ := strings.Cut(form, "=")
			return "--" + flag.Name + " " + shellWord(unquoted(key)+"="+unquoted(cmp.Or(value, placeholder)))
		case value != "":
			return "--" + flag.Name + " " + shellWord(unquoted(value))
		default:
			return "--" + flag.Name
		}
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
