package strategy

import (
	"errors"
	"fmt"
	"slices"
)

// loader rebuilds stored parts, and checks all that a call would rely on, so
// that a damaged file fails when it is opened and not in the middle of a run.
type loader struct {
	embedder Embedder
	models   []string
	trial    bool // the result is thrown away, so it needs no embedder
}

func (l loader) strategy(p *part, depth int) (Strategy, error) {
	switch {
	case p == nil:
		return nil, errors.New("a part of the strategy is missing")
	case depth > maxNesting:
		return nil, errTooDeep
	}
	threshold, ok := p.Threshold.Get()
	if !ok && p.Predictor != nil { // as zero, it would send every task to the cheapest model
		return nil, fmt.Errorf("its %q part has no threshold", p.Kind)
	}
	if err := checkShare("threshold", threshold); err != nil {
		return nil, err
	}
	ladder := Ladder{Models: p.Models, Rungs: p.Rungs, Tries: p.Tries}
	if err := ladder.check(l.models); err != nil {
		return nil, err
	}
	switch p.Kind {
	case "cheapest":
		return Cheapest{}, nil
	case "frontier":
		return Frontier{}, nil
	case "random":
		return Random{Seed: p.Seed}, nil
	case "ladder":
		return ladder, nil
	case "bandit":
		if p.Bandit == nil {
			return nil, incomplete(p)
		}
		return newBandit(*p.Bandit)
	case "cascade":
		first, err := l.strategy(p.First, depth+1)
		cascade := Cascade{First: first, Picks: p.Picks}
		if err == nil && p.Then != nil {
			cascade.Then, err = l.strategy(p.Then, depth+1)
		}
		return cascade, err
	case "pick":
		predictor, err := l.predictor(p.Predictor)
		return Pick{Predictor: predictor, Threshold: threshold, Order: p.Models, Abstain: p.Abstain}, err
	case "defer":
		predictor, err := l.predictor(p.Predictor)
		return Defer{Predictor: predictor, Threshold: threshold}, err
	case "branch":
		predictor, err := l.predictor(p.Predictor)
		easy, easyErr := l.strategy(p.Easy, depth+1)
		hard, hardErr := l.strategy(p.Hard, depth+1)
		return Branch{Predictor: predictor, Threshold: threshold, Easy: easy, Hard: hard}, errors.Join(err, easyErr, hardErr)
	}
	return nil, unknownKind(p)
}

func (l loader) predictor(p *part) (Predictor, error) {
	switch {
	case p == nil:
		return nil, errors.New("a predictor is missing")
	case p.Kind == "knn":
		return l.knn(p)
	case p.Kind == "difficulty":
		return l.difficulty(p)
	case p.Kind != "label":
		return nil, unknownKind(p)
	case p.Label == nil:
		return nil, incomplete(p)
	}
	return newByLabel(*p.Label)
}

func (l loader) knn(p *part) (Predictor, error) {
	space, err := l.space(p)
	if err != nil {
		return nil, err
	}
	if p.Votes == nil || len(p.Vectors) == 0 {
		return nil, incomplete(p)
	}
	vectors := make([]vector, len(p.Vectors))
	for i, stored := range p.Vectors {
		if vectors[i], err = stored.vector(space.dims); err != nil {
			return nil, err
		}
	}
	return &KNN{space, newIndex(space.dims, vectors), *p.Votes}, p.Votes.check(len(vectors))
}

func (l loader) difficulty(p *part) (Predictor, error) {
	space, err := l.space(p)
	if err != nil {
		return nil, err
	}
	if p.Difficulty == nil {
		return nil, incomplete(p)
	}
	state := *p.Difficulty
	stray := func(at placed) bool { return at.Task < 0 || int(at.Task) >= len(state.Outcomes) }
	if len(state.Fit.Weights) != space.dims || slices.ContainsFunc(state.Scale, stray) {
		return nil, incomplete(p)
	}
	state.Scale = slices.Clone(state.Scale) // on trial, the part belongs to a strategy in use
	state.Scale.sort()
	return &Difficulty{space, state}, state.check(len(state.Outcomes))
}

func (l loader) space(p *part) (space, error) {
	switch {
	case p.Dims < 1 || p.Dims > maxDims:
		return space{}, incomplete(p)
	case l.embedder != nil && l.embedder.Name() == p.Embedder:
		return space{l.embedder, p.Dims}, nil
	case p.Embedder == lexicalName || l.trial:
		return space{Lexical{}, p.Dims}, nil
	case l.embedder == nil:
		return space{}, fmt.Errorf("it was trained with the embedder %q, and none was given", p.Embedder)
	}
	return space{}, fmt.Errorf("it was trained with the embedder %q, not %q", p.Embedder, l.embedder.Name())
}

func incomplete(p *part) error { return fmt.Errorf("its %q part is incomplete or damaged", p.Kind) }

func unknownKind(p *part) error {
	return fmt.Errorf("it has a part of kind %q, which this release does not know in that place", p.Kind)
}
