package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
)

// A Cluster runs attempts on other machines, or serves as one of them.
type Cluster struct {
	Attempter experiment.Attempter
	Work      func(context.Context, WorkerSettings) error
	Close     func() error
}

// WorkerSettings are the flags that say how a worker runs attempts.
type WorkerSettings struct {
	Workers   int
	Drain     time.Duration
	AllowKeys map[string][]string // base URLs, by variable
}

// ClusterSettings are the flags that say how to reach a [Cluster].
type ClusterSettings struct {
	Store, Queue string
	LostAfter    time.Duration
	Logger       *slog.Logger
}

// clusterFlags are those of the commands that submit attempts or run them.
type clusterFlags struct {
	ClusterSettings
	use bool
}

func (c *clusterFlags) addShared(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&c.Store, "store", "", "the `FOLDER` or s3:// URL that a cluster's machines share (default $ASSAY_STORE)")
	f.StringVar(&c.Queue, "queue", "", "the `NAME` of the cluster's Temporal task queue (default \"assay\")")
}

// addFlags is for a command that submits attempts.
func (c *clusterFlags) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.BoolVar(&c.use, "cluster", false, `send the attempts to "assay worker" processes, through Temporal`)
	f.DurationVar(&c.LostAfter, "lost-after", 0, "rerun the attempt of a cluster's worker that is silent for this `TIME` (default 1m)")
	c.addShared(cmd)
}

func (c *clusterFlags) connect(ctx context.Context, w *runWatch) (Cluster, error) {
	settings := c.ClusterSettings
	settings.Store, settings.Logger = cmp.Or(c.Store, os.Getenv("ASSAY_STORE")), w.options().Logger
	if settings.Store == "" {
		return Cluster{}, errors.New("name a folder or an s3:// URL that all of the cluster's machines share, with --store or ASSAY_STORE")
	}
	if w.env.Connect == nil {
		return Cluster{}, errors.New("this program was built without clusters")
	}
	return w.env.Connect(ctx, settings)
}

// options returns what the attempts are carried out with, here or on the cluster.
func (c *clusterFlags) options(ctx context.Context, w *runWatch) (opts experiment.Options, disconnect func(), err error) {
	opts = w.options()
	if !c.use {
		if c.ClusterSettings != (ClusterSettings{}) {
			err = errors.New("--store, --queue and --lost-after go with --cluster")
		}
		return opts, func() {}, err
	}
	cluster, err := c.connect(ctx, w)
	opts.Attempter = cluster.Attempter
	return opts, func() { _ = cluster.Close() }, err // every result is on disk by then
}
