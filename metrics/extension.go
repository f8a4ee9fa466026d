package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// ExtensionRule says which cells need more replicates before a result is final.
// Fix it before looking at results. A policy is extended if it is among those
// that cannot be told apart, or if its solve rate is near the floor and it is not
// dearer than the recommended one.
type ExtensionRule struct {
	// Replicates is how many each cell is extended to. The default is 20.
	Replicates int

	// Margin is what near means: from Margin below the floor to just short of
	// Margin above it. The default is 0.1, so 8/10 and 9/10 are near 90%.
	Margin schema.Opt[float64]
}

const (
	defaultExtension = 20
	defaultMargin    = 0.1
)

func (r ExtensionRule) validate() error {
	if margin := r.Margin.Or(defaultMargin); r.Replicates < 0 || !(margin >= 0 && margin <= 1) {
		return fmt.Errorf("the extension rule has %d replicates and a margin of %v: give a positive count and a margin from 0 to 1", r.Replicates, margin)
	}
	return nil
}

// Extension is the further attempts that the rule asks of one policy.
type Extension struct {
	Policy     string `json:"policy"`
	Reason     string `json:"reason"`
	Replicates int    `json:"replicates"` // that each cell should have

	// Cells holds the attempts still needed on each task, and Attempts their sum.
	Cells    map[string]int `json:"cells"`
	Attempts int            `json:"attempts"`
}

func (s ranker) extensions(entries []*entry, r Recommendation) []Extension {
	target := cmp.Or(s.opts.Extension.Replicates, defaultExtension)
	switch s.protocol.Replicates {
	case schema.FirstReplicate, schema.OneReplicate:
		return nil // no further replicate would count
	case schema.LatestReplicates:
		target = min(target, s.protocol.Latest)
	}
	var extensions []Extension
	for _, e := range entries {
		x := Extension{Policy: e.Name, Reason: s.extensionReason(e, r), Replicates: target, Cells: map[string]int{}}
		if x.Reason == "" {
			continue
		}
		have := map[*task]int{}
		for _, c := range e.cells {
			have[c.task] = len(c.scored)
		}
		for _, t := range s.tasks {
			if need := target - have[t]; need > 0 {
				x.Cells[t.Name], x.Attempts = need, x.Attempts+need
			}
		}
		if x.Attempts > 0 {
			extensions = append(extensions, x)
		}
	}
	return extensions
}

func (s ranker) extensionReason(e *entry, r Recommendation) string {
	margin, above := s.opts.Extension.Margin.Or(defaultMargin), e.rate()-s.opts.floor()
	best, hasBest := r.CPSC.Get()
	switch {
	case e.Rank == 0:
		return ""
	case r.Verdict == CannotTell && (e.Name == r.Policy || slices.Contains(r.Tied, e.Name)):
		if !s.opts.FailureCost.IsZero() {
			return "too close to call once failures are priced"
		}
		return "too close to call on cost"
	case hasBest && e.price() > r.CostWithFailures.Or(best.Value):
		return ""
	case above >= -margin-slack && above < margin-slack:
		return "solve rate near the floor"
	}
	return ""
}
