package experiment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// An Adapter makes the client of a provider's model, as openai.NewChat does.
type Adapter func(schema.Model, agent.Endpoint) (agent.ModelClient, error)

// Backends are the adapters and sandboxes that a program has linked. This
// package links none, so that nobody compiles a client that they do not use.
type Backends struct {
	// Adapters are by provider name. The provider "scripted" needs none.
	Adapters map[string]Adapter

	// Sandboxes returns the back end of a kind, or chooses one if kind is empty.
	// It is called once for each kind in each run. The provider stays the
	// caller's: a program that opens many runs should share one, and close it.
	Sandboxes func(ctx context.Context, kind string) (sandbox.Provider, error)

	// Agents and Verifiers are for a worker of a cluster: the custom ones that its
	// jobs may name.
	Agents    []agent.Agent
	Verifiers []*verifier.Custom
}

// Check has the adapters look over the plan's models. It needs no key, and sends
// nothing.
func (b Backends) Check(plan *Plan) error {
	f := &faults{file: plan.config.File}
	check := func(key string, access Access) {
		adapter, err := b.adapter(access.Model.API)
		if err == nil {
			_, err = adapter(access.Model, agent.Endpoint{BaseURL: access.BaseURL, APIKey: "not-read"})
		}
		f.add(key, err)
	}
	for i, policy := range plan.Policies {
		if !policy.Model.StandIn && !policy.other.isProgram() {
			check(modelKey(i), policy.access)
		}
	}
	if plan.judge != nil {
		check("judge", *plan.judge)
	}
	return f.err()
}

func (b Backends) adapter(provider string) (Adapter, error) {
	if adapter := b.Adapters[provider]; adapter != nil {
		return adapter, nil
	}
	known := append(slices.Sorted(maps.Keys(b.Adapters)), scriptedProvider)
	return nil, fmt.Errorf("provider: %q is unknown: use one of %s", provider, strings.Join(known, ", "))
}
