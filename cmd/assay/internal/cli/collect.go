package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
)

// collectFlags are those of every command that makes attempts and keeps them in a folder.
type collectFlags struct {
	noun                  string // for what the folder holds
	out                   string
	dryRun, json, verbose bool
	cluster               clusterFlags
}

func (c *collectFlags) addFlags(cmd *cobra.Command, noun, dryRunPrints string) {
	c.noun = noun
	f := cmd.Flags()
	f.StringVar(&c.out, "out", "", "keep the "+noun+" in `DIR`, or resume the one that is there")
	f.BoolVar(&c.dryRun, "dry-run", false, "print "+dryRunPrints+", and run nothing")
	f.BoolVar(&c.json, "json", false, "print the result as JSON")
	f.BoolVarP(&c.verbose, "verbose", "v", false, "log every attempt")
	c.cluster.addFlags(cmd)
}

// collect calls work with all that attempts need, here or on a cluster. Its context
// ends at the first interrupt.
func (c *collectFlags) collect(ctx context.Context, e Env, work func(context.Context, *runWatch, experiment.Options) error) error {
	if c.out == "" {
		return fmt.Errorf("name the %s's folder with --out DIR", c.noun)
	}
	watch := e.watchRun(c.verbose)
	ctx, release := watch.interruptible(ctx)
	defer release()
	opts, disconnect, err := c.cluster.options(ctx, watch)
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	defer disconnect()
	return work(ctx, watch, opts)
}

func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return exitUndecided
	}
	return err
}
