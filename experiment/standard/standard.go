// Package standard runs an experiment on the usual back ends, in one call:
//
//	scores, err := standard.Run(ctx, "experiment.toml", "runs/first", standard.Options{})
//
// It links every model adapter and sandbox. A program that needs fewer, or finer
// control, can wire them to package experiment itself.
package standard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/assay-eval/assay/agent/anthropic"
	"github.com/assay-eval/assay/agent/gemini"
	"github.com/assay-eval/assay/agent/openai"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/sandbox"
)

// Backends returns every adapter and sandbox. For an experiment that names no kind of
// sandbox, it says on notices which it chose.
func Backends(notices io.Writer) experiment.Backends {
	return experiment.Backends{
		Adapters: map[string]experiment.Adapter{
			"anthropic":   anthropic.New,
			"gemini":      gemini.New,
			"openai":      openai.NewResponses,
			"openai-chat": openai.NewChat,
		},
		Sandboxes: func(ctx context.Context, kind string) (sandbox.Provider, error) {
			if kind == "" {
				return chooseSandboxes(ctx, notices)
			}
			return sandboxes(ctx, kind)
		},
	}
}

// Options configures [Run]. The zero value is a good default.
type Options struct {
	// Edit, if set, may change the file's settings before they are checked, as to add
	// a verifier or an agent of your own.
	Edit func(*experiment.Config)

	Scoring metrics.Options

	// Logger and Progress are as in [experiment.Options].
	Logger   *slog.Logger
	Progress func(experiment.Summary)
}

// ErrUnfinished is matched by the error of a run that stopped with cells left. So is
// its cause, as in [experiment.Summary.Stopped].
var ErrUnfinished = errors.New("the run is unfinished")

// Run runs the experiment in a file, or resumes it, and returns its scores. The
// folder dir holds the run. With [ErrUnfinished] come provisional scores, if there
// is any row to score.
func Run(ctx context.Context, file, dir string, opts Options) (_ *metrics.Result, err error) {
	config, err := experiment.Load(file)
	if err != nil {
		return nil, err
	}
	if opts.Edit != nil {
		opts.Edit(&config)
	}
	plan, err := experiment.NewPlan(config)
	if err != nil {
		return nil, err
	}
	backends := Backends(io.Discard)
	boxes, err := backends.Sandboxes(ctx, config.Sandbox.Kind)
	if err != nil {
		return nil, err
	}
	if closer, ok := boxes.(io.Closer); ok {
		defer closer.Close()
	}
	backends.Sandboxes = func(context.Context, string) (sandbox.Provider, error) { return boxes, nil }

	run, err := experiment.Open(ctx, plan, dir, experiment.Options{Backends: backends, Logger: opts.Logger, Progress: opts.Progress})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	summary, err := run.Collect(ctx)
	if err != nil {
		return nil, err
	}
	scores, err := run.Score(opts.Scoring)
	if !summary.Finished() {
		err = fmt.Errorf("%w, with %d of %d cells done: %w", ErrUnfinished, summary.Done, summary.Planned, cmp.Or(summary.Stopped, errFaults))
	}
	return scores, err
}

var errFaults = errors.New("every attempt at the others ended in a fault")
