// Quickstart runs the starter suite with three scripted stand-ins, prints their
// ranking by cost per verified completion, and writes a report. It needs Linux,
// and no key, daemon or image:
//
//	go run ./examples/quickstart
//
// To run real models, add an adapter such as openai.NewChat to the backends, and
// change the experiment's [[models]] blocks.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/assay-eval/assay/examples/starter"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

func main() {
	out := flag.String("out", "", "keep the run in `DIR` (default: a new temporary folder)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := quickstart(ctx, *out, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "quickstart:", err)
		os.Exit(1)
	}
}

func quickstart(ctx context.Context, out string, stdout io.Writer) error {
	// The suite is embedded, so that this works from any folder.
	suite, err := os.MkdirTemp("", "assay-starter-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(suite)
	if err := os.CopyFS(suite, starter.Files); err != nil {
		return err
	}
	config, err := experiment.Load(filepath.Join(suite, "experiment.toml"))
	if err != nil {
		return err
	}
	plan, err := experiment.NewPlan(config)
	if err != nil {
		return err
	}
	if out == "" {
		if out, err = os.MkdirTemp("", "assay-quickstart-"); err != nil {
			return err
		}
	}

	fmt.Fprintf(os.Stderr, "Running %d attempts in %s\n\n", len(plan.Cells()), out)
	run, err := experiment.Open(ctx, plan, out, experiment.Options{
		Backends: experiment.Backends{Sandboxes: sandboxes},
		Logger:   slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return err
	}
	defer run.Close()
	summary, err := run.Collect(ctx)
	if err != nil {
		return err
	}
	if !summary.Finished() {
		return errors.Join(fmt.Errorf("only %d of %d attempts were scored", summary.Done, summary.Planned), summary.Stopped)
	}

	result, err := run.Score(metrics.Options{})
	if err != nil {
		return err
	}
	page := filepath.Join(out, "report.html")
	if err := writeReport(ctx, out, page); err != nil {
		return err
	}
	_, err = fmt.Fprintf(stdout, "%v\nThe report is in %s\n", result, page)
	return err
}

func writeReport(ctx context.Context, run, path string) error {
	contents, err := ledger.Read(run)
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := report.Write(ctx, &page, contents.Rows, schema.RepairLoop(), report.Options{Title: "The starter suite"}); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}

func sandboxes(context.Context, string) (sandbox.Provider, error) {
	return namespace.New(namespace.Options{})
}
