package cli

import "github.com/spf13/cobra"

func (e Env) commands() []*cobra.Command {
	return []*cobra.Command{
		e.routeCommand(),
		//
		e.initCommand(),
		e.auditCommand(),
		e.runCommand(),
		e.scoreCommand(),
		e.compareCommand(),
		e.planCommand(),
		e.reportCommand(),
		e.gateCommand(),
		e.canaryCommand(),
		e.calibrateCommand(),
		e.snapshotCommand(),
		e.validateCommand(),
		e.pricesCommand(),
		e.exportCommand(),
	}
}
