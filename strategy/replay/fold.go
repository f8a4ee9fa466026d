package replay

import (
	"context"
	"maps"
	"slices"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A fold is tasks to train on and the tasks held out of them. Strategies share
// what it has trained. One goroutine uses it at a time.
//
// It trains on incomplete tasks too. Which tasks are complete depends on the
// rank, and so on held-out outcomes, and must not shape the history.
type fold struct {
	fit
	study *study
	seed  uint64

	heldOut []int           // positions in study.scored; nil when training for live use
	key     []row           // of those tasks
	bounds  [][]row         // the same at the study's bounds, in the first split
	draws   func() []uint64 // of all tasks; nil when heldOut is

	// These are made when first needed.
	records    []strategy.Record
	grid       *ladders.Grid
	predictors map[source]strategy.Predictor
	ladders    *strategy.LadderFrontier
}

func (s *study) newFold(on fit, seed uint64) *fold {
	return &fold{fit: on, study: s, seed: seed, predictors: map[source]strategy.Predictor{}}
}

// training yields the tasks to learn from.
func (f *fold) training(yield func(*row) bool) {
	for i, t := range f.tasks {
		r := &f.study.rows[t]
		if f.imputed != nil {
			r = &f.imputed[i]
		}
		if (!f.study.opts.ExcludeUnsolvable || r.solvable()) && !yield(r) {
			return
		}
	}
}

// columns returns those of the fold's models.
func (f *fold) columns() []int {
	columns := make([]int, len(f.models))
	for i, model := range f.models {
		columns[i] = f.study.columns[model]
	}
	return columns
}

// history leaves out the Rank, which takes a pass over every cell and which few trainers read.
func (f *fold) history() strategy.History {
	s := f.study
	if f.records == nil {
		f.records = make([]strategy.Record, 0, len(f.tasks))
		shared := s.records()
		for r := range f.training {
			results := shared[r.task]
			if results == nil {
				results = s.known(r)
			}
			f.records = append(f.records, strategy.Record{Task: s.tasks[r.task], Results: results})
		}
	}
	return strategy.History{Models: f.models, Records: f.records, Check: s.check.Check, Seed: f.seed}
}

// weakestFirst is a history's Rank.
func (f *fold) weakestFirst() []string {
	return slices.DeleteFunc(f.rank().Order(), func(model string) bool { return !slices.Contains(f.models, model) })
}

func (s *study) fullRecords() [][]schema.Attempt {
	records := make([][]schema.Attempt, len(s.rows))
	for t := range s.rows {
		if r := &s.rows[t]; !slices.ContainsFunc(r.results, lacksResult) {
			records[t] = s.known(r)
		}
	}
	return records
}

func (s *study) known(r *row) []schema.Attempt {
	attempts := make([]schema.Attempt, 0, len(r.results))
	for column, c := range r.results {
		if c.Known {
			attempts = s.appendAttempt(attempts, r, column)
		}
	}
	return attempts
}

// ownHistory returns a whole copy, which a user's trainer may keep or change.
func (f *fold) ownHistory() strategy.History {
	h := f.history()
	h.Models, h.Rank, h.Records = slices.Clone(h.Models), f.weakestFirst(), slices.Clone(h.Records)
	for i := range h.Records {
		record := &h.Records[i]
		record.Results, record.Task.Labels = slices.Clone(record.Results), maps.Clone(record.Task.Labels)
	}
	return h
}

// search gives what [strategy.LadderSearch.Frontier] does on the fold's history.
func (f *fold) search(ctx context.Context, rungs int) (strategy.LadderFrontier, error) {
	if f.grid == nil {
		f.grid = &ladders.Grid{Rows: make([][]ladders.Cell, 0, len(f.tasks)), Models: f.models, Columns: f.columns(), CheckCost: f.study.check.Cost}
		for r := range f.training {
			if r.covers(f.grid.Columns) {
				f.grid.Rows = append(f.grid.Rows, r.results)
			}
		}
	}
	found, bestSingle, err := f.grid.Frontier(ctx, rungs)
	frontier := strategy.LadderFrontier{BestSingle: bestSingle}
	for _, ladder := range found {
		frontier.Ladders = append(frontier.Ladders, strategy.ScoredLadder(ladder))
	}
	return frontier, err
}

func (f *fold) frontier(ctx context.Context) (strategy.LadderFrontier, error) {
	if f.ladders == nil {
		frontier, err := f.search(ctx, f.study.opts.Search.MaxModels)
		if err != nil {
			return frontier, err
		}
		f.ladders = &frontier
	}
	return *f.ladders, nil
}
