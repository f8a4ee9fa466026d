package cli

import "github.com/spf13/cobra"

// addCommands groups the commands by their place in the pipeline.
func (e Env) addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Collect results:", e.initCommand(), e.auditCommand(), e.runCommand(), e.calibrateCommand(), e.workerCommand())
	group("Learn from them:", e.scoreCommand(), e.compareCommand(), e.planCommand(), e.routeCommand(), e.reportCommand())
	group("Decide in CI:", e.gateCommand(), e.canaryCommand())
	group("Look after files:", e.validateCommand(), e.pricesCommand(), e.exportCommand(), e.snapshotCommand())

	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(assay completion bash)"
	}
}
