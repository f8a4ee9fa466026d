package experiment

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/assay-eval/assay/experiment/internal/stored"
	"github.com/assay-eval/assay/internal/overwrite"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// Options says what a run is carried out with.
type Options struct {
	// Backends serve the [Local] attempter that is used when Attempter is nil.
	Backends  Backends
	Attempter Attempter

	// Logger gets the events that the run also writes to its folder.
	Logger *slog.Logger

	// Progress, if set, is called when a collection starts, and as it advances.
	// Calls do not overlap, and what they announce is on disk.
	Progress func(Summary)

	// Refresh retires the rows that a change to the experiment has made stale, where
	// the run would otherwise be refused. The first collection retires them, and runs
	// their cells again. They stay in the ledger.
	Refresh bool

	// From holds other results of the same models, to estimate costs by until the
	// folder has enough rows. They are never scored.
	From []schema.Row
}

// Run is an open run folder, locked against other processes. It carries out one
// collection at a time, all under one spend wall. [ledger.Read] returns the
// folder's rows and episodes, at any time.
type Run struct {
	plan      *Plan
	dir       string
	id, label string
	attempter Attempter
	progress  func(Summary)
	log       *slog.Logger
	broken    map[string]string
	altered   bool // the sandbox or judge is not that of the last start
	from      histories

	book    *book
	ledger  *ledger.Writer
	wall    *spend.Wall
	logFile *os.File

	collecting sync.Mutex
	warned     sync.Map
	replies    map[string]*firstReply // by policy

	manifestMu sync.Mutex
	manifest   manifest
}

