package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/cmd/assay/internal/names"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/schema"
)

// showFlags are the flags of "assay show".
type showFlags struct {
	attempt, protocol string
	all, json         bool
}

func (e Env) showCommand() *cobra.Command {
	var flags showFlags
	cmd := &cobra.Command{
		Use:   "show RUN [TASK [POLICY]]",
		Short: "List a run's attempts, and see why one failed",
		Long: `Show lists the attempts in a run's folder, and says of each task whether its
failures point to the model or to the task itself. Given a task and a policy, it
prints one attempt: its commands, its diff, each verdict with its criteria, and
what the tests printed. That is the first attempt that failed, unless --attempt
names another.

The tests' output can give the hidden tests away, so do not show it to a model
that you mean to measure.`,
		Example: `  assay show runs/first
  assay show runs/first fix-parser
  assay show runs/first fix-parser small
  assay show runs/first fix-parser small --attempt 3 --all`,
		Args:              cobra.RangeArgs(1, 3),
		ValidArgsFunction: completeShow,
		RunE: func(_ *cobra.Command, args []string) error {
			protocol, err := schema.ParseProtocol(flags.protocol)
			if err != nil {
				return err
			}
			args = append(args, "", "")
			shown, err := experiment.Show(args[0], experiment.ShowOptions{
				Selection: experiment.Selection{Task: args[1], Policy: args[2], Attempt: flags.attempt}, Protocol: protocol,
			})
			if err != nil {
				return err
			}
			return flags.print(e, args[0], shown)
		},
	}
	f := cmd.Flags()
	f.StringVar(&flags.attempt, "attempt", "", "print the attempt with this `NUMBER` in the list, or with this ID")
	f.StringVar(&flags.protocol, "protocol", schema.RepairLoop().Name, "`NAME` of the rules by which attempts count: "+protocols)
	f.BoolVar(&flags.all, "all", false, "shorten no list and no text")
	f.BoolVar(&flags.json, "json", false, "print JSON, with nothing shortened")
	return cmd
}

func (f showFlags) print(e Env, run string, shown *experiment.Shown) error {
	if f.json {
		return e.printJSON(shown)
	}
	write := shown.Write
	if f.all {
		write = shown.WriteAll
	}
	if err := write(e.Stdout); err != nil || len(shown.Next) == 0 {
		return err
	}
	var counted []string
	if f.protocol != schema.RepairLoop().Name {
		counted = []string{"--protocol", f.protocol}
	}
	next := "\nNext (add --all to any for what is not shown)\n"
	for _, s := range shown.Next {
		next += "  " + table.Plain(showLine(run, s.Selection, counted...)+"  # "+s.Why) + "\n"
	}
	_, err := fmt.Fprint(e.Stdout, next)
	return err
}

// showLine returns the command that shows the selection, to be pasted into a shell.
func showLine(run string, s experiment.Selection, flags ...string) string {
	args := slices.DeleteFunc([]string{run, s.Task, s.Policy}, func(arg string) bool { return arg == "" })
	if s.Attempt != "" {
		flags = append([]string{"--attempt", s.Attempt}, flags...)
	}
	line := slices.Concat(args, flags)
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		line = slices.Concat(flags, []string{"--"}, args)
	}
	for i := range line {
		line[i] = shellWord(line[i])
	}
	return "assay show " + strings.Join(line, " ")
}

func completeShow(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	switch len(args) {
	case 0:
		return nil, cobra.ShellCompDirectiveFilterDirs
	case 1:
		return matching(typed, namesIn(cmd, args, taskOf))
	case 2:
		return matching(typed, namesIn(cmd, args[:1], func(c names.Cell) string {
			if c.Task != args[1] {
				return ""
			}
			return c.Policy
		}))
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}
