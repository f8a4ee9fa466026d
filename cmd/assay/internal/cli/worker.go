package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func (e Env) workerCommand() *cobra.Command {
	var (
		flags   clusterFlags
		workers int
		drain   time.Duration
		verbose bool
	)
	cmd := &cobra.Command{
		Use:   "worker --store FOLDER",
		Short: "Run attempts for a Temporal cluster",
		Long: `Worker runs the attempts that "assay run --cluster" submits, until it is
interrupted. It needs a sandbox and the models' keys in its environment, and gets
all else from the store.

The server's address, namespace, TLS and API key come from Temporal's usual
settings, such as TEMPORAL_ADDRESS and TEMPORAL_PROFILE. Whoever may submit to the
queue can use this process's keys.`,
		Example: `  assay worker --store /mnt/shared/assay
  TEMPORAL_PROFILE=lab assay worker --store 's3://evals/assay?region=eu-west-1' --workers 16 --drain 10m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			watch := e.watchRun(verbose)
			ctx, release := watch.interruptible(cmd.Context())
			defer release()
			cluster, err := flags.connect(ctx, watch)
			if err != nil {
				return unlessInterrupted(ctx, err)
			}
			defer cluster.Close()
			watch.say("connected; waiting for attempts")
			return cluster.Work(ctx, workers, drain)
		},
	}
	flags.addShared(cmd)
	f := cmd.Flags()
	f.IntVar(&workers, "workers", 0, "attempts at once (default one for each CPU)")
	f.DurationVar(&drain, "drain", 0, "when interrupted, let attempts go on for this `TIME`")
	f.BoolVarP(&verbose, "verbose", "v", false, "log every attempt")
	return cmd
}
