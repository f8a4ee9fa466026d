package strategy

import (
	"context"
	"fmt"
	"slices"
)

// Ladder tries one model after another until an attempt passes. The zero
// Ladder is the price cascade: every model once, cheapest first.
//
// When another strategy made the first pick (see [Cascade]), the ladder gives
// that model its remaining tries and climbs on from there.
type Ladder struct {
	// Models are the rungs, in order. By default they are the request's models.
	Models []string

	// Rungs, if set, shortens the ladder to its first Rungs-1 and its last.
	Rungs int

	// Tries is how many attempts each rung gets. The default is one.
	Tries int
}

// SessionCascade returns Shunt's default ladder: the three cheapest models and
// then the dearest, with two tries each.
func SessionCascade() Ladder { return Ladder{Rungs: 4, Tries: 2} }

// Next implements [Strategy].
func (l Ladder) Next(_ context.Context, req Request) (Decision, error) {
	if err := l.check(req.Models); err != nil {
		return Decision{}, err
	}
	if req.solved() {
		return Decision{}, nil
	}
	order := l.Models
	if len(order) == 0 {
		order = req.Models
	}
	from, reason := 0, "the first rung"
	if n := len(req.Attempts); n > 0 {
		last := req.Attempts[n-1].Model
		if req.tries(last) < l.Tries && slices.Contains(req.Models, last) {
			return Decision{Model: last, Reason: "another try on this rung"}, nil
		}
		from, reason = slices.Index(order, last)+1, "the next rung"
	}
	for i := from; i < len(order); i++ {
		kept := l.Rungs == 0 || i < l.Rungs-1 || i == len(order)-1
		if kept && req.tries(order[i]) == 0 {
			return Decision{Model: order[i], Reason: reason}, nil
		}
	}
	return Decision{Reason: "every rung has failed"}, nil
}

func (l Ladder) check(candidates []string) error {
	if len(candidates) == 0 {
		return errNoModels
	}
	if l.Rungs < 0 || l.Tries < 0 {
		return fmt.Errorf("a ladder cannot have %d rungs and %d tries", l.Rungs, l.Tries)
	}
	for i, model := range l.Models {
		if !slices.Contains(candidates, model) {
			return unknownModel(model, candidates)
		}
		if slices.Contains(l.Models[:i], model) {
			return fmt.Errorf("the ladder lists %q twice: to repeat a model, set Tries", model)
		}
	}
	return nil
}
