package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/solve"
	"github.com/assay-eval/assay/internal/words"
)

// solveFlags are the flags of "assay solve".
type solveFlags struct {
	opts          solve.Options
	maxUSD        float64
	json, verbose bool
}

func (e Env) solveCommand() *cobra.Command {
	var flags solveFlags
	cmd := &cobra.Command{
		Use:   "solve EXPERIMENT.toml --strategy FILE --check COMMAND TICKET",
		Short: "Do a ticket with the cheapest model whose work passes your check",
		Long: `Solve copies the repository that you are in into a sandbox, uncommitted changes
included. It gives the ticket to the strategy's first model, runs your check on
the work, and moves on to the next model if the check fails. It prints the first
patch that is accepted, and changes your files only with --apply.

The experiment gives the models, agents, prices and limits, and its max_usd is
the wall for this one ticket. Each use adds an episode to episodes.jsonl.

Exit status 1 means that no work was accepted. 3 means that the wall, a fault or
an interrupt stopped it, and the same command then goes on from there.`,
		Example: `  assay solve ../suite/experiment.toml --strategy ladder.json --check "go test ./..." "Parse panics on an empty file"
  assay solve ../suite/experiment.toml --strategy price-cascade --check "make test" --apply "$(cat ticket.md)"`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := experiment.Load(args[0])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("max-usd") {
				config.MaxUSD = &flags.maxUSD
			}
			watch := e.watchRun(flags.verbose)
			ctx, release := watch.interruptible(cmd.Context())
			defer release()
			flags.opts.Run = watch.options()
			flags.opts.Run.Progress = nil // one ticket makes no bar
			result, err := solve.Run(ctx, config, args[1], flags.opts)
			if result.Folder == "" {
				return unlessInterrupted(ctx, err)
			}
			return e.printSolved(watch, result, flags.json, err)
		},
	}
	f := cmd.Flags()
	f.StringVar(&flags.opts.Strategy, "strategy", "", `a saved strategy's `+"`FILE`"+`, or a name such as "price-cascade" (default the experiment's)`)
	f.StringVar(&flags.opts.Check, "check", "", "accept work if the shell `COMMAND` exits with 0 (default the experiment's)")
	f.BoolVar(&flags.opts.Apply, "apply", false, "apply the accepted patch to your files")
	f.Float64Var(&flags.maxUSD, "max-usd", 0, "spend at most `USD` on this ticket, in place of the file's max_usd")
	f.StringVar(&flags.opts.Image, "image", "", `build on the image `+"`SOURCE`"+` (default "host" in a namespace sandbox, else the language's own)`)
	f.StringVar(&flags.opts.Setup, "setup", "", "run `COMMAND` in the copy first, with the network, to install what the check needs")
	f.DurationVar(&flags.opts.Timeout, "timeout", 0, "reject work on which the check runs longer than `TIME` (default 10m)")
	f.StringVar(&flags.opts.Out, "out", "", "keep each use, and the episodes, in `DIR` (default .git/assay/solve)")
	f.BoolVar(&flags.json, "json", false, "print the result as JSON")
	f.BoolVarP(&flags.verbose, "verbose", "v", false, "log every attempt")
	return cmd
}

// printSolved prints the patch even beside an error, since it has been paid for.
func (e Env) printSolved(watch *runWatch, r solve.Result, asJSON bool, failure error) (err error) {
	if asJSON {
		err = e.printJSON(r)
	} else if r.Accepted {
		_, err = io.WriteString(e.Stdout, r.Patch)
	}
	e.explainSolved(watch, r)
	switch {
	case failure != nil:
		return failure
	case err != nil:
		return err
	case !r.Finished:
		return exitUndecided
	case !r.Accepted:
		return exitNo
	}
	return nil
}

func (e Env) explainSolved(watch *runWatch, r solve.Result) {
	spent := fmt.Sprintf("$%.4f spent", r.Spent.Dollars())
	if r.Episode == nil {
		watch.say(fmt.Sprintf("stopped, with %s: %s", spent, r.Stopped))
		watch.say("the same command goes on from here; to see the attempts so far: " + showLine(r.Folder, experiment.Selection{}))
		return
	}
	for _, a := range r.Episode.Attempts {
		verdict := "rejected"
		if a.WasAccepted() {
			verdict = "accepted"
		}
		if cost, ok := a.Cost.Get(); ok {
			verdict += ", " + words.Dollars(cost.Dollars())
		}
		watch.say(a.Model + ": " + verdict)
	}
	switch {
	case r.Applied:
		watch.say(spent + "; the patch is applied, and is kept in " + r.PatchFile)
	case r.Accepted:
		watch.say(spent + "; to apply the patch, run git apply in the repository's top folder on " + r.PatchFile)
	default:
		watch.say(spent + "; no work was accepted; to see why: " + showLine(r.Folder, experiment.Selection{}))
	}
	if r.Accepted && r.Before.Passed {
		e.warn("the check passed before any work, so it shows only that nothing broke: read the patch")
	} else if !r.Accepted && r.Before.Output != "" {
		fmt.Fprintln(e.Stderr, plainLines("before any work, the check printed:\n"+r.Before.Output))
	}
}
