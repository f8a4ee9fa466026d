package main

import (
	"context"
	"os"

	"github.com/assay-eval/assay/cmd/assay/internal/cli"
	"github.com/assay-eval/assay/experiment/standard"
	"github.com/assay-eval/assay/experiment/temporal"
)

// connect reaches the Temporal cluster of the user's usual settings.
func connect(ctx context.Context, s cli.ClusterSettings) (cli.Cluster, error) {
	cluster, err := temporal.Connect(ctx, temporal.Options{Store: s.Store, Queue: s.Queue, LostAfter: s.LostAfter, Logger: s.Logger})
	if err != nil {
		return cli.Cluster{}, err
	}
	work := func(ctx context.Context, s cli.WorkerSettings) error {
		return cluster.Work(ctx, temporal.WorkOptions{Backends: standard.Backends(os.Stderr), Workers: s.Workers, Drain: s.Drain, AllowKeys: s.AllowKeys})
	}
	return cli.Cluster{Attempter: cluster, Work: work, Close: cluster.Close}, nil
}
