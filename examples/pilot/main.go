// Pilot takes the starter suite through a whole calibration with scripted
// stand-ins: permissive collection, caps, budgets, fresh confirmation, a ranking
// with its stability labels, and a verified snapshot. It needs Linux, and no key,
// daemon or image:
//
//	go run ./examples/pilot
//
// The plan is plan.toml, beside this file. Given the same -out again, it resumes.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/examples/starter"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/experiment/snapshot"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/schema"
)

//go:embed plan.toml
var planFile []byte

func main() {
	out := flag.String("out", "", "keep the run and its snapshot in `DIR` (default: a new temporary folder)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := pilot(ctx, *out, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "pilot:", err)
		os.Exit(1)
	}
}

func pilot(ctx context.Context, out string, stdout, stderr io.Writer) (err error) {
	if out == "" {
		if out, err = os.MkdirTemp("", "assay-pilot-"); err != nil {
			return err
		}
	}
	// The suite is embedded, so that this works from any folder.
	suite, err := os.MkdirTemp("", "assay-starter-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(suite)
	if err := errors.Join(os.CopyFS(suite, starter.Files), os.WriteFile(filepath.Join(suite, "plan.toml"), planFile, 0o666)); err != nil {
		return err
	}

	run := filepath.Join(out, "run")
	fmt.Fprintln(stderr, "Calibrating in", run)
	result, err := collect(ctx, filepath.Join(suite, "plan.toml"), run, stderr)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "\n%s\n", result)
	return release(run, filepath.Join(out, "snapshot"), filepath.Join(suite, "tasks"), stdout)
}

func collect(ctx context.Context, path, dir string, stderr io.Writer) (*calibrate.Result, error) {
	config, err := calibration.Load(path)
	if err != nil {
		return nil, err
	}
	plan, err := config.Prepare()
	if err != nil {
		return nil, err
	}
	outcome, err := calibration.Run(ctx, config, plan, dir, calibration.Options{
		Options: experiment.Options{
			Backends: experiment.Backends{Sandboxes: sandboxes},
			Logger:   slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		},
		Phase: func(phase string, attempts int) { fmt.Fprintf(stderr, "  %s: %d attempts\n", phase, attempts) },
	})
	return outcome.Result, errors.Join(err, outcome.Stopped)
}

// release writes a snapshot, unless an earlier call did, and verifies it.
func release(run, dir, tasks string, stdout io.Writer) error {
	if _, err := os.Stat(dir); err != nil {
		// Stand-ins bill nothing, whatever their make-believe list prices come to.
		free := schema.Some(schema.USD{})
		opts := snapshot.Options{Declared: snapshot.Declared{Cash: free, InKind: free}, Attach: []string{tasks}}
		if _, err := snapshot.Create(run, dir, opts); err != nil {
			return err
		}
	}
	check, err := snapshot.Verify(dir)
	if err != nil {
		return err
	}
	if !check.OK {
		return errors.New(check.String())
	}
	_, err = fmt.Fprintf(stdout, "%s\n%sThe snapshot is in %s\n", check.Manifest, check, dir)
	return err
}

func sandboxes(context.Context, string) (sandbox.Provider, error) {
	return namespace.New(namespace.Options{})
}
