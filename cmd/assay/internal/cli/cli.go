// Package cli holds the flags and output of the assay command, one file for
// each subcommand. It computes nothing, and links no back end: package main
// hands those in through [Env].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/cmd/assay/internal/status"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/version"
)

// Env is what the commands take from the program around them.
type Env struct {
	Stdout io.Writer // results
	Stderr io.Writer // progress and warnings

	Status *status.Line // of the terminal that Stderr is, or nil

	Backends experiment.Backends // model adapters and sandboxes

	Connect func(context.Context, ClusterSettings) (Cluster, error)

	flags *flagNames
	notes *notes
}

// An exitCode ends a command that has already printed its answer.
type exitCode int

const (
	exitNo        exitCode = 1 // a check said no
	exitBadInput  exitCode = 2 // bad usage or input, and any plain error
	exitUndecided exitCode = 3 // undecided or unfinished
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// Main runs the command line and returns its exit status.
func Main(ctx context.Context, args []string, env Env) int {
	env.flags, env.notes = new(flagNames), new(notes)
	root := env.root()
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		env.flags.load(cmd)
		if !cmd.Hidden { // as the shell's requests for completions are
			env.Status.Start(cmd.CommandPath())
		}
	}
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	env.Status.Stop()
	env.sayHiddenNotes()
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	fmt.Fprintln(env.Stderr, "assay:", plainLines(env.flags.translate(err.Error())))
	return int(exitBadInput)
}

func (e Env) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "assay",
		Short: "Find the model or routing policy that is cheapest per verified completion",
		Long: `Assay finds the model or routing policy that is cheapest per verified
completion, and says how sure that is.

Exit status: 0 done or passed, 1 a check said no, 2 bad usage or input,
3 undecided or unfinished.`,
		Example: `  assay init my-experiment
  assay run my-experiment/experiment.toml --out runs/first
  assay report runs/first --out report.html
  assay score results.csv`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(e.Stdout)
	root.SetErr(e.Stderr)
	e.addCommands(root)
	return root
}
