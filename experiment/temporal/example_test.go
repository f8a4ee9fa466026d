package temporal_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/temporal"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
)

// A coordinator is a local run with the cluster as its attempter.
func ExampleConnect() {
	submit := func(ctx context.Context) error {
		config, err := experiment.Load("experiment.toml")
		if err != nil {
			return err
		}
		plan, err := experiment.NewPlan(config)
		if err != nil {
			return err
		}
		cluster, err := temporal.Connect(ctx, temporal.Options{Store: "/mnt/shared/assay"})
		if err != nil {
			return err
		}
		defer cluster.Close()
		run, err := experiment.Open(ctx, plan, "runs/big", experiment.Options{Attempter: cluster})
		if err != nil {
			return err
		}
		defer run.Close()
		summary, err := run.Collect(ctx)
		fmt.Println(summary.Done, "cells for", summary.Spent)
		return err
	}
	if err := submit(context.Background()); err != nil {
		log.Print(err)
	}
}

// This worker links no adapter, so it serves scripted stand-ins only.
func ExampleCluster_Work() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cluster, err := temporal.Connect(ctx, temporal.Options{Store: "/mnt/shared/assay"})
	if err != nil {
		log.Print(err)
		return
	}
	defer cluster.Close()
	backends := experiment.Backends{
		Sandboxes: func(context.Context, string) (sandbox.Provider, error) { return namespace.New(namespace.Options{}) },
	}
	if err := cluster.Work(ctx, temporal.WorkOptions{Backends: backends, Workers: 8}); err != nil {
		log.Print(err)
	}
}
