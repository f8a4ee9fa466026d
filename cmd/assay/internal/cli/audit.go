package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
	"github.com/assay-eval/assay/verifier/audit"
)

// experimentFile is the name that init gives an experiment, and audit looks for.
const experimentFile = "experiment.toml"

type auditFlags struct {
	opts             audit.Options
	images, env      []string
	kind, rejected   string
	rules            string
	network, noCache bool
	criteria, json   bool
	models           auditModels
}

func (e Env) auditCommand() *cobra.Command {
	var a auditFlags
	cmd := &cobra.Command{
		Use:   "audit DIR...",
		Short: "Check that tasks can be trusted, before money is spent on them",
		Long: `Audit grades changes whose right grade is known, each in a clean sandbox, and
labels every task sound, broken or flaky. It also looks for answers that the
agent could read, and checks each task's requirement map and reviews. It
calls no model unless --judge or --embed-url is given.

DIR is a task, a folder of tasks, or an experiment file, whose tasks are then
tried under its [sandbox] settings. Without --image, a task in an experiment's
folder gets the images of the experiment.toml there.

Exit status: 0 every task is sound, 1 some task is not, 3 everything failed, so
the harness is at fault and no task is judged, or the judge or the embedder
stopped short.`,
		Example: `  assay audit tasks --image python:3.12-slim=host
  assay audit experiment.toml --json > audit.json
  assay audit tasks/my-task --strict --corpus public-tasks.jsonl
  assay audit tasks --contract --scope --upstream ~/src/project`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dirs, err := a.prepare(cmd.Context(), e, args)
			if err != nil {
				return err
			}
			ctx, release := interruptible(cmd.Context(), e.sayStopping)
			defer release()
			report, err := audit.Run(ctx, dirs, a.opts)
			return e.printAudit(report, err, &a)
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&a.images, "image", nil, "replace an image, as `FROM=SOURCE`; \"host\" is this machine's /usr (repeatable)")
	f.StringArrayVar(&a.env, "env", nil, "fill a variable in tasks' settings, as `NAME=VALUE`, or as NAME from this environment (repeatable)")
	f.StringVar(&a.kind, "sandbox", "", "the sandbox's `KIND`: namespace, containerd or docker")
	f.StringVar(&a.rules, "rules", "", "the sandbox's `RULES` for tasks that choose none: connected (the default), in-place or isolated")
	f.BoolVar(&a.network, "network", false, "give the network to the phases of tasks that ask for it")
	f.IntVar(&a.opts.Workers, "workers", 0, "trials at once (default one for each CPU)")
	f.IntVar(&a.opts.Repeats, "repeats", 5, "trials of each reference solution")
	f.StringArrayVar(&a.opts.Corpus, "corpus", nil, "screen against the public tasks in `PATH`: JSON Lines, or a folder of tasks (repeatable)")
	f.StringArrayVar(&a.opts.Upstream, "upstream", nil, "look for each reference solution in the history of the git clone in `DIR` (repeatable)")
	f.BoolVar(&a.opts.Contract, "contract", false, "demand a visible requirement for each hidden assertion")
	f.BoolVar(&a.opts.Scope, "scope", false, "measure each task's working folder, and what its reference changes")
	f.BoolVar(&a.criteria, "criteria", false, "also print what the reference, the untouched tree and an inert change earn on each criterion")
	a.models.add(cmd)
	f.StringVar(&a.rejected, "rejected", "", "a TOML `FILE` of candidates that fell at other stages, for the funnel")
	f.BoolVar(&a.opts.Strict, "strict", false, "fail a task for a warning, or for anything left unchecked")
	f.BoolVar(&a.opts.RequireReview, "require-review", false, "fail a task that has no routine-work review")
	f.StringVar(&a.opts.Cache, "cache", "", "keep evidence in `DIR` (default assay/audit in the user's cache folder)")
	f.BoolVar(&a.noCache, "no-cache", false, "try every task afresh, and keep no evidence")
	f.BoolVar(&a.json, "json", false, "print the report, with its evidence, as JSON")
	cmd.MarkFlagsMutuallyExclusive("cache", "no-cache")
	return cmd
}

