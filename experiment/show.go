package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// Selection names a part of a run. The zero value is the whole of it.
type Selection struct {
	Task   string `json:"task,omitzero"`
	Policy string `json:"policy,omitzero"`

	// Attempt is an attempt's number among those of its task and policy, or its row's
	// ID, which needs neither. Given a task and a policy, the default is the first attempt
	// that failed, or else that was not graded.
	Attempt string `json:"attempt,omitzero"`
}

// ShowOptions says what [Show] is to look at.
type ShowOptions struct {
	Selection

	// Protocol says which attempts count, and at what cost. The default is [schema.RepairLoop].
	Protocol schema.Protocol
}

// Shown is what [Show] found.
type Shown struct {
	Selection Selection `json:"selection"` // with the attempt that was chosen, if one was
	Protocol  string    `json:"protocol"`

	// Attempts are those of the selected task and policy, by task, policy and number.
	Attempts []AttemptSummary `json:"attempts"`

	// Tasks judges each of their tasks, by every policy's attempts at it. Those that most
	// need a look come first.
	Tasks []TaskDiagnosis `json:"tasks"`

	// Skipped lists the selected tasks that could not run.
	Skipped []schema.Skip `json:"skipped,omitempty"`

	// Attempt and Evidence are set when the selection comes down to one attempt.
	Attempt  *AttemptSummary `json:"attempt,omitzero"`
	Evidence *Evidence       `json:"evidence,omitzero"`

	// Next says what is worth a look after this.
	Next []Suggestion `json:"next"`
}

// AttemptSummary is one row, for people.
type AttemptSummary struct {
	Task    string `json:"task"`
	Policy  string `json:"policy"`
	StandIn bool   `json:"stand_in,omitzero"`
	Number  int    `json:"number"` // among the attempts of its task and policy, from 1
	ID      string `json:"id,omitzero"`

	Replicate int    `json:"replicate"`
	Rerun     int    `json:"rerun,omitzero"`
	Phase     string `json:"phase,omitzero"`

	// Result is Outcome in plain words, and Why is Stop. Both may be reworded.
	Outcome schema.Outcome `json:"outcome"`
	Result  string         `json:"result"`
	Stop    schema.Stop    `json:"stop"`
	Why     string         `json:"why"`
	Detail  string         `json:"detail,omitzero"`
	Void    string         `json:"void,omitzero"` // why it was retired

	Score       schema.Opt[float64]    `json:"score,omitzero"`
	Accepted    schema.Opt[bool]       `json:"accepted,omitzero"` // by the visible check
	Cost        schema.Opt[schema.USD] `json:"cost_usd,omitzero"`
	Steps       schema.Opt[int]        `json:"steps,omitzero"`
	Submissions schema.Opt[int]        `json:"submissions,omitzero"`

	row schema.Row
}

// A Suggestion is another part of the run to look at.
type Suggestion struct {
	Why string `json:"why"`
	Selection
}

// Show answers "why did it fail?" for a run's folder, a snapshot or a ledger. It lists
// the selected attempts, says whether their failures point to the task or the model, and
// given a task and a policy reads one attempt's [Evidence]. The run may be under way.
// The error for a name that the run lacks lists those that it has.
func Show(run string, opts ShowOptions) (*Shown, error) {
	if opts.Protocol == (schema.Protocol{}) {
		opts.Protocol = schema.RepairLoop()
	}
	if err := opts.Protocol.Validate(); err != nil {
		return nil, err
	}
	all, err := readAttempts(run, opts.Protocol)
	if err != nil {
		return nil, err
	}
	s := &Shown{Selection: opts.Selection, Protocol: opts.Protocol.Name}
	if s.Skipped, err = ReadSkipped(run); err != nil {
		return nil, err
	}
	if err := s.narrow(all); err != nil {
		return nil, err
	}
	if s.Attempt != nil {
		s.Selection = s.Attempt.selection()
		s.Evidence = new(ReadEvidence(s.Attempt.row))
	}
	s.Tasks = diagnose(all, s.Attempts)
	s.suggest(all)
	return s, nil
}

// readAttempts returns a ledger's attempts, sorted and numbered.
func readAttempts(run string, protocol schema.Protocol) ([]AttemptSummary, error) {
	all := []AttemptSummary{}
	for row, err := range ledger.Rows(run) {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is not a run's folder, which holds a %s: %w", run, ledger.FileName, fs.ErrNotExist)
		} else if err != nil {
			return nil, fmt.Errorf("only the attempts in a run's folder can be shown: %w", err)
		}
		row.Calls = nil // which are most of a row's size
		all = append(all, summarise(row, protocol))
	}
	slices.SortStableFunc(all, func(a, b AttemptSummary) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Phase, b.Phase),
			cmp.Compare(a.Replicate, b.Replicate), cmp.Compare(a.row.Cohort, b.row.Cohort), cmp.Compare(a.Rerun, b.Rerun))
	})
	for i := range all {
		if all[i].Number = 1; i > 0 && all[i-1].Task == all[i].Task && all[i-1].Policy == all[i].Policy {
			all[i].Number = all[i-1].Number + 1
		}
	}
	return all, nil
}

