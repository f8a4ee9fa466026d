package replay

import (
	"cmp"
	"context"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/strategy"
)

// deal returns each task's fold. It reads only names, so no outcome can move a task.
func (s *study) deal(seed uint64) []int {
	type place struct {
		key  uint64
		task int
	}
	order := make([]place, len(s.tasks))
	for t := range s.tasks {
		h := fnv.New64a()
		h.Write([]byte(s.tasks[t].Name))
		order[t] = place{stat.Mix(h.Sum64() ^ seed), t}
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Or(cmp.Compare(a.key, b.key), a.task-b.task) })
	folds := make([]int, len(order))
	for i, p := range order {
		folds[p.task] = i % s.opts.Folds
	}
	return folds
}

// A fold is a history to train on and the tasks held out of it. Strategies share
// what it has trained. One goroutine uses it at a time.
type fold struct {
	study   *study
	history strategy.History
	heldOut []int // positions in study.scored; nil when training for live use

	predictors map[source]strategy.Predictor
	ladders    *strategy.LadderFrontier
}

// newFold trains on incomplete tasks too. Which tasks are complete depends on the
// rank, and so on held-out outcomes, and must not shape the history.
func (s *study) newFold(on fit, heldOut []int, seed uint64) *fold {
	h := strategy.History{Models: on.models, Check: s.check.Check, Seed: seed, Records: make([]strategy.Record, 0, len(on.tasks))}
	h.Rank = slices.DeleteFunc(on.rank.Order(), func(model string) bool { return !slices.Contains(on.models, model) })
	for i, t := range on.tasks {
		cells, results := on.filled.Cells[i], s.records[t]
		if s.opts.ExcludeUnsolvable && !solvable(cells) {
			continue
		}
		if results == nil {
			results = known(cells)
		}
		h.Records = append(h.Records, strategy.Record{Task: s.tasks[t], Results: results})
	}
	return &fold{study: s, history: h, heldOut: heldOut, predictors: map[source]strategy.Predictor{}}
}

func cloneHistory(h strategy.History) strategy.History {
	h.Models, h.Rank, h.Records = slices.Clone(h.Models), slices.Clone(h.Rank), slices.Clone(h.Records)
	for i := range h.Records {
		record := &h.Records[i]
		record.Results, record.Task.Labels = slices.Clone(record.Results), maps.Clone(record.Task.Labels)
	}
	return h
}

func (f *fold) frontier(ctx context.Context) (strategy.LadderFrontier, error) {
	if f.ladders == nil {
		frontier, err := f.study.opts.Search.Frontier(ctx, f.history)
		if err != nil {
			return frontier, err
		}
		f.ladders = &frontier
	}
	return *f.ladders, nil
}

// A source is a kind of predictor.
type source int

const (
	fromNeighbours source = iota
	fromDifficulty
	fromLabel
	fromBand
)

func (from source) needs() need {
	if from == fromLabel || from == fromBand {
		return needsLabel
	}
	return needsText
}

func (f *fold) predictor(ctx context.Context, from source) (strategy.Predictor, error) {
	if p, ok := f.predictors[from]; ok {
		return p, nil
	}
	p, err := f.train(ctx, from)
	if err != nil {
		return nil, err
	}
	if f.heldOut != nil {
		p = remembered{p, map[string]strategy.Forecast{}}
	}
	f.predictors[from] = p
	return p, nil
}

func (f *fold) train(ctx context.Context, from source) (strategy.Predictor, error) {
	text, label := f.study.opts.Text, f.study.opts.Label
	text.Embedder = f.study.embedder
	switch from {
	case fromNeighbours:
		return strategy.TrainKNN(ctx, f.history, text)
	case fromDifficulty:
		return strategy.TrainDifficulty(ctx, f.history, text)
	case fromBand:
		label.Band = cmp.Or(label.Band, 0.5)
	default:
		label.Band = 0
	}
	return strategy.TrainByLabel(f.history, label)
}

// remembered spares the strategies that share a predictor from repeating its
// work. Each is still charged the overhead.
type remembered struct {
	strategy.Predictor
	forecasts map[string]strategy.Forecast
}

func (r remembered) Predict(ctx context.Context, task strategy.Task) (strategy.Forecast, error) {
	forecast, ok := r.forecasts[task.Name]
	if ok {
		return forecast, nil
	}
	forecast, err := r.Predictor.Predict(ctx, task)
	if err == nil {
		r.forecasts[task.Name] = forecast
	}
	return forecast, err
}