// prepare completes the options, and returns the tasks' folders.
func (a *auditFlags) prepare(ctx context.Context, e Env, args []string) ([]string, error) {
	if a.opts.Workers < 0 || a.opts.Repeats < 1 {
		return nil, errors.New("--workers and --repeats must be at least 1")
	}
	images := map[string]string{}
	for _, pair := range a.images {
		from, source, _ := strings.Cut(pair, "=")
		if from, source = strings.TrimSpace(from), strings.TrimSpace(source); from == "" || source == "" {
			return nil, fmt.Errorf("--image %q: write FROM=SOURCE, such as python:3.12-slim=host", pair)
		}
		images[from] = source
	}
	patterns, config, err := e.auditTargets(args, len(images) == 0)
	if err != nil {
		return nil, err
	}
	if a.opts.Variables, err = a.variables(config); err != nil {
		return nil, err
	}
	box := config.Sandbox
	dirs, err := task.Find(patterns...)
	if err != nil {
		return nil, err
	}
	if err := a.models.connect(ctx, e, &a.opts); err != nil {
		return nil, err
	}
	if a.rejected != "" {
		if a.opts.Rejected, err = audit.ReadRejections(a.rejected); err != nil {
			return nil, err
		}
	}
	if home, err := os.UserCacheDir(); err == nil && !a.noCache {
		a.opts.Cache = cmp.Or(a.opts.Cache, filepath.Join(home, "assay", "audit"))
	}
	a.opts.Progress = func(done, total int) {
		if step := max(10, total/10); done%step == 0 || done == total && total > step {
			fmt.Fprintf(e.Stderr, "tried %d of %d tasks\n", done, total)
		}
	}
	if e.Backends.Sandboxes == nil {
		return nil, errors.New("this program has no sandbox back end")
	}
	boxes := verifier.Sandboxes{Images: map[string]string{}, Network: a.network || box.Network, Pids: box.Pids, StrictLimits: box.StrictLimits}
	boxes.Rules = cmp.Or(schema.Rules(a.rules), box.Rules)
	if err := boxes.Rules.Validate(); err != nil {
		return nil, fmt.Errorf("--rules or sandbox.rules: %w", err)
	}
	maps.Copy(boxes.Images, box.Images)
	maps.Copy(boxes.Images, images)
	boxes.Provider, err = e.Backends.Sandboxes(ctx, cmp.Or(a.kind, box.Kind))
	// A sweep spares the audits that are still at work, so they can all have one label.
	boxes.Run = "audit"
	if sweeper, ok := boxes.Provider.(sandbox.Sweeper); ok && err == nil {
		if err := sweeper.Sweep(ctx, boxes.Run); err != nil {
			e.warn("the sandboxes that a killed audit left behind could not all be removed: " + err.Error())
		}
	}
	a.opts.Sandboxes = boxes
	return dirs, err
}

// variables returns those of the experiment, with those of --env in their place.
func (a *auditFlags) variables(c experiment.Config) (task.Variables, error) {
	box := &c.Sandbox
	if box.Env == nil {
		box.Env = map[string]string{}
	}
	for _, arg := range a.env {
		name, value, fixed := strings.Cut(arg, "=")
		box.PassEnv = slices.DeleteFunc(box.PassEnv, func(passed string) bool { return passed == name })
		if box.Env[name] = value; !fixed {
			delete(box.Env, name)
			box.PassEnv = append(box.PassEnv, name)
		}
	}
	return c.Variables()
}

// auditTargets returns the task patterns that args name, and the settings that apply to them.
func (e Env) auditTargets(args []string, borrowImages bool) ([]string, experiment.Config, error) {
	var lent experiment.Config
	for i, arg := range args {
		if filepath.Base(arg) == "task.toml" {
			args[i] = filepath.Dir(arg)
		}
	}
	if filepath.Ext(args[0]) == ".toml" {
		if len(args) > 1 {
			return nil, lent, errors.New("name either one experiment file or folders of tasks")
		}
		cfg, err := experiment.Load(args[0])
		if err == nil && len(cfg.Tasks) == 0 {
			err = fmt.Errorf("%s: tasks: it is missing", args[0])
		}
		cfg.Sandbox.Images = cfg.Sandbox.Sources(cfg.Dir)
		return cfg.TaskPatterns(), cfg, err
	}
	patterns := args
	// A file that the user did not name lends its images, never its network or variables.
	for _, up := range []string{".", "..", "../.."} {
		path := filepath.Join(args[0], up, experimentFile)
		cfg, err := experiment.Load(path)
		if err != nil {
			continue
		}
		if _, err := task.Find(args...); err != nil && up == "." && len(args) == 1 && len(cfg.Tasks) > 0 {
			patterns = cfg.TaskPatterns()
		}
		if borrowImages && len(cfg.Sandbox.Images) > 0 {
			fmt.Fprintln(e.Stderr, "using the images of", table.Plain(path))
			lent.Sandbox.Images = cfg.Sandbox.Sources(cfg.Dir)
		}
		break
	}
	return patterns, lent, nil
}

func (e Env) printAudit(report *audit.Report, fault error, a *auditFlags) error {
	if errors.Is(fault, context.Canceled) {
		fmt.Fprintln(e.Stderr, "assay: interrupted; no task was judged")
		return exitUndecided
	}
	if report == nil {
		return fault
	}
	e.warnOf(report.CodedWarnings...)
	var err error
	switch {
	case a.json:
		err = e.printJSON(report)
	case fault == nil && a.criteria:
		_, err = fmt.Fprint(e.Stdout, report.Criteria(), "\n", report)
	case fault == nil:
		_, err = fmt.Fprint(e.Stdout, report)
	}
	switch {
	case err != nil:
		return err
	case fault != nil:
		fmt.Fprintln(e.Stderr, "assay:", plainLines(fault.Error()))
		return exitUndecided
	case report.Unfinished != "":
		fmt.Fprintln(e.Stderr, "assay: unfinished:", plainLines(report.Unfinished))
		return exitUndecided
	case len(report.Suspects()) > 0:
		return exitNo
	}
	return nil
}
