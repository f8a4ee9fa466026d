package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/cmd/assay/internal/names"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/strategy/replay"
)

// completionTime is how long the Tab key may spend on reading results.
const completionTime = 700 * time.Millisecond

// addCompletion has the shell complete the arguments and flags of every command. What
// each takes is read from its help, so the two cannot drift apart.
func addCompletion(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addCompletion(sub)
	}
	if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() {
		cmd.ValidArgsFunction = completeArgument
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.NoOptDefVal != "" { // it takes no value
			return
		}
		// The one error is for a flag that has its own completion, which stands.
		_ = cmd.RegisterFlagCompletionFunc(f.Name, func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completeFlag(cmd, f, args, typed)
		})
	})
}

// completeArgument goes by the command's usage line.
func completeArgument(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	forms := strings.Fields(cmd.Use)[1:]
	if i := slices.IndexFunc(forms, func(form string) bool { return strings.Contains(form, "--") }); i >= 0 {
		forms = forms[:i]
	}
	switch last := len(forms) - 1; {
	case last < 0, len(args) > last && !strings.Contains(forms[last], "..."):
		return nil, cobra.ShellCompDirectiveNoFileComp
	case slices.Contains(forms, "|"): // which form is meant is not known yet
	case strings.HasSuffix(forms[min(len(args), last)], ".toml"):
		return []string{"toml"}, cobra.ShellCompDirectiveFilterFileExt
	case slices.Contains([]string{"DIR", "REPO"}, strings.Trim(forms[min(len(args), last)], "[].")):
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	return nil, cobra.ShellCompDirectiveDefault
}

func completeFlag(cmd *cobra.Command, f *pflag.Flag, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch placeholder, _ := pflag.UnquoteUsage(f); placeholder {
	case "FILE", "FILE|URL", "PATH":
		return nil, cobra.ShellCompDirectiveDefault
	case "DIR", "FOLDER", "RELEASE":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case "POLICY", "MODEL":
		return matching(typed, namesIn(cmd, args, policyOf))
	case "MODELS":
		return matchingLast(typed, namesIn(cmd, args, policyOf))
	case "TASK":
		return matching(typed, namesIn(cmd, args, taskOf))
	}
	switch f.Name {
	case "protocol":
		return matching(typed, choicesIn(protocols))
	case "phase":
		return matching(typed, []string{calibrate.PhaseAdmission, calibrate.PhasePermissive, calibrate.PhaseConfirmation, calibrate.PhaseScoring})
	case "baseline", "sweep", "save-strategy":
		return matching(typed, replay.Names())
	case "strategies":
		return matchingLast(typed, replay.Names())
	}
	return matching(typed, choicesIn(f.Usage))
}

var choiceList = regexp.MustCompile(`(?:^|: )((?:[a-z-]+, )*[a-z-]+ or [a-z-]+)(?:$|\s\()`)

// choicesIn returns the values that a flag's help ends with, as in "...: cold or warm".
func choicesIn(usage string) []string {
	m := choiceList.FindStringSubmatch(strings.ReplaceAll(usage, " (the default)", ""))
	if m == nil {
		return nil
	}
	return strings.Split(strings.Replace(m[1], " or ", ", ", 1), ", ")
}

func policyOf(c names.Cell) string { return c.Policy }
func taskOf(c names.Cell) string   { return c.Task }

// namesIn reads the paths that are on the line, as its --column flags ask.
func namesIn(cmd *cobra.Command, paths []string, name func(names.Cell) string) (found []string) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
	defer cancel()
	given, _ := cmd.Flags().GetStringArray("column") // a command may have no such flag
	// Cobra parses the line twice to complete it, and a repeatable flag then holds each value twice.
	columns, _ := pairs[string]("", "", slices.Compact(slices.Sorted(slices.Values(given))))
	for cell := range names.Find(ctx, importer.Options{Columns: columns}, paths...) {
		found = append(found, name(cell))
	}
	return found
}

// matching leaves out a name that would break the shell's list, or drive its terminal.
func matching(typed string, choices []string) ([]string, cobra.ShellCompDirective) {
	choices = slices.DeleteFunc(choices, func(c string) bool { return c == "" || !strings.HasPrefix(c, typed) || table.Plain(c) != c })
	slices.Sort(choices)
	return slices.Compact(choices), cobra.ShellCompDirectiveNoFileComp
}

// matchingLast completes the last of some names that are joined by commas.
func matchingLast(typed string, choices []string) ([]string, cobra.ShellCompDirective) {
	for i := range choices {
		choices[i] = typed[:strings.LastIndexByte(typed, ',')+1] + choices[i]
	}
	return matching(typed, choices)
}
