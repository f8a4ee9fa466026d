package replay

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

// Round is the episodes of a replay, without its figures. It is for scoring the
// strategies over many replicates; see [metrics.Sample.Rounds].
type Round struct {
	Rank []string // its models, weakest first

	study *study
	runs  []*run
}

// Again replays the result's strategies on other attempts or, if that is nil, on its
// own. It keeps the options but for the sweep, and fits every strategy on those attempts.
func (r *Result) Again(ctx context.Context, attempts *metrics.Attempts, sweep Sweep) (_ *Round, err error) {
	if r.study == nil {
		return nil, errors.New("only a result that Evaluate returned can be replayed again")
	}
	s, opts := new(*r.study), r.study.given
	if opts.Sweep = sweep; attempts != nil {
		s, err = newStudy(attempts, opts)
	} else {
		s.opts.Sweep, s.recipes, s.warnings, s.embedder = sweep, nil, nil, &memo{inner: s.opts.Text.Embedder}
		_, err = opts.withDefaults()
	}
	if err != nil {
		return nil, err
	}
	s.opts.Splits, s.bounds, s.onlyEpisodes = 1, nil, true // they come from the first split
	runs, err := s.playAll(ctx)
	if err != nil {
		return nil, err
	}
	return &Round{s.whole.rank().Order(), s, runs}, nil
}

// Episodes yields those of the oracle and of each strategy, in order of task. The
// next episode overwrites an episode's Attempts.
func (r *Round) Episodes() iter.Seq[schema.Episode] {
	return func(yield func(schema.Episode) bool) {
		for _, run := range slices.DeleteFunc(slices.Clone(r.runs), func(r *run) bool { return r.swept.OK() }) {
			for e := range r.study.episodes(run) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// Swept is [Round.Episodes] for the sweep's strategy at one of its thresholds.
func (r *Round) Swept(threshold float64) iter.Seq[schema.Episode] {
	if at := slices.IndexFunc(r.runs, func(r *run) bool { return r.swept == schema.Some(threshold) }); at >= 0 {
		return r.study.episodes(r.runs[at])
	}
	return func(func(schema.Episode) bool) {}
}

func (s *study) episodes(r *run) iter.Seq[schema.Episode] {
	return func(yield func(schema.Episode) bool) {
		e := schema.Episode{Attempts: []schema.Attempt{}}
		for at, t := range s.scored {
			if e = s.draw(&r.paths[at], s.tasks[t].Name, r.name, e.Attempts[:0]); !yield(e) {
				return
			}
		}
	}
}
