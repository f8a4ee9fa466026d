package strategy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Predictor estimates how models will do on a task before any has run.
type Predictor interface {
	// Predict must be safe for concurrent use. The Forecast's Overhead is valid
	// even with an error.
	Predict(context.Context, Task) (Forecast, error)
}

// Forecast is a [Predictor]'s answer.
type Forecast struct {
	// Pass is each model's chance of passing. A model about which too little is
	// known is absent.
	Pass     map[string]float64
	Overhead schema.USD
}

// Pick makes one attempt with the cheapest model that is likely enough to pass,
// or with the dearest if none is. With no forecast at all, as for a task that
// lacks the text or label that the predictor reads, it takes the cheapest.
type Pick struct {
	Predictor Predictor

	// Threshold is the least chance of passing that will do.
	Threshold float64

	// Order, if set, replaces the order of price and limits the choice. With a
	// [History]'s Rank, Pick is the tier classifier: it goes straight to the
	// weakest model that should pass.
	Order []string

	// Abstain picks nothing when no model is likely enough, which in a [Cascade]
	// hands the task on.
	Abstain bool
}

// Next implements [Strategy].
func (p Pick) Next(ctx context.Context, req Request) (Decision, error) {
	return once(req, func() (Decision, error) {
		order := req.Models
		if len(p.Order) > 0 {
			candidates := make(map[string]bool, len(req.Models))
			for _, model := range req.Models {
				candidates[model] = true
			}
			order = slices.DeleteFunc(slices.Clone(p.Order), func(m string) bool { return !candidates[m] })
		}
		if len(order) == 0 {
			return Decision{Reason: "no model in the order is a candidate"}, nil
		}
		forecast, err := predict(ctx, p.Predictor, p.Threshold, req.Task)
		if err != nil {
			return Decision{Overhead: forecast.Overhead}, err
		}
		decision := p.choose(order, forecast)
		decision.Overhead = forecast.Overhead
		return decision, nil
	})
}

func (p Pick) choose(order []string, forecast Forecast) Decision {
	if len(forecast.Pass) == 0 {
		return Decision{Model: order[0], Reason: "no forecast for this task"}
	}
	for _, model := range order {
		if chance, ok := forecast.Pass[model]; ok && chance >= p.Threshold {
			return Decision{Model: model, Reason: fmt.Sprintf("a %.0f%% chance of passing", 100*chance)}
		}
	}
	decision := Decision{Reason: "no model is likely enough to pass"}
	if !p.Abstain {
		decision.Model = order[len(order)-1]
	}
	return decision
}

// Defer makes one attempt with the cheapest model, unless that is unlikely to
// pass, and then with the next one up.
type Defer struct {
	Predictor Predictor

	// Threshold is the least chance of passing at which the cheapest model is kept.
	Threshold float64
}

// Next implements [Strategy].
func (d Defer) Next(ctx context.Context, req Request) (Decision, error) {
	return once(req, func() (Decision, error) {
		forecast, err := predict(ctx, d.Predictor, d.Threshold, req.Task)
		decision := Decision{Overhead: forecast.Overhead}
		if err != nil {
			return decision, err
		}
		decision.Model, decision.Reason = req.Models[0], "the cheapest model"
		if chance, ok := forecast.Pass[req.Models[0]]; ok && chance < d.Threshold && len(req.Models) > 1 {
			decision.Model, decision.Reason = req.Models[1], "the cheapest model is unlikely to pass"
		}
		return decision, nil
	})
}

// Branch gives a task to Easy if the cheapest model is likely enough to pass it,
// and otherwise, or with no forecast, to Hard. With [Cheapest] and a [Ladder] it
// is predict-then-cascade.
//
// It keeps nothing between calls, so it pays for a forecast at each decision.
type Branch struct {
	Predictor  Predictor
	Threshold  float64
	Easy, Hard Strategy
}

// Next implements [Strategy].
func (b Branch) Next(ctx context.Context, req Request) (Decision, error) {
	switch {
	case b.Easy == nil || b.Hard == nil:
		return Decision{}, errors.New("a branch needs both an Easy and a Hard strategy")
	case len(req.Models) == 0:
		return Decision{}, errNoModels
	case req.solved():
		return Decision{}, nil
	}
	forecast, err := predict(ctx, b.Predictor, b.Threshold, req.Task)
	if err != nil {
		return Decision{Overhead: forecast.Overhead}, err
	}
	side := b.Hard
	if chance, ok := forecast.Pass[req.Models[0]]; ok && chance >= b.Threshold {
		side = b.Easy
	}
	decision, err := side.Next(ctx, req)
	decision.Overhead = decision.Overhead.Add(forecast.Overhead)
	return decision, err
}

func predict(ctx context.Context, p Predictor, threshold float64, task Task) (Forecast, error) {
	if p == nil {
		return Forecast{}, errors.New("the strategy has no Predictor")
	}
	if err := checkShare("threshold", threshold); err != nil {
		return Forecast{}, err
	}
	return p.Predict(ctx, task)
}

func checkShare(name string, v float64) error {
	if v >= 0 && v <= 1 {
		return nil
	}
	return fmt.Errorf("the %s is %v, and must be from 0 to 1", name, v)
}
