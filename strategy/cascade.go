package strategy

import (
	"context"
	"errors"
	"slices"
)

// Cascade joins a first pick to what follows its failure, usually a [Ladder].
type Cascade struct {
	// First makes the first pick. It is always asked as if no attempt had been
	// made, so any single-shot strategy will do.
	First Strategy

	// Picks is how many attempts First chooses, each among the models not yet
	// tried. The default is one.
	Picks int

	// Then makes the remaining decisions, and sees every attempt. It also takes
	// over if First picks nothing. When it is nil the cascade stops instead.
	Then Strategy
}

// Next implements [Strategy].
func (c Cascade) Next(ctx context.Context, req Request) (Decision, error) {
	switch {
	case c.First == nil:
		return Decision{}, errors.New("the cascade has no first pick")
	case len(req.Models) == 0:
		return Decision{}, errNoModels
	case req.solved():
		return Decision{}, nil
	}
	var pick Decision
	if len(req.Attempts) < max(c.Picks, 1) {
		untried := slices.DeleteFunc(slices.Clone(req.Models), func(m string) bool { return req.tries(m) > 0 })
		if len(untried) > 0 {
			var err error
			if pick, err = c.First.Next(ctx, Request{Task: req.Task, Models: untried}); err != nil || pick.Model != "" {
				return pick, err
			}
		}
	}
	if c.Then == nil {
		return pick, nil
	}
	next, err := c.Then.Next(ctx, req)
	next.Overhead = next.Overhead.Add(pick.Overhead)
	return next, err
}
