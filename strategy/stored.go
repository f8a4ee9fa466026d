package strategy

import (
	"fmt"
	"reflect"

	"github.com/assay-eval/assay/schema"
)

// A part is a strategy or a predictor as it is stored. Kind says which of the
// other fields apply.
type part struct {
	Kind string `json:"kind"`

	Seed      uint64              `json:"seed,omitzero"`
	Models    []string            `json:"models,omitempty"`
	Rungs     int                 `json:"rungs,omitzero"`
	Tries     int                 `json:"tries,omitzero"`
	Picks     int                 `json:"picks,omitzero"`
	Threshold schema.Opt[float64] `json:"threshold,omitzero"`
	Abstain   bool                `json:"abstain,omitzero"`

	First     *part `json:"first,omitzero"`
	Then      *part `json:"then,omitzero"`
	Easy      *part `json:"easy,omitzero"`
	Hard      *part `json:"hard,omitzero"`
	Predictor *part `json:"predictor,omitzero"`

	Embedder   string           `json:"embedder,omitzero"`
	Dims       int              `json:"dims,omitzero"`
	Vectors    []storedVector   `json:"vectors,omitempty"`
	Votes      *votes           `json:"votes,omitzero"`
	Label      *labelState      `json:"label,omitzero"`
	Difficulty *difficultyState `json:"difficulty,omitzero"`
	Bandit     *banditState     `json:"bandit,omitzero"`
}

func storeStrategy(s Strategy, depth int) (*part, error) {
	if depth > maxNesting {
		return nil, errTooDeep
	}
	var failed error
	child := func(s Strategy) *part {
		if failed != nil {
			return nil
		}
		var p *part
		p, failed = storeStrategy(s, depth+1)
		return p
	}
	var p *part
	var err error
	switch s := byValue(s).(type) {
	case nil:
	case Cheapest:
		p = &part{Kind: "cheapest"}
	case Frontier:
		p = &part{Kind: "frontier"}
	case Random:
		p = &part{Kind: "random", Seed: s.Seed}
	case Ladder:
		p = &part{Kind: "ladder", Models: s.Models, Rungs: s.Rungs, Tries: s.Tries}
	case *Bandit:
		p = &part{Kind: "bandit", Bandit: s.snapshot()}
	case Cascade:
		p = &part{Kind: "cascade", Picks: s.Picks, First: child(s.First), Then: child(s.Then)}
	case Pick:
		p = &part{Kind: "pick", Threshold: schema.Some(s.Threshold), Models: s.Order, Abstain: s.Abstain}
		p.Predictor, err = storePredictor(s.Predictor)
	case Defer:
		p = &part{Kind: "defer", Threshold: schema.Some(s.Threshold)}
		p.Predictor, err = storePredictor(s.Predictor)
	case Branch:
		p = &part{Kind: "branch", Threshold: schema.Some(s.Threshold), Easy: child(s.Easy), Hard: child(s.Hard)}
		p.Predictor, err = storePredictor(s.Predictor)
	default:
		err = notOurs(s)
	}
	if failed != nil {
		return nil, failed
	}
	return p, err
}

// byValue lets &Ladder{} be saved as Ladder{} is.
func byValue(s Strategy) Strategy {
	v := reflect.ValueOf(s)
	if v.Kind() != reflect.Pointer {
		return s
	}
	if v.IsNil() {
		return nil
	}
	if v.Type().Elem().Implements(reflect.TypeFor[Strategy]()) {
		return v.Elem().Interface().(Strategy)
	}
	return s
}

func storePredictor(p Predictor) (*part, error) {
	switch p := p.(type) {
	case *ByLabel:
		return &part{Kind: "label", Label: &p.state}, nil
	case *Difficulty:
		return &part{Kind: "difficulty", Embedder: p.space.embedder.Name(), Dims: p.space.dims, Difficulty: &p.state}, nil
	case *KNN:
		stored := &part{Kind: "knn", Embedder: p.space.embedder.Name(), Dims: p.space.dims, Votes: &p.votes}
		for _, v := range p.index.vectors {
			stored.Vectors = append(stored.Vectors, v.stored())
		}
		return stored, nil
	}
	return nil, notOurs(p)
}

func notOurs(v any) error {
	return fmt.Errorf("%T is not a part of package strategy: save the trained parts, and wrap them again after loading", v)
}
