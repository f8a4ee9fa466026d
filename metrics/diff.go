package metrics

import (
	"errors"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// The verdicts of a [Diff], beside [CannotTell].
const (
	Regressed Verdict = "regressed" // worse beyond chance, and by more than the margin
	Improved  Verdict = "improved"  // better in the same way
	Unchanged Verdict = "unchanged" // the whole interval lies within the margins
)

const diffedTogether = 32 // policies whose resamples are held at once

// Margins are the changes that are too small to matter. Fix them before looking
// at results.
type Margins struct {
	// SolveRate is a difference of solve rates, or of scores under a protocol with
	// partial credit. The default is 0.05, five points.
	SolveRate schema.Opt[float64] `json:"solve_rate"`

	// Cost is a share of the cost per success. The default is 0.2: neither side
	// costs over 20% more than the other.
	Cost schema.Opt[float64] `json:"cost"`
}

func (m Margins) withDefaults() (Margins, error) {
	rate, cost := m.SolveRate.Or(defaultRateMargin), m.Cost.Or(defaultCostMargin)
	switch {
	case !(rate >= 0 && rate < 1):
		return m, fmt.Errorf("the margin for the solve rate is %v: give a fraction below 1, such as 0.05 for five points", rate)
	case !isWeight(cost):
		return m, fmt.Errorf("the margin for cost is %v: give a share of zero or more, such as 0.2 for 20%%", cost)
	}
	return Margins{schema.Some(rate), schema.Some(cost)}, nil
}

// Drift says how policies changed from old results to new ones. It marshals to
// the JSON that "assay diff --json" prints, and prints as that command's text.
type Drift struct {
	Analysis

	// Verdict is the first of Regressed, CannotTell, Improved and Unchanged that any
	// policy has.
	Verdict  Verdict `json:"verdict"`
	Sentence string  `json:"sentence"`
	Margins  Margins `json:"margins"`

	Policies []PolicyDrift `json:"policies"` // by name

	// These policies have no namesake, and no part in the verdict.
	OnlyOld []string `json:"only_old,omitempty"`
	OnlyNew []string `json:"only_new,omitempty"`
}

// PolicyDrift compares a policy with its namesake, on the tasks that both are
// scored on.
type PolicyDrift struct {
	Name    string  `json:"name"`
	StandIn bool    `json:"stand_in,omitzero"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`

	Tasks   int      `json:"tasks"`
	OnlyOld []string `json:"only_old,omitempty"` // unmatched tasks
	OnlyNew []string `json:"only_new,omitempty"`

	// SolveRate and Score are nil with no shared task, and Score also unless the
	// protocol gives partial credit; it then decides in place of SolveRate. Cost is
	// nil if neither side has costs.
	SolveRate *RateDrift `json:"solve_rate"`
	Score     *RateDrift `json:"score,omitempty"`
	Cost      *CostDrift `json:"cost"`

	Flipped []Flip   `json:"flipped"` // the largest fall first
	Changes []Change `json:"changes"`
}

// RateDrift is the change in a solve rate or score.
type RateDrift struct {
	Old        float64  `json:"old"`
	New        float64  `json:"new"`
	Difference Estimate `json:"difference"` // new minus old
	Verdict    Verdict  `json:"verdict"`
}

// CostDrift is the change in cost per success. A side with no success or no price
// has none, and Unavailable says why there is then no ratio.
type CostDrift struct {
	Old         schema.Opt[float64]  `json:"old_usd"`
	New         schema.Opt[float64]  `json:"new_usd"`
	Ratio       schema.Opt[Estimate] `json:"ratio"` // new over old
	Unavailable string               `json:"unavailable,omitzero"`
	Verdict     Verdict              `json:"verdict"`
}

// Flip is a task on which the share of attempts that passed has changed.
type Flip struct {
	Task         string `json:"task"`
	OldSuccesses int    `json:"old_successes"`
	OldAttempts  int    `json:"old_attempts"`
	NewSuccesses int    `json:"new_successes"`
	NewAttempts  int    `json:"new_attempts"`
}

func (f Flip) change() float64 {
	return float64(f.NewSuccesses)/float64(f.NewAttempts) - float64(f.OldSuccesses)/float64(f.OldAttempts)
}

// Diff says whether the policies in the old rows got worse or better in the new.
// It is [Collect] on each, and then [Sample.Diff].
func Diff(oldRows, newRows []schema.Row, protocol schema.Protocol, opts Options, margins Margins) (*Drift, error) {
	before, err := collectSlice(oldRows, protocol, opts)
	if err != nil {
		return nil, fmt.Errorf("the old results: %w", err)
	}
	after, err := collectSlice(newRows, protocol, opts)
	if err != nil {
		return nil, fmt.Errorf("the new results: %w", err)
	}
	return before.Diff(after, margins)
}

// Diff pairs each of the sample's policies with its namesake in a newer sample,
// task by task, whatever has changed in their set-up. The older sample's options,
// weights and failure charges apply to both.
//
// The intervals are widened to hold together at Options.Level, so that more
// policies do not bring more false alarms. It takes up to 5,000 pairs, or 1,000 if
// the policies share few tasks.
func (s *Sample) Diff(newer *Sample, margins Margins) (*Drift, error) {
	margins, err := margins.withDefaults()
	if err != nil {
		return nil, err
	}
	if s.protocol != newer.protocol {
		return nil, fmt.Errorf("the old results are read under the protocol %s and the new under %s: use one", s.protocol.Name, newer.protocol.Name)
	}
	d := &Drift{Margins: margins}
	pairs := d.pairPolicies(s, newer)
	if len(pairs) == 0 {
		return nil, fmt.Errorf("%w: the old results have %s, and the new %s", ErrNoNamesake, quoted(d.OnlyOld), quoted(d.OnlyNew))
	}
	if most := s.mostPolicies(); len(pairs) > most {
		return nil, fmt.Errorf("%d policies are more than the %d that can be judged together: choose some with Options.Only", len(pairs), most)
	}
	df := newDiffer(s, newer, margins, len(pairs))
	d.Analysis = df.analysis()
	for some := range slices.Chunk(pairs, diffedTogether) {
		d.Policies = append(d.Policies, df.policies(some)...)
	}
	d.warnUnmatched()
	d.conclude()
	return d, nil
}

// ErrNoNamesake is matched by the error of a [Diff] that has nothing to pair.
var ErrNoNamesake = errors.New("no policy has a namesake to be compared with")

// pairPolicies matches by name. A label that has several identities on one side is
// matched by identity.
func (d *Drift) pairPolicies(before, after *Sample) (pairs [][2]*policy) {
	left := slices.Clone(after.policies)
	for _, p := range before.policies {
		i := slices.IndexFunc(left, func(q *policy) bool { return q.name == p.name || q.identity == p.identity })
		if i < 0 {
			d.OnlyOld = append(d.OnlyOld, p.name)
			continue
		}
		pairs = append(pairs, [2]*policy{p, left[i]})
		left = slices.Delete(left, i, i+1)
	}
	d.OnlyNew = mapped(left, func(p *policy) string { return p.name })
	return pairs
}

func (d *Drift) warnUnmatched() {
	if names := slices.Concat(d.OnlyOld, d.OnlyNew); len(names) > 0 {
		d.Warn(schema.Warningf("no_namesake", "policies that are on one side only are not judged: %s", words.List(names)))
	}
	var ragged []string
	for _, p := range d.Policies {
		if n := len(p.OnlyOld) + len(p.OnlyNew); n > 0 {
			ragged = append(ragged, fmt.Sprintf("%s (%d)", p.Name, n))
		}
	}
	if len(ragged) > 0 {
		d.Warn(schema.Warningf("unmatched_tasks", "tasks that are scored on one side only are left out: %s", words.List(ragged)))
	}
}