func summarise(row schema.Row, protocol schema.Protocol) AttemptSummary {
	a := AttemptSummary{
		Task: row.Task.Name, Policy: row.Label(), StandIn: row.Model.StandIn, ID: row.ID,
		Replicate: row.Replicate, Rerun: row.Rerun, Phase: row.Phase,
		Outcome: protocol.Outcome(row), Stop: row.Stop, Why: row.Stop.Words(), Detail: row.Detail, Void: row.Void,
		Score: row.Score, Accepted: row.Accepted, Steps: row.Steps, Submissions: row.Submissions,
		Cost: cmp.Or(protocol.Cost.Of(row), row.Cost.List, row.Cost.Recorded), row: row,
	}
	switch {
	case row.Void != "":
		a.Result = "retired"
	case a.Outcome == schema.Success:
		a.Result = "passed"
	case a.Outcome == schema.Failure:
		a.Result = "failed"
	case a.byCheck() && row.Accepted.Or(false):
		a.Result = "accepted"
	case a.byCheck():
		a.Result = "rejected"
	default:
		a.Result = "not counted"
	}
	if stop, rest, _ := strings.Cut(row.Detail, ": "); a.byCheck() && schema.Stop(stop).Kind() != schema.KindUnknown {
		a.Why, a.Detail = schema.Stop(stop).Words(), rest // where ungrade put it
	}
	return a
}

// byCheck reports whether the visible check alone judged the attempt.
func (a AttemptSummary) byCheck() bool { return a.Stop == schema.StopUngraded && a.Accepted.OK() }

func (a AttemptSummary) succeeded() bool {
	return a.Outcome == schema.Success || a.Void == "" && a.byCheck() && a.Accepted.Or(false)
}

func (a AttemptSummary) failed() bool {
	return a.Outcome == schema.Failure || a.Void == "" && a.byCheck() && !a.succeeded()
}

func (a AttemptSummary) selection() Selection {
	return Selection{Task: a.Task, Policy: a.Policy, Attempt: strconv.Itoa(a.Number)}
}

func where(attempts []AttemptSummary, keep func(AttemptSummary) bool) []AttemptSummary {
	kept := []AttemptSummary{}
	for _, a := range attempts {
		if keep(a) {
			kept = append(kept, a)
		}
	}
	return kept
}

// narrow keeps the selected attempts, and chooses one if the selection calls for that.
func (s *Shown) narrow(all []AttemptSummary) error {
	want := s.Selection
	if i := slices.IndexFunc(all, func(a AttemptSummary) bool { return want.Attempt != "" && a.ID == want.Attempt }); i >= 0 {
		want = Selection{cmp.Or(want.Task, all[i].Task), cmp.Or(want.Policy, all[i].Policy), want.Attempt}
	}
	s.Skipped = slices.DeleteFunc(s.Skipped, func(k schema.Skip) bool { return want.Task != "" && k.Name != want.Task })
	ofTask := where(all, func(a AttemptSummary) bool { return want.Task == "" || a.Task == want.Task })
	s.Attempts = where(ofTask, func(a AttemptSummary) bool { return want.Policy == "" || a.Policy == want.Policy })
	policies := namesIn(ofTask, func(a AttemptSummary) string { return a.Policy })
	switch {
	case want.Task != "" && len(ofTask) == 0 && len(s.Skipped) > 0:
		return nil
	case want.Task != "" && len(ofTask) == 0:
		return fmt.Errorf("the run has no attempt at a task %q%s", want.Task, offer(want.Task, "tasks", namesIn(all, func(a AttemptSummary) string { return a.Task })))
	case want.Policy != "" && len(s.Attempts) == 0:
		return fmt.Errorf("%s has no attempt of a policy %q%s", cmp.Or(want.Task, "the run"), want.Policy, offer(want.Policy, "policies", policies))
	case want.Attempt == "" && (want.Task == "" || want.Policy == ""):
		return nil
	case want.Attempt == "":
		s.Attempt = new(mostTelling(s.Attempts))
		return nil
	case want.Task == "" || want.Policy == "" && len(policies) > 1:
		return fmt.Errorf("no attempt has the ID %q; to choose one by its number, name its task and policy", want.Attempt)
	}
	number, _ := strconv.Atoi(want.Attempt)
	i := slices.IndexFunc(s.Attempts, func(a AttemptSummary) bool { return a.ID == want.Attempt || a.Number == number })
	if i < 0 {
		return fmt.Errorf("%s has no attempt %q at %s: its attempts are numbered from 1 to %d", s.Attempts[0].Policy, want.Attempt, want.Task, len(s.Attempts))
	}
	s.Attempt = new(s.Attempts[i])
	return nil
}

// mostTelling returns the attempt that best explains a failure.
func mostTelling(attempts []AttemptSummary) AttemptSummary {
	rank := func(a AttemptSummary) int {
		return slices.Index([]bool{a.failed(), a.Void == "" && a.Stop == schema.StopVerifierFault, a.succeeded(), a.Void == "", true}, true)
	}
	return slices.MinFunc(attempts, func(a, b AttemptSummary) int { return rank(a) - rank(b) })
}

func namesIn(attempts []AttemptSummary, name func(AttemptSummary) string) []string {
	var names []string
	for _, a := range attempts {
		names = append(names, name(a))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// offer lists the names that could have been meant, with those most like the wrong one first.
func offer(wrong, plural string, names []string) string {
	if len(names) == 0 {
		return ": it has no attempts yet"
	}
	wrong = strings.ToLower(wrong)
	likeness := func(name string) (shared int) {
		name = strings.ToLower(name)
		for i := 0; i+3 <= len(wrong); i++ {
			if strings.Contains(name, wrong[i:i+3]) {
				shared++
			}
		}
		return shared
	}
	slices.SortStableFunc(names, func(a, b string) int { return likeness(b) - likeness(a) })
	return fmt.Sprintf("; its %s are %s", plural, words.ListUpTo(names, 20))
}
