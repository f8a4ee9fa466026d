package report

import (
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
)

// A setUp is the model behind a policy, and the agent that ran it.
type setUp struct {
	model, agent string
	versions     []string
	program      bool // a real agent program, and not Assay's own loop
}

func (s setUp) String() string { return strings.TrimSpace(s.agent + " " + words.List(s.versions)) }

// setUps goes by policy. Imported rows may pool several versions of an agent.
func (f *findings) setUps() map[string]setUp {
	found := map[string]setUp{}
	for r := range f.sample.Kept() {
		if r.Agent.Name == "" {
			continue
		}
		s := found[r.Policy]
		// max makes mixed rows give the same page in any order.
		s.model, s.agent, s.program = max(s.model, r.Model.Label()), max(s.agent, r.Agent.Name), s.program || r.Agent.Tools == "program"
		if i, known := slices.BinarySearch(s.versions, r.Agent.Version); !known && r.Agent.Version != "" {
			s.versions = slices.Insert(s.versions, i, r.Agent.Version)
		}
		found[r.Policy] = s
	}
	return found
}

// agentTable is left out when every policy ran in the same plain loop.
func (f *findings) agentTable() section {
	s, kinds := section{ID: "agents", Title: "Agents"}, map[string]bool{}
	g := newGrid("Policy", "Agent", "Model")
	for _, p := range f.score.Policies {
		if a, ok := f.agents[p.Name]; ok {
			g.add(text(p.Name), text(a.String()), text(a.model))
			kinds[a.agent] = true
		}
	}
	if len(kinds) > 1 || f.some(func(p metrics.Policy) bool { return f.agents[p.Name].program }) {
		s.add(block{Table: g, Text: "A policy's figures are those of its model and its agent together. The same model may do otherwise in another agent, or another version of it."})
	}
	return s
}
