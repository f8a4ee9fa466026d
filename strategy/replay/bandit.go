package replay

import (
	"context"

	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/internal/chance"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// A foldBandit decides as the [strategy.Bandit] of its fold's history would.
type foldBandit struct {
	arms  []chance.Arm // of the fold's models
	gamma float64
	seed  uint64
}

func bandit(ctx context.Context, f *fold, _ float64) (strategy.Strategy, error) {
	if f.heldOut == nil { // it may be saved
		return strategy.TrainBandit(ctx, f.history(), strategy.BanditOptions{Gamma: f.study.opts.Gamma, Seed: f.seed})
	}
	b, columns := &foldBandit{make([]chance.Arm, len(f.models)), f.study.gamma(), f.seed}, f.columns()
	for _, r := range f.shuffled() {
		pick := chance.Thompson(b.arms, b.gamma, r.draw)
		if c := &r.results[columns[pick]]; c.Known && c.ImputedFrom == 0 {
			b.arms[pick].Add(c.Passed, recordedCost(c))
		}
	}
	return b, nil
}

// A lesson is a task that a bandit learns from.
type lesson struct {
	draw    uint64
	results []ladders.Cell
}

// shuffled returns the training tasks in the bandit's order. It reads them in their
// own, since on many tasks each jump about memory costs as much as a choice.
func (f *fold) shuffled() []lesson {
	rows := make([]*row, 0, len(f.tasks))
	for _, r := range f.training {
		rows = append(rows, r)
	}
	lessons, places := make([]lesson, len(rows)), make([]int, len(rows))
	for place, i := range chance.Order(f.seed, f.seed, len(rows)) {
		places[i] = place
	}
	for i, r := range rows {
		lessons[places[i]] = lesson{chance.Draw(f.seed, r.task.Name), r.results}
	}
	return lessons
}

func (b *foldBandit) Next(_ context.Context, req strategy.Request) (strategy.Decision, error) {
	if len(req.Attempts) > 0 {
		return strategy.Decision{}, nil
	}
	return strategy.Decision{Model: req.Models[chance.Thompson(b.arms, b.gamma, chance.Draw(b.seed, req.Task.Name))]}, nil
}
