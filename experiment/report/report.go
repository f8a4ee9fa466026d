// Package report writes results as one HTML page for people to read.
//
// The page opens with what to use, what that saves and how sure it is, and then
// shows as much as the rows allow. It needs no network and no other file, and reads well in light and
// dark, on a phone and in print. Names and model output always stay text.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/replay"
	"github.com/assay-eval/assay/verifier/audit"
)

// Options configures a page. The zero value is a good default.
type Options struct {
	Title string

	// Scoring configures the ranking and the comparisons.
	Scoring metrics.Options

	// Routing configures the replay behind the ladders. By default it evaluates
	// only the fixed baselines and the best ladder, and reads rows as the ranking does.
	Routing replay.Options

	// Calibration, if set, adds its caps, funnel and warnings. The rows should be
	// those that [calibrate.Frozen.Apply] returns. Its stability labels are shown
	// only if the page's ranking is the one that they were worked out for.
	Calibration *calibrate.Result

	// Audit, if set, adds the reviewers' ratings of the tasks and its candidate funnel.
	// The tasks that it did not find sound are suspects, as in Scoring.Suspect.
	Audit *audit.Report

	// Earlier, if set, adds how each policy has changed since those results, as
	// [metrics.Sample.Diff] judges it with Margins.
	Earlier *metrics.Sample
	Margins metrics.Margins

	// Reword, if set, rewrites each warning. Warnings name Go options, such as
	// Options.Floor, and a program can put its own flags in their place.
	Reword func(string) string
}

// findings is all that the sections draw on.
type findings struct {
	traced      []schema.Row // the rows that the sample read and that have a trajectory
	sample      *metrics.Sample
	protocol    schema.Protocol
	score       *metrics.Result // without its cells
	counts      [][]cellCount   // by place in the ranking, then in order of task
	place       map[string]int  // of each policy in the ranking, from 0
	endings     map[string]int  // how many policies' names end so, after their last slash
	agents      map[string]setUp
	drift       *metrics.Drift // nil without earlier results
	routing     *routing       // nil if the rows cannot be replayed
	noRouting   string         // why
	calibration *calibrate.Result
	audit       *audit.Report

	pairs   []metrics.Pair  // none unless two policies are scored
	anchors []string        // if set, every pair holds one of these
	outcome metrics.Measure // that the pairs are judged on, beside cost

	ladderSaving *metrics.Savings // nil without a current policy and a ladder

	reword func(string) string
}

// texts returns warnings as the page shows them.
func (f *findings) texts(warnings schema.Warnings) (texts []string) {
	for _, w := range warnings {
		texts = append(texts, f.reword(w.Text))
	}
	return texts
}

// Write analyses the rows under the protocol, and writes the page. The same
// rows and options give the same bytes. A row that was read from a run's folder
// brings its trajectory along, shortened as far as the page's size demands.
func Write(ctx context.Context, w io.Writer, rows []schema.Row, protocol schema.Protocol, opts Options) error {
	f, _, err := read(stream.Of(rows), protocol, opts)
	if err != nil {
		return err
	}
	return f.write(ctx, w, opts)
}

// WriteStream is [Write] for more rows than can be held. It keeps whole only those that
// have a trajectory. The caller cannot know the rows' models beforehand, so it also
// completes opts.Routing as [replay.Options.WithSheet] does. The sheet may be nil.
func WriteStream(ctx context.Context, w io.Writer, rows iter.Seq2[schema.Row, error], protocol schema.Protocol, sheet *pricing.Sheet, opts Options) error {
	f, models, err := read(rows, protocol, opts)
	if err != nil {
		return err
	}
	if opts.Routing, err = opts.Routing.WithSheetFor(sheet, models); err != nil {
		return err
	}
	return f.write(ctx, w, opts)
}

func (f *findings) write(ctx context.Context, w io.Writer, opts Options) error {
	if err := f.analyse(ctx, opts); err != nil {
		return err
	}
	attempts := f.attempts()
	p := page{Title: cmp.Or(opts.Title, "Cost per verified completion"), Answer: f.answer(), Attempts: attempts}
	for _, s := range []section{
		f.ranking(), f.race(), f.savings(), f.changes(), f.headToHead(), f.frontier(), f.heatMap(attempts), f.stops(), f.agentTable(), f.cells(),
		f.tax(), f.scores(), f.effort(), f.tokens(), f.checkErrors(), f.mix(), f.capability(), f.budgets(), f.selection(), f.method(),
	} {
		if len(s.Blocks) > 0 {
			p.Sections = append(p.Sections, s)
		}
	}
	return p.write(w)
}

// read also returns the models of all the rows, whether or not the options select them.
func read(rows iter.Seq2[schema.Row, error], protocol schema.Protocol, opts Options) (_ *findings, _ []schema.Model, err error) {
	opts.Scoring.OmitCells = false // the heat map needs them
	if opts.Audit != nil {
		opts.Scoring.Suspect = slices.Concat(opts.Scoring.Suspect, opts.Audit.Suspects())
	}
	if opts.Reword == nil {
		opts.Reword = func(text string) string { return text }
	}
	f := &findings{protocol: protocol, calibration: opts.Calibration, audit: opts.Audit, reword: opts.Reword}
	models := map[string]schema.Model{}
	f.sample, err = metrics.Collect(func(yield func(schema.Row, error) bool) {
		rows(func(row schema.Row, err error) bool {
			if row.Trajectory != "" && row.Origin.File != "" {
				f.traced = append(f.traced, row)
			}
			models[row.Model.Name] = row.Model
			return yield(row, err)
		})
	}, protocol, opts.Scoring)
	if err != nil {
		return nil, nil, err
	}
	f.traced = slices.DeleteFunc(f.traced, func(r schema.Row) bool {
		_, read := f.sample.PolicyOf(r)
		return !read
	})
	return f, slices.Collect(maps.Values(models)), nil
}

func (f *findings) analyse(ctx context.Context, opts Options) (err error) {
	f.score, f.agents, f.place, f.endings = f.sample.Score(), f.setUps(), map[string]int{}, map[string]int{}
	f.counts = takeCounts(f.score.Policies)
	for i, p := range f.score.Policies {
		f.place[p.Name] = i
		f.endings[path.Base(p.Name)]++
	}
	if opts.Earlier != nil {
		if f.drift, err = opts.Earlier.Diff(f.sample, opts.Margins); err != nil {
			return fmt.Errorf("compare with the earlier results: %w", err)
		}
	}
	scored := slices.DeleteFunc(slices.Clone(f.score.Policies), func(p metrics.Policy) bool { return p.Attempts == 0 })
	if len(scored) < 2 || f.score.Race != nil { // pairs and ladders need a fixed sample
		return nil
	}
	compared := make(chan error)
	go func() { compared <- f.compare(opts.Scoring.Current) }()
	// Many good rankings cannot be replayed, such as those of models that share no task.
	if f.routing, err = f.replay(ctx, opts); err != nil {
		f.noRouting = err.Error()
	}
	if err := <-compared; err != nil {
		return err
	}
	f.ladderSaving, err = f.ladderSavings(opts.Scoring)
	return cmp.Or(ctx.Err(), err)
}
