package cli

import (
	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
)

func (e Env) doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor EXPERIMENT.toml",
		Short: "Say whether an experiment will run, for a few cents",
		Long: `Doctor starts the sandbox and each task's image, and then asks each model,
through its own agent, to run one command. It prints the name that answered, the
kinds of token that were billed, the list price beside any gateway's charge, and
what to change. Its calls stay under the file's max_usd.

Exit status 1 means that a check failed.`,
		Example: `  assay doctor experiment.toml
  assay doctor experiment.toml --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := runFlags{}.plan(args[0])
			if err != nil {
				return err
			}
			e.warnOf(plan.CodedWarnings...)
			watch := e.watchRun(false)
			ctx, release := watch.interruptible(cmd.Context())
			defer release()
			diagnosis, err := experiment.Doctor(ctx, plan, watch.options())
			if err != nil {
				return unlessInterrupted(ctx, err)
			}
			if err := e.printResult(diagnosis, asJSON); err != nil || diagnosis.OK {
				return err
			}
			return exitNo
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the checks as JSON")
	return cmd
}