// Open starts a run in dir, or takes up the one that is there. It refuses a plan
// that the folder's rows were not made under, records the attempts that a crash
// cut short, and checks keys, sandboxes and tasks. It starts no attempt, and
// waits for those that a [Resumer] still has under way.
func Open(ctx context.Context, plan *Plan, dir string, opts Options) (_ *Run, err error) {
	plan = plan.inFolder(dir)
	r := &Run{plan: plan, dir: dir, attempter: opts.Attempter, progress: opts.Progress, replies: map[string]*firstReply{}}
	for _, policy := range plan.Policies {
		r.replies[policy.Name] = newFirstReply(r.warm)
	}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	if r.from, err = plan.historiesFrom(opts.From); err != nil {
		return nil, err
	}
	if err := overwrite.CheckFolder(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if r.ledger, err = ledger.Open(dir); err != nil {
		return nil, err
	}
	if r.book, err = readBook(dir, plan, opts.Refresh); err != nil {
		return nil, err
	}
	r.plan = r.book.plan // the folder's rows can settle what the experiment leaves open
	if err := r.writeFolder(opts.Logger); err != nil {
		return nil, err
	}
	if err := r.openWall(ctx); err != nil {
		return nil, err
	}
	if r.attempter == nil {
		r.attempter = &Local{Backends: opts.Backends, Logger: r.log, Tasks: plan.task, Dir: plan.config.Dir}
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// writeFolder writes the folder's manifest and sheet, and opens its log.
func (r *Run) writeFolder(logger *slog.Logger) error {
	m, err := readManifest(r.dir)
	if err != nil {
		return err
	}
	if err := m.check(r.book); err != nil {
		return changed(r.dir, err)
	}
	r.altered = len(m.differences(m.under(r.plan))) > 0
	if len(r.book.stale) == 0 { // or else the old settings are all that shows them to be stale
		m = m.under(r.plan)
	}
	r.id, r.manifest = m.Run, m
	if r.label, err = m.sandboxLabel(r.dir); err != nil {
		return err
	}
	sheet, err := json.Marshal(r.plan.Sheet)
	if err != nil {
		return err
	}
	if err := m.write(r.dir); err != nil {
		return err
	}
	if err := errors.Join(
		stored.Replace(filepath.Join(r.dir, SheetFile), append(sheet, '\n')),
		os.MkdirAll(filepath.Join(r.dir, trajectoryDir), 0o777),
		os.MkdirAll(filepath.Join(r.dir, diffDir), 0o777),
	); err != nil {
		return err
	}
	if r.logFile, err = os.OpenFile(filepath.Join(r.dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return err
	}
	logger = cmp.Or(logger, slog.New(slog.DiscardHandler))
	r.log = slog.New(slog.NewMultiHandler(slog.NewJSONHandler(r.logFile, nil), logger.Handler()))
	return nil
}

// openWall takes up the spend of earlier processes, and gives each attempt that
// one of them left unfinished its row: an excluded one, unless it ran on elsewhere.
func (r *Run) openWall(ctx context.Context) (err error) {
	if r.wall, err = spend.Open(filepath.Join(r.dir, spendFile), r.plan.MaxUSD.Or(spend.NoLimit()), r.book.rows...); err != nil {
		return err
	}
	r.pinFromRows()
	lost := r.wall.Lost()
	if len(lost) == 0 {
		return nil
	}
	if resumer, ok := r.attempter.(Resumer); ok {
		return r.takeUp(ctx, resumer, lost)
	}
	for i, head := range lost {
		row := rebuilt(head, head.Calls)
		row.Stop, row.Detail = schema.StopInterrupted, "the process ended during the attempt"
		lost[i] = r.plan.Sheet.PriceRow(row)
		r.book.add(lost[i])
	}
	r.log.Warn("the last process ended during some attempts, which are excluded and will be run again", "code", "attempts_lost", "attempts", len(lost))
	return r.ledger.Append(lost...)
}

func (r *Run) prepare(ctx context.Context) (err error) {
	for _, warning := range r.plan.CodedWarnings {
		r.log.Warn(warning.Text, "code", warning.Code)
	}
	if p, ok := r.attempter.(Preparer); ok {
		r.broken, err = p.Prepare(ctx, Preparation{
			File: r.plan.config.File, Tasks: r.plan.Tasks, Needs: r.plan.needs(),
			Run: r.label, Cache: filepath.Join(r.dir, preflightDir),
		})
		if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.broken)) {
		r.log.Warn("a broken task is left out", "code", "broken_task", "task", name, "cause", r.broken[name])
	}
	if len(r.Tasks()) == 0 {
		return fmt.Errorf("every task failed the pre-flight check, such as %q: %s", r.plan.Tasks[0].Name, r.broken[r.plan.Tasks[0].Name])
	}
	return r.recordSkipped()
}

// Tasks returns the names of the tasks that passed the pre-flight check.
func (r *Run) Tasks() []string {
	var names []string
	for _, t := range r.plan.Tasks {
		if _, broken := r.broken[t.Name]; !broken {
			names = append(names, t.Name)
		}
	}
	return names
}

// Meter puts paid work that is no attempt, such as a strategy's own model calls,
// under the run's wall.
func (r *Run) Meter() spend.Meter { return r.wall }

// StartSandbox starts one of the run's tasks as an agent would find it, for the
// caller to look at and close. It needs the [Local] attempter.
func (r *Run) StartSandbox(ctx context.Context, task string) (sandbox.Sandbox, error) {
	local, ok := r.attempter.(*Local)
	if !ok {
		return nil, errors.New("the run's sandboxes are not on this machine")
	}
	t, err := r.plan.task(ctx, schema.Task{Name: task})
	if err != nil {
		return nil, err
	}
	boxes, err := local.sandboxes(ctx, r.plan.config.Sandbox, r.label)
	if err != nil {
		return nil, err
	}
	return boxes.Start(ctx, t)
}

// Close releases the folder. No collection may be under way.
func (r *Run) Close() error {
	var failures []error
	if r.wall != nil {
		failures = append(failures, r.wall.Close())
	}
	if r.logFile != nil {
		r.logFile.Close()
	}
	if r.ledger != nil {
		failures = append(failures, r.ledger.Close())
	}
	return errors.Join(failures...)
}

// warnOnce logs a warning the first time that it is given.
func (r *Run) warnOnce(code, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if _, given := r.warned.LoadOrStore(text, true); !given {
		r.log.Warn(text, "code", code)
	}
}
