package strategy

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/assay-eval/assay/schema"
)

// BanditOptions configures a [Bandit].
type BanditOptions struct {
	// Gamma is the share of a pass that a dollar is worth. The default is 0.1.
	Gamma schema.Opt[float64]

	// Label, if set, keeps separate counts for each value of that task label.
	Label string

	Seed uint64
}

// Bandit makes one attempt, with the model that Thompson sampling picks for the
// reward of pass - gamma × dollars. It changes only when [Bandit.Learn] is
// called, and between those calls gives a task the same answer every time.
type Bandit struct {
	mu    sync.RWMutex
	state banditState
}

type banditState struct {
	Gamma float64                   `json:"gamma"`
	Label string                    `json:"label,omitzero"`
	Seed  uint64                    `json:"seed"`
	Arms  map[string]map[string]arm `json:"arms"` // by the label's value, then by model
}

type arm struct {
	Passes   int        `json:"passes"`
	Failures int        `json:"failures"`
	Costed   int        `json:"costed"` // the attempts whose cost is in Spend
	Spend    schema.USD `json:"spend"`
}

// NewBandit returns a bandit that knows nothing yet.
func NewBandit(opts BanditOptions) (*Bandit, error) {
	return newBandit(banditState{Gamma: opts.Gamma.Or(0.1), Label: opts.Label, Seed: opts.Seed})
}

func newBandit(state banditState) (*Bandit, error) {
	if state.Gamma < 0 || math.IsNaN(state.Gamma) || math.IsInf(state.Gamma, 0) {
		return nil, errors.New("a bandit's gamma must be zero or more")
	}
	for _, arms := range state.Arms {
		for _, a := range arms {
			if min(a.Passes, a.Failures, a.Costed) < 0 {
				return nil, errors.New("a bandit's counts cannot be negative")
			}
		}
	}
	return &Bandit{state: state}, nil
}

// TrainBandit plays a new bandit through the history in a seeded order. As in
// live use, it learns only the outcome of the model that it picked.
func TrainBandit(ctx context.Context, h History, opts BanditOptions) (*Bandit, error) {
	b, err := NewBandit(opts)
	if err != nil {
		return nil, err
	}
	for _, i := range rand.New(rand.NewPCG(h.Seed, opts.Seed)).Perm(len(h.Records)) {
		record := h.Records[i]
		decision, err := b.Next(ctx, Request{Task: record.Task, Models: h.Models})
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(record.Results, func(a schema.Attempt) bool { return a.Model == decision.Model }); at >= 0 {
			b.Learn(record.Task, record.Results[at])
		}
	}
	return b, nil
}

// Learn records a verified attempt. It ignores an imputed one.
func (b *Bandit) Learn(task Task, attempt schema.Attempt) {
	if attempt.ImputedFrom != "" {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	group := b.state.group(task)
	if b.state.Arms == nil {
		b.state.Arms = map[string]map[string]arm{}
	}
	if b.state.Arms[group] == nil {
		b.state.Arms[group] = map[string]arm{}
	}
	a := b.state.Arms[group][attempt.Model]
	if attempt.Passed {
		a.Passes++
	} else {
		a.Failures++
	}
	if cost, ok := attempt.Cost.Get(); ok {
		a.Costed, a.Spend = a.Costed+1, a.Spend.Add(cost)
	}
	b.state.Arms[group][attempt.Model] = a
}

// Next implements [Strategy].
func (b *Bandit) Next(_ context.Context, req Request) (Decision, error) {
	return once(req, func() (Decision, error) {
		b.mu.RLock()
		defer b.mu.RUnlock()
		arms := b.state.Arms[b.state.group(req.Task)]
		var seen uint64
		candidates := make([]arm, 0, 32) // on the stack
		for i, model := range req.Models {
			candidates = append(candidates, arms[model])
			seen += uint64(candidates[i].Passes + candidates[i].Failures)
		}
		rng := rand.New(rand.NewPCG(draw(b.state.Seed, req.Task), seen))
		decision, best := Decision{Reason: "the best sampled reward"}, math.Inf(-1)
		for i, a := range candidates {
			pass, fail := sampleGamma(rng, float64(a.Passes)+1), sampleGamma(rng, float64(a.Failures)+1)
			// A model with no cost on record looks free, so it gets tried.
			meanCost := a.Spend.Dollars() / float64(max(a.Costed, 1))
			if reward := pass/(pass+fail) - float64(b.state.Gamma*meanCost); reward > best {
				decision.Model, best = req.Models[i], reward
			}
		}
		return decision, nil
	})
}

func (s banditState) group(task Task) string {
	if s.Label == "" {
		return ""
	}
	return labelOf(task, s.Label)
}

func (b *Bandit) snapshot() *banditState {
	b.mu.RLock()
	defer b.mu.RUnlock()
	state := b.state
	state.Arms = make(map[string]map[string]arm, len(b.state.Arms))
	for group, arms := range b.state.Arms {
		state.Arms[group] = maps.Clone(arms)
	}
	return &state
}

// sampleGamma draws from Gamma(shape, 1), for a shape of at least 1, by Marsaglia
// and Tsang's method. Two such draws make a Beta draw.
func sampleGamma(rng *rand.Rand, shape float64) float64 {
	d := shape - 1.0/3
	for {
		x := rng.NormFloat64()
		root := 1 + x/math.Sqrt(9*d)
		v := float64(root * root * root)
		if v <= 0 {
			continue
		}
		// The first test is their squeeze, which implies the second and needs no logarithm.
		if u := rng.Float64(); u < 1-float64(0.0331*x*x*x*x) || math.Log(u) < float64(x*x/2)+float64(d*(1-v+math.Log(v))) {
			return float64(d * v)
		}
	}
}
