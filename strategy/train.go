package strategy

import (
	"context"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/internal/ladders"
)

// ErrTooLittleHistory is wrapped by the error of a trainer that finds nothing in
// a [History] to learn from.
var ErrTooLittleHistory = ladders.ErrTooLittleHistory

// History is what a strategy may learn from: the results of tasks other than
// those that it will route.
type History struct {
	Models  []string // cheapest first
	Rank    []string // weakest first, by these records alone
	Records []Record

	// Check is what the strategy will escalate on. A result's own Accepted, where it
	// has one, is that check's real verdict.
	Check Check

	// Seed is for a trainer's random choices.
	Seed uint64
}

// Record is one past task with what is known of each model on it.
type Record struct {
	Task Task

	// Results holds at most one attempt for each model, each from a fresh start.
	// Those with ImputedFrom set were not observed.
	Results []schema.Attempt
}

// Trainer builds a strategy from other tasks.
type Trainer interface {
	// Train is called once for each fold of a replay, perhaps concurrently, and
	// must carry nothing over from one call to another.
	Train(context.Context, History) (Strategy, error)
}

// TrainerFunc is a function that is a [Trainer].
type TrainerFunc func(context.Context, History) (Strategy, error)

// Train calls f.
func (f TrainerFunc) Train(ctx context.Context, h History) (Strategy, error) { return f(ctx, h) }

// Fixed returns the Trainer of a strategy that learns nothing.
func Fixed(s Strategy) Trainer {
	return TrainerFunc(func(context.Context, History) (Strategy, error) { return s, nil })
}

// columns finds the place of a record's result in a history's Models.
type columns struct {
	models []string
	places map[string]int
	last   []int // by position in the record, since records mostly share one order
}

func (h History) columns() columns {
	c := columns{h.Models, make(map[string]int, len(h.Models)), make([]int, len(h.Models))}
	for i, model := range h.Models {
		c.places[model] = i
	}
	return c
}

func (c columns) of(r *Record, result int) (int, bool) {
	model := r.Results[result].Model
	if result < len(c.last) && c.models[c.last[result]] == model {
		return c.last[result], true
	}
	place, ok := c.places[model]
	if result < len(c.last) {
		c.last[result] = place
	}
	return place, ok
}
