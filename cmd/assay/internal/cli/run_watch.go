package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// quietProgress is the least time between lines of progress in a file or pipe.
const quietProgress = 30 * time.Second

// runWatch shows a run's progress and log on standard error.
type runWatch struct {
	env   Env
	level slog.Level

	mu    sync.Mutex
	bar   *progressbar.ProgressBar
	shown time.Time
}

func (e Env) watchRun(verbose bool) *runWatch {
	w := &runWatch{env: e, level: slog.LevelWarn}
	if verbose {
		w.level = slog.LevelInfo
	}
	return w
}

func (w *runWatch) options() experiment.Options {
	return experiment.Options{Backends: w.env.Backends, Logger: slog.New(runLog{watch: w}), Progress: w.progress}
}

// interruptible is [interruptible] for work that has attempts to record.
func (w *runWatch) interruptible(ctx context.Context) (_ context.Context, release func()) {
	return interruptible(ctx, func() { w.say("stopping: the attempts under way are being recorded") })
}

func (w *runWatch) progress(s experiment.Summary) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.env.Status != nil && s.Planned > 0:
		if w.bar == nil || w.bar.GetMax() != s.Planned {
			w.bar = progressbar.NewOptions(s.Planned, progressbar.OptionSetWriter(w.env.Stderr), progressbar.OptionShowCount(),
				progressbar.OptionClearOnFinish(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(10),
				progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
		}
		w.bar.Describe(fmt.Sprintf("$%.2f spent%s", s.Spent.Dollars(), outlook(s)))
		_ = w.bar.Set(s.Done) // a bar that cannot be drawn is no reason to stop
	case !s.Finished() && time.Since(w.shown) > quietProgress:
		w.shown = time.Now()
		fmt.Fprintf(w.env.Stderr, "%d of %d done, $%.4f spent%s\n", s.Done, s.Planned, s.Spent.Dollars(), outlook(s))
	}
}

// outlook gives the projected total, the time left and who is still in a race, as far as they are known.
func outlook(s experiment.Summary) (text string) {
	if s.Projected.Expected.OK() {
		text = ", projected " + s.Projected.Text()
		if limit, ok := s.MaxUSD.Get(); ok && limit.Less(s.Projected.High.Or(limit)) {
			text += fmt.Sprintf(" but stops at %v", limit)
		}
	}
	switch left, ok := s.TimeLeft.Get(); {
	case !ok:
	case left < 10*time.Minute:
		text += fmt.Sprintf(", %v left", left.Round(time.Second))
	default:
		text += fmt.Sprintf(", %s left", strings.TrimSuffix(left.Round(time.Minute).String(), "0s"))
	}
	if len(s.StillIn) > 0 {
		text += ", still in: " + table.Plain(words.ListUpTo(s.StillIn, 3))
	}
	return text
}

// say writes a line above the bar.
func (w *runWatch) say(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bar != nil {
		_ = w.bar.Clear()
	}
	fmt.Fprintln(w.env.Stderr, table.Plain(w.env.flags.translate(line)))
}

// finish says how the collection ended.
func (w *runWatch) finish(s experiment.Summary) {
	spent := fmt.Sprintf("$%.4f spent in all", s.Spent.Dollars())
	if !s.Unsettled.IsZero() {
		spent += fmt.Sprintf(", of which $%.4f is the worst case of calls whose usage never arrived", s.Unsettled.Dollars())
	}
	w.say(fmt.Sprintf("%d of %d done, %s", s.Done, s.Planned, spent))
	if len(s.Broken) > 0 {
		w.say("left out as broken: " + strings.Join(slices.Sorted(maps.Keys(s.Broken)), ", "))
	}
	if s.Stopped != nil && !s.Finished() {
		w.say("stopped: " + s.Stopped.Error())
	}
	if !s.Finished() {
		w.say(fmt.Sprintf("%d left unscored: the same command resumes the run", s.Planned-s.Done))
	}
}

// runLog writes each record as one line for people. The run's folder has the
// structured log.
type runLog struct {
	watch *runWatch
	attrs []slog.Attr
}

func (l runLog) Enabled(_ context.Context, level slog.Level) bool { return level >= l.watch.level }

func (l runLog) WithGroup(string) slog.Handler { return l }

func (l runLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return runLog{l.watch, slices.Concat(l.attrs, attrs)}
}

func (l runLog) Handle(_ context.Context, r slog.Record) error {
	r = r.Clone()
	r.AddAttrs(l.attrs...)
	var details []string
	var code, finding schema.WarningCode
	for a := range r.Attrs {
		switch value := a.Value.Resolve().String(); a.Key {
		case "code":
			code = schema.WarningCode(value)
		case "finding":
			finding = schema.WarningCode(value)
		case "stop":
			details = append(details, "it "+schema.Stop(value).Words())
		default:
			details = append(details, a.Key+" "+value)
		}
	}
	line := r.Message
	if len(details) > 0 {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	if r.Level >= slog.LevelWarn {
		kind := cmp.Or(finding, code)
		if l.watch.level >= slog.LevelWarn && l.watch.env.notes.hide(kind) {
			return nil
		}
		line = labelOf(kind) + line
	}
	l.watch.say(line)
	return nil
}
