package strategy

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/internal/chance"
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
	Gamma float64                          `json:"gamma"`
	Label string                           `json:"label,omitzero"`
	Seed  uint64                           `json:"seed"`
	Arms  map[string]map[string]chance.Arm `json:"arms"` // by the label's value, then by model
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
	for _, i := range chance.Order(h.Seed, opts.Seed, len(h.Records)) {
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
		b.state.Arms = map[string]map[string]chance.Arm{}
	}
	if b.state.Arms[group] == nil {
		b.state.Arms[group] = map[string]chance.Arm{}
	}
	a := b.state.Arms[group][attempt.Model]
	a.Add(attempt.Passed, attempt.Cost)
	b.state.Arms[group][attempt.Model] = a
}

// Next implements [Strategy].
func (b *Bandit) Next(_ context.Context, req Request) (Decision, error) {
	return once(req, func() (Decision, error) {
		b.mu.RLock()
		defer b.mu.RUnlock()
		arms := b.state.Arms[b.state.group(req.Task)]
		candidates := make([]chance.Arm, 0, 32) // on the stack
		for _, model := range req.Models {
			candidates = append(candidates, arms[model])
		}
		pick := chance.Thompson(candidates, b.state.Gamma, draw(b.state.Seed, req.Task))
		return Decision{Model: req.Models[pick], Reason: "the best sampled reward"}, nil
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
	state.Arms = make(map[string]map[string]chance.Arm, len(b.state.Arms))
	for group, arms := range b.state.Arms {
		state.Arms[group] = maps.Clone(arms)
	}
	return &state
}
