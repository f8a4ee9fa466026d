package experiment

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// TaskDiagnosis says where a task's failures point. It is a lead to follow, and no proof.
type TaskDiagnosis struct {
	Task string `json:"task"`

	// Each attempt that is not retired is in one of these.
	Passed     int `json:"passed"`
	Failed     int `json:"failed"`
	NotCounted int `json:"not_counted"`

	SolvedBy []string `json:"solved_by"` // the policies that passed at least once
	Suspect  Suspect  `json:"suspect"`
	Sentence string   `json:"sentence"` // the reason, for people
}

// Suspect is what a task's failures point to.
type Suspect string

// The suspects, with those that most need a look first.
const (
	SuspectTests   Suspect = "tests"   // they left a submission with no grade
	SuspectTask    Suspect = "task"    // several policies tried, and none passed
	SuspectLimits  Suspect = "limits"  // every attempt was stopped before it submitted
	SuspectSetup   Suspect = "setup"   // a fault, or the like, ended every attempt
	SuspectUnknown Suspect = "unknown" // one policy tried, and did not pass
	SuspectModel   Suspect = "model"   // some attempts passed, so the task can be solved
	SuspectNone    Suspect = "none"    // no attempt failed
)

var suspects = []Suspect{SuspectTests, SuspectTask, SuspectLimits, SuspectSetup, SuspectUnknown, SuspectModel, SuspectNone}

// diagnose judges the tasks of the selected attempts, by all the attempts at them.
func diagnose(all, selected []AttemptSummary) []TaskDiagnosis {
	byTask := map[string][]AttemptSummary{}
	for _, a := range all {
		if a.Void == "" {
			byTask[a.Task] = append(byTask[a.Task], a)
		}
	}
	found := []TaskDiagnosis{}
	for _, name := range namesIn(selected, func(a AttemptSummary) string { return a.Task }) {
		found = append(found, diagnoseTask(name, byTask[name]))
	}
	slices.SortStableFunc(found, func(a, b TaskDiagnosis) int {
		return cmp.Or(slices.Index(suspects, a.Suspect)-slices.Index(suspects, b.Suspect), b.Failed-a.Failed)
	})
	return found
}

func diagnoseTask(name string, attempts []AttemptSummary) TaskDiagnosis {
	policy := func(a AttemptSummary) string { return a.Policy }
	passed, failed := where(attempts, AttemptSummary.succeeded), where(attempts, AttemptSummary.failed)
	ungraded := where(attempts, func(a AttemptSummary) bool { return a.Stop == schema.StopVerifierFault })
	limited := where(attempts, AttemptSummary.hitALimit)
	rejected := where(failed, func(a AttemptSummary) bool { return !a.neverSubmitted() })
	d := TaskDiagnosis{
		Task: name, Passed: len(passed), Failed: len(failed), NotCounted: len(attempts) - len(passed) - len(failed),
		SolvedBy: append([]string{}, namesIn(passed, policy)...),
	}
	switch tried := namesIn(rejected, policy); {
	case len(ungraded) > 0:
		d.Suspect, d.Sentence = SuspectTests, fmt.Sprintf("Its tests left %s with no grade: suspect the tests, and read their output.", words.Count(len(ungraded), "attempt"))
	case len(passed) > 0 && len(failed)+len(limited) == 0:
		d.Suspect, d.Sentence = SuspectNone, "No attempt failed."
	case len(passed) > 0:
		d.Suspect, d.Sentence = SuspectModel, fmt.Sprintf("It can be solved, as %s passed: failures point to the model or its limits.", words.ListUpTo(d.SolvedBy, 3))
	case len(tried) > 1:
		d.Suspect, d.Sentence = SuspectTask, fmt.Sprintf("All %d policies that submitted work failed: suspect the task, and see whether its tests ask for more than its instruction does.", len(tried))
	case len(tried) == 0 && len(limited) > 0:
		d.Suspect, d.Sentence = SuspectLimits, fmt.Sprintf("No attempt got as far as the tests, and one %s: suspect the limits.", limited[0].Why)
	case len(failed) > 0:
		d.Suspect, d.Sentence = SuspectUnknown, "None passed, and too few policies submitted work to tell a weak model from a bad task: read the tests' output, or try a stronger model."
	case len(attempts) > 0:
		d.Suspect, d.Sentence = SuspectSetup, fmt.Sprintf("No attempt counts, and one %s: that says nothing of a model.", attempts[0].Why)
	default:
		d.Suspect, d.Sentence = SuspectNone, "Every attempt was retired."
	}
	return d
}

func (a AttemptSummary) hitALimit() bool {
	return a.Stop.Kind() == schema.KindCap || a.Stop.Kind() == schema.KindWallClock
}

func (a AttemptSummary) neverSubmitted() bool {
	if n, ok := a.Submissions.Get(); ok {
		return n == 0
	}
	return a.hitALimit()
}

// suggest leads from a run to its worst task, from a task to a failure, and from that
// to an attempt to compare it with.
func (s *Shown) suggest(all []AttemptSummary) {
	s.Next = []Suggestion{}
	if len(s.Tasks) == 0 {
		return
	}
	worst := s.Tasks[0]
	add := func(why string, among []AttemptSummary, keep func(AttemptSummary) bool) {
		if i := slices.IndexFunc(among, func(a AttemptSummary) bool {
			return a.Task == worst.Task && a.Void == "" && a.selection() != s.Selection && keep(a)
		}); i >= 0 && !slices.ContainsFunc(s.Next, func(n Suggestion) bool { return n.Selection == among[i].selection() }) {
			s.Next = append(s.Next, Suggestion{why, among[i].selection()})
		}
	}
	if s.Selection.Task == "" && len(s.Tasks) > 1 && worst.Suspect != SuspectNone {
		s.Next = append(s.Next, Suggestion{"the task that most needs a look", Selection{Task: worst.Task}})
	}
	add("an attempt that could not be graded", all, func(a AttemptSummary) bool { return a.Stop == schema.StopVerifierFault })
	if s.Attempt == nil {
		add("why an attempt failed", s.Attempts, AttemptSummary.failed)
	} else {
		add("its next failure", s.Attempts, func(a AttemptSummary) bool { return a.failed() && a.Number > s.Attempt.Number })
		add("how another policy failed", all, func(a AttemptSummary) bool { return a.failed() && a.Policy != s.Attempt.Policy })
	}
	if s.Attempt == nil || !s.Attempt.succeeded() {
		add("an attempt that passed", all, AttemptSummary.succeeded)
	}
	if len(s.Next) == 0 {
		add("what an attempt did", all, func(AttemptSummary) bool { return true })
	}
	if s.Attempt != nil {
		s.Next = append(s.Next, Suggestion{"every attempt at this task", Selection{Task: worst.Task}})
	}
}
