package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/setup"
	"github.com/assay-eval/assay/internal/overwrite"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/mine"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

type mineFlags struct {
	opts                        mine.Options
	setup                       setup.Options
	since, descriptions, editor string
	maxUSD                      string
	json                        bool
}

func (e Env) mineCommand() *cobra.Command {
	var m mineFlags
	cmd := &cobra.Command{
		Use:   "mine REPO --out DIR",
		Short: "Turn a repository's history into tasks",
		Long: `Mine makes a task of each merged change that came with tests. It proves in a
sandbox that the tests fail before the change and pass after it, states in the
instruction the names and texts that they need, and labels the change kept,
review or dropped. It writes the kept tasks to DIR, and an experiment file
beside them. Run it again to add what has been merged since.

Go, Python and JavaScript need no flags. For another language, give --image and
--test. It never changes REPO, and calls no model unless --editor is given.

Exit status: 0 it finished, 1 it finished and DIR has no task, 3 it was
interrupted or reached --max-usd.`,
		Example: `  assay mine ~/src/project --out tasks --max 30
  assay mine . --out ../suite/tasks --since 2026-01-01 --image host
  assay mine . --out ../suite/tasks --image maven:3 --setup 'mvn -q test || true' --test 'mvn -o test'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, release := interruptible(cmd.Context(), e.sayStopping)
			defer release()
			return e.mine(ctx, args[0], &m)
		},
	}
	f := cmd.Flags()
	f.StringVar(&m.opts.Out, "out", "", "write the tasks to `DIR`, or add to those that are there")
	f.StringVar(&m.opts.Range, "range", "", "mine the commits `A..B` (default all of HEAD)")
	f.StringVar(&m.since, "since", "", "leave out changes merged before `DATE`, as YYYY-MM-DD")
	f.StringArrayVar(&m.opts.Skip, "skip", nil, "leave out the change that ends in `COMMIT` (repeatable)")
	f.IntVar(&m.opts.Max, "max", 0, "stop at `N` kept tasks, newest first")
	f.StringVar(&m.opts.Image, "image", "", "build on the image `SOURCE`; \"host\" is this machine's /usr (default the language's own)")
	f.StringVar(&m.opts.Test, "test", "", "run the tests with `COMMAND`, which writes JUnit XML")
	f.StringVar(&m.opts.Setup, "setup", "", "run `COMMAND` in each starting tree as it is built, with the network")
	f.StringVar(&m.descriptions, "descriptions", "", "take the text of issues and pull requests from the JSON in `FILE`")
	f.StringVar(&m.editor, "editor", "", "have `PROVIDER/MODEL` rewrite each instruction and check it against the tests")
	f.StringVar(&m.maxUSD, "max-usd", "0", "the most `DOLLARS` that --editor may spend on DIR, across runs")
	f.BoolVar(&m.opts.Public, "public", false, "record that models may have been trained on the repository")
	f.BoolVar(&m.opts.IncludeReview, "include-review", false, "write the tasks marked for review too")
	f.BoolVar(&m.opts.DryRun, "dry-run", false, "list the candidates, and run nothing")
	f.IntVar(&m.opts.Repeats, "repeats", 3, "runs of the tests before each change, and after it")
	f.DurationVar(&m.opts.Timeout, "timeout", 10*time.Minute, "the limit on one run of the tests")
	f.IntVar(&m.opts.Workers, "workers", 0, "changes at once (default one for each CPU)")
	f.StringVar(&m.setup.Sandbox, "sandbox", "", "the sandbox's `KIND`: namespace, containerd or docker")
	f.BoolVar(&m.json, "json", false, "print the funnel and every change as JSON")
	addSetupFlags(cmd, &m.setup)
	return cmd
}

func (e Env) mine(ctx context.Context, repo string, m *mineFlags) error {
	if err := m.prepare(ctx, e); err != nil {
		return err
	}
	// A model that has no price is reported now, not after an hour of mining.
	path, plan, err := m.planExperiment(ctx)
	if err != nil {
		return err
	}
	result, err := mine.Run(ctx, repo, m.opts)
	unfinished := errors.Is(err, context.Canceled) || errors.Is(err, spend.ErrWall)
	if result == nil || err != nil && !unfinished {
		return err
	}
	e.warnOf(result.CodedWarnings...)
	var next []string
	if result.Tasks > 0 && !unfinished {
		if next, err = e.writeExperiment(path, plan, m); err != nil {
			return err
		}
	}
	if err := e.printMined(result, next, m); err != nil {
		return err
	}
	switch {
	case unfinished:
		fmt.Fprintf(e.Stderr, "assay: unfinished (%s); run it again to continue\n", plainLines(err.Error()))
		return exitUndecided
	case result.Tasks == 0 && !m.opts.DryRun:
		return exitNo
	}
	return nil
}

func (m *mineFlags) prepare(ctx context.Context, e Env) (err error) {
	if m.opts.Repeats < 1 {
		return errors.New("--repeats must be at least 1")
	}
	if m.since != "" {
		if m.opts.Since, err = time.Parse(time.DateOnly, strings.TrimSpace(m.since)); err != nil {
			return fmt.Errorf("--since %q: write a date as YYYY-MM-DD", m.since)
		}
	}
	if m.descriptions != "" {
		if m.opts.Descriptions, err = mine.ReadDescriptions(m.descriptions); err != nil {
			return err
		}
	}
	if m.opts.DryRun || m.opts.Out == "" {
		return nil
	}
	if m.editor != "" {
		if m.opts.MaxUSD, err = schema.ParseUSD(m.maxUSD); err != nil {
			return fmt.Errorf("--max-usd: %w", err)
		}
		var warnings schema.Warnings
		if m.opts.Editor, warnings, err = setup.CallerAt(ctx, e.Backends, m.editor, m.setup.BaseURL, m.setup.Catalogues...); err != nil {
			return err
		}
		e.warnOf(warnings...)
		if len(m.setup.Models) == 0 {
			m.setup.Catalogues, m.setup.BaseURL = nil, "" // they were for the editor alone
		}
	}
	m.opts.Progress = func(c mine.Change, done, candidates int) {
		place := fmt.Sprintf("%d/%d", done, candidates)
		if m.opts.Max > 0 && m.opts.Max < candidates {
			place = fmt.Sprintf("%d tried, until %d are kept", done, m.opts.Max)
		}
		fmt.Fprintf(e.Stderr, "[%s] %.7s %-7s %.60s\n", place, c.Commit, c.Status, table.Plain(c.Title))
	}
	if e.Backends.Sandboxes == nil {
		return errors.New("this program has no sandbox back end")
	}
	m.opts.Sandboxes, err = e.Backends.Sandboxes(ctx, m.setup.Sandbox)
	return err
}

// planExperiment returns the experiment file of the tasks, and its text unless it
// exists. It lies beside their folder or, if another is there, inside it.
func (m *mineFlags) planExperiment(ctx context.Context) (string, *setup.Setup, error) {
	out := filepath.Clean(m.opts.Out)
	dir, name := filepath.Dir(out), filepath.Base(out)
	for _, dir := range []string{dir, out} {
		path := filepath.Join(dir, setup.ExperimentFile)
		if config, err := experiment.Load(path); err == nil && slices.ContainsFunc(config.TaskPatterns(), func(pattern string) bool {
			return overwrite.Same(strings.TrimSuffix(pattern, "*"), out)
		}) {
			return path, nil, nil
		}
	}
	if name == "." || name == ".." || fileExists(filepath.Join(dir, setup.SheetFile)) || fileExists(filepath.Join(dir, setup.ExperimentFile)) {
		dir, name = out, "."
	}
	m.setup.Tasks, m.setup.Images = []string{name}, m.opts.Images()
	plan, err := setup.New(ctx, m.setup)
	return filepath.Join(dir, setup.ExperimentFile), plan, err
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// writeExperiment returns the commands that run it.
func (e Env) writeExperiment(path string, plan *setup.Setup, m *mineFlags) ([]string, error) {
	dir := filepath.Dir(path)
	if plan == nil {
		if len(m.setup.Models) > 0 {
			e.warn(path + " is kept as it is; to change its models, edit it")
		}
		return runNext(dir, nil), nil
	}
	if _, err := plan.Write(dir); err != nil {
		return nil, err
	}
	e.warnOf(plan.Warnings...)
	if len(m.setup.Models) == 0 {
		e.warn("with no --model, " + path + " has scripted stand-ins, whose results say nothing about a real model")
	}
	return runNext(dir, plan.Keys), nil
}

func (e Env) printMined(result *mine.Result, next []string, m *mineFlags) error {
	if m.json {
		return e.printJSON(result)
	}
	text := result.String()
	if !m.opts.DryRun {
		text += fmt.Sprintf("\n%s has %s.", table.Plain(m.opts.Out), words.Count(result.Tasks, "task"))
	}
	if next != nil {
		text += " " + nextSteps(next)
	}
	_, err := fmt.Fprintln(e.Stdout, strings.TrimRight(text, "\n"))
	return err
}
