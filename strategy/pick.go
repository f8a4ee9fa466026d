package strategy

import (
	"cmp"
	"context"

	"github.com/assay-eval/assay/strategy/internal/chance"
)

// Cheapest makes one attempt with the cheapest model.
type Cheapest struct{}

// Next implements [Strategy].
func (Cheapest) Next(_ context.Context, req Request) (Decision, error) {
	return once(req, func() (Decision, error) {
		return Decision{Model: req.Models[0], Reason: "the cheapest model"}, nil
	})
}

// Frontier makes one attempt with the dearest model.
type Frontier struct{}

// Next implements [Strategy].
func (Frontier) Next(_ context.Context, req Request) (Decision, error) {
	return once(req, func() (Decision, error) {
		return Decision{Model: req.Models[len(req.Models)-1], Reason: "the dearest model"}, nil
	})
}

// Random makes one attempt with a model drawn uniformly. The draw depends only
// on the seed and the task's name, or its text if it has none, so a replay and a
// live router agree.
type Random struct {
	Seed uint64
}

// Next implements [Strategy].
func (r Random) Next(_ context.Context, req Request) (Decision, error) {
	return once(req, func() (Decision, error) {
		i := draw(r.Seed, req.Task) % uint64(len(req.Models))
		return Decision{Model: req.Models[i], Reason: "drawn at random"}, nil
	})
}

func draw(seed uint64, task Task) uint64 { return chance.Draw(seed, cmp.Or(task.Name, task.Text)) }
