package cli

import "github.com/spf13/cobra"

// addCommands groups the commands by the question that they answer, in the order
// that a team comes to ask them.
func (e Env) addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("What are our tasks, and can we trust them?", e.initCommand(), e.mineCommand(), e.auditCommand())
	group("How does each model do on them?", e.doctorCommand(), e.runCommand(), e.calibrateCommand(), e.workerCommand())
	group("Why did it fail?", e.showCommand())
	group("What should we use, and what will it save?", e.scoreCommand(), e.compareCommand(), e.routeCommand(), e.labelCommand(), e.reportCommand())
	group("How do we do a ticket as cheaply as will pass?", e.solveCommand())
	group("How little can we spend to know?", e.planCommand(), e.raceCommand())
	group("Did a change make it better or worse?", e.diffCommand(), e.gateCommand(), e.canaryCommand())
	group("Are the figures sound, and how do we share them?", e.validateCommand(), e.pricesCommand(), e.exportCommand(), e.snapshotCommand())
	group("What is on my disk?", e.cacheCommand())

	addCompletion(root)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(assay completion bash)"
	}
}
