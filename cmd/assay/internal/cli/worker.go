package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

func (e Env) workerCommand() *cobra.Command {
	var (
		flags    clusterFlags
		settings WorkerSettings
		keys     []string
		verbose  bool
	)
	cmd := &cobra.Command{
		Use:   "worker --store FOLDER",
		Short: "Run attempts for a Temporal cluster",
		Long: `Worker runs the attempts that "assay run --cluster" submits, until it is
interrupted. It needs a sandbox and the models' keys in its environment, and gets
all else from the store.

The server's address, namespace, TLS and API key come from Temporal's usual
settings, such as TEMPORAL_ADDRESS and TEMPORAL_PROFILE.

The usual key variables of Anthropic, Gemini, OpenAI and OpenRouter are sent only to
their own service. Any other variable or address needs --allow-key. Whoever may
submit to the queue can spend on those keys.`,
		Example: `  assay worker --store /mnt/shared/assay
  assay worker --store /mnt/shared/assay --allow-key LAB_KEY=https://llm.example.org/v1
  TEMPORAL_PROFILE=lab assay worker --store 's3://evals/assay?region=eu-west-1' --workers 16 --drain 10m`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if settings.AllowKeys, err = allowedKeys(keys); err != nil {
				return err
			}
			watch := e.watchRun(verbose)
			ctx, release := watch.interruptible(cmd.Context())
			defer release()
			cluster, err := flags.connect(ctx, watch)
			if err != nil {
				return unlessInterrupted(ctx, err)
			}
			defer func() { err = errors.Join(err, cluster.Close()) }()
			e.Status.Stop() // a worker that waits is not at work
			watch.say("connected; waiting for attempts")
			return cluster.Work(ctx, settings)
		},
	}
	flags.addShared(cmd)
	f := cmd.Flags()
	f.IntVar(&settings.Workers, "workers", 0, "attempts at once (default one for each CPU)")
	f.DurationVar(&settings.Drain, "drain", 0, "when interrupted, let attempts go on for this `TIME`")
	f.StringArrayVar(&keys, "allow-key", nil, "let jobs send a variable's key to a base URL, given as `VARIABLE=URL` (repeatable)")
	f.BoolVarP(&verbose, "verbose", "v", false, "log every attempt")
	return cmd
}

// allowedKeys never quotes a pair, which might hold the key itself.
func allowedKeys(pairs []string) (map[string][]string, error) {
	allowed := map[string][]string{}
	for _, pair := range pairs {
		variable, address, _ := strings.Cut(pair, "=")
		if variable == "" || !strings.Contains(address, "://") {
			return nil, errors.New("--allow-key takes a variable's name and an address, as in LAB_KEY=https://llm.example.org/v1, and never the key itself")
		}
		allowed[variable] = append(allowed[variable], address)
	}
	return allowed, nil
}
