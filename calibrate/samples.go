package calibrate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// The values of [schema.Row.Phase] and [schema.Row.Cohort] that a plan uses.
const (
	PhaseAdmission    = "admission"
	PhasePermissive   = "permissive"
	PhaseConfirmation = "confirmation"
	PhaseScoring      = "scoring"

	CohortProposal = "proposal" // permissive attempts of an anchor that propose its budget
	CohortCheck    = "check"    // those that check it
)

// phaseOf returns the row's phase, reading ShallowSWE's names as ours.
func phaseOf(r schema.Row) string {
	switch r.Phase {
	case "permissive_collection":
		return PhasePermissive
	case "fresh_anchor_confirmation":
		return PhaseConfirmation
	case "development_scoring", "preliminary_scoring":
		return PhaseScoring
	}
	return r.Phase
}

// A group is the attempts of one policy on one task in one part of the plan.
type group struct{ phase, cohort, policy, task string }

// PhaseOf returns the phase in which the plan counts a row. One with no phase,
// as "assay run" writes, goes where its policy and limits put it.
func (p Plan) PhaseOf(r schema.Row) string {
	switch {
	case r.Phase != "":
		return phaseOf(r)
	case !p.Panel.calibrates(r.Label()) || r.Calibration != nil && r.Calibration.Budget.OK():
		return PhaseScoring
	case r.Limits.Submissions == 1:
		return PhaseAdmission
	}
	return PhasePermissive
}

// groupOf places a row in the plan. Unless cohorts say otherwise, an anchor's
// first replicates propose the budget.
func (p Plan) groupOf(r schema.Row) (g group, ok bool) {
	g = group{phase: p.PhaseOf(r), policy: r.Label(), task: r.Task.Name}
	anchor, panel := slices.Contains(p.Panel.anchors(), g.policy), p.Panel.calibrates(g.policy)
	switch g.phase {
	case PhaseAdmission:
		return g, panel && p.Admission.Attempts > 0
	case PhasePermissive:
		if anchor {
			g.cohort = p.cohortOf(r)
		}
		return g, panel && (!anchor || g.cohort != "")
	case PhaseConfirmation:
		return g, anchor
	}
	return g, g.phase == PhaseScoring && slices.Contains(p.Panel.Candidates, g.policy)
}

func (p Plan) cohortOf(r schema.Row) string {
	switch r.Cohort {
	case CohortProposal, "budget_proposal":
		return CohortProposal
	case CohortCheck, "development_check", "budget_check":
		return CohortCheck
	case "":
		if r.Replicate < p.Permissive.Proposal {
			return CohortProposal
		}
		return CohortCheck
	}
	return ""
}

// firstReplicate gives each part of the plan replicate numbers of its own, so
// that a model seeded by them never repeats an attempt that took part in selection.
func (p Plan) firstReplicate(g group) int {
	first := 0
	if g.phase == PhaseAdmission {
		return first
	}
	if p.Admission.Attempts > 0 {
		first += max(p.Admission.Attempts, p.Admission.Floor)
	}
	switch {
	case g.cohort == CohortCheck:
		return first + p.Permissive.Proposal
	case g.phase == PhasePermissive:
		return first
	}
	first += max(p.Permissive.Proposal+p.Permissive.Check, p.Permissive.Floor)
	if g.phase == PhaseScoring {
		first += p.Confirmation.Attempts
	}
	return first
}

// A sample is the rows of a group, excluded ones too, by replicate and rerun.
type sample []schema.Row

func scored(r schema.Row) bool { return schema.RepairLoop().Outcome(r).Scored() }

func byAttempt(a, b schema.Row) int {
	return cmp.Or(cmp.Compare(a.Replicate, b.Replicate), cmp.Compare(a.Rerun, b.Rerun), cmp.Compare(a.ID, b.ID),
		cmp.Compare(a.Stop, b.Stop), cmp.Compare(a.Void, b.Void))
}

// count returns how many scored rows satisfy the test.
func (s sample) count(test func(schema.Row) bool) int {
	n := 0
	for _, r := range s {
		if scored(r) && test(r) {
			n++
		}
	}
	return n
}

func (s sample) attempts() int  { return s.count(scored) }
func (s sample) successes() int { return s.count(func(r schema.Row) bool { return r.Passed }) }

func (s sample) trial(needed int) *Trial {
	return &Trial{Attempts: s.attempts(), Successes: s.successes(), Needed: needed, Passed: s.successes() >= needed}
}

// first returns the rows up to the nth scored one. Sample sizes are fixed in
// advance, so collecting until a check passes gains nothing.
func (s sample) first(n int) sample {
	for i, r := range s {
		if scored(r) {
			if n--; n == 0 {
				return s[:i+1]
			}
		}
	}
	return s
}

// missing returns the lowest free replicate numbers that bring s up to n.
func (s sample) missing(n, from int) []int {
	taken := map[int]bool{}
	for _, r := range s {
		if scored(r) {
			taken[r.Replicate] = true
		}
	}
	var free []int
	for replicate := from; len(taken)+len(free) < n; replicate++ {
		if !taken[replicate] {
			free = append(free, replicate)
		}
	}
	return free
}

// truncated is a sample under other limits.
type truncated struct {
	rows     sample // those that were observed to their end
	censored sample // the others, as they were recorded
}

// under truncates the sample. Faults stay excluded. An attempt that ran out of
// wall-clock time may now reach a cap first; it then counts, and its rerun
// would never have been made.
func (s sample) under(limits schema.Limits) truncated {
	t := truncated{rows: make(sample, 0, len(s))}
	settled := map[int]int{} // the rerun that ended each replicate
	for _, r := range s {
		if rerun, ok := settled[r.Replicate]; ok && r.Rerun > rerun {
			continue
		}
		if r.Void != "" || !scored(r) && r.Stop != schema.StopWallClock {
			t.rows = append(t.rows, r)
			continue
		}
		cut, how := Truncate(r, limits)
		switch {
		case how != RerunRequired:
			t.rows = append(t.rows, cut)
			if !scored(r) && scored(cut) {
				settled[r.Replicate] = r.Rerun
			}
		case scored(r):
			t.censored = append(t.censored, r)
		default:
			t.rows = append(t.rows, r)
		}
	}
	return t
}

// describe names a row in a message.
func describe(r schema.Row) string {
	name := fmt.Sprintf("%s on %s, replicate %d", r.Label(), r.Task.Name, r.Replicate)
	if r.Origin.File != "" {
		return r.Origin.String() + ": " + name
	}
	return name
}

func describeLimits(l schema.Limits) string {
	return fmt.Sprintf("%s submissions, %s steps and %s", orUnlimited(l.Submissions), orUnlimited(l.Steps), orUnlimited(dollarLimit(l)))
}

func orUnlimited[T comparable](limit T) string {
	var none T
	if limit == none {
		return "unlimited"
	}
	return fmt.Sprint(limit)
}
