package replay

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// CheckSource says where a replay's verdicts came from.
type CheckSource string

// The sources of verdicts.
const (
	PerfectCheck  CheckSource = "perfect"  // the hidden tests
	AssumedCheck  CheckSource = "assumed"  // the rates in the options
	RecordedCheck CheckSource = "recorded" // the rows
)

// Check is what the strategies of a replay escalated on. The rates of a
// [RecordedCheck] are those of its verdicts, over all models, and stand in for the
// verdict of a cell that has none.
type Check struct {
	Source CheckSource `json:"source"`
	strategy.Check

	// Verdicts and Lacking count the scored cells with a recorded verdict and
	// without one. They are set for a RecordedCheck.
	Verdicts int `json:"verdicts,omitzero"`
	Lacking  int `json:"lacking,omitzero"`
}

// flawless reports whether a cell with no verdict is accepted just when it passed.
func (c Check) flawless() bool { return c.FalseAccept == 0 && c.FalseReject == 0 }

// chooseCheck must run before anything copies the observed cells. Assumed rates
// replace every recorded verdict, so that one result never rests on two checks.
func (s *study) chooseCheck() {
	s.check = Check{Source: PerfectCheck, Check: s.opts.check()}
	assumed := s.opts.FalseAccept.OK() || s.opts.FalseReject.OK()
	var wrong, right, accepted, rejected int
	for _, cells := range s.observed.Cells {
		for i := range cells {
			c := &cells[i]
			switch verdict, ok := c.Accepted.Get(); {
			case ok && c.Passed:
				right, rejected = right+1, rejected+one(!verdict)
			case ok:
				wrong, accepted = wrong+1, accepted+one(verdict)
			}
			if assumed {
				c.Accepted = schema.Opt[bool]{}
			}
		}
	}
	switch {
	case right+wrong > 0 && assumed:
		s.warn("verdicts_replaced", "the assumed rates replace the check's recorded verdicts on %s: to replay on those, leave out Options.FalseAccept and Options.FalseReject",
			words.Count(right+wrong, "cell"))
	case right+wrong > 0:
		s.check.Source = RecordedCheck
		s.check.FalseAccept, s.check.FalseReject = float64(accepted)/float64(max(wrong, 1)), float64(rejected)/float64(max(right, 1))
		if wrong == 0 {
			s.warn("false_accepts_unknown", "the check has met no wrong answer, so its false accepts are unknown and taken as none: to assume some, replay with Options.FalseAccept")
		}
	}
	if assumed && !s.check.flawless() {
		s.check.Source = AssumedCheck
	}
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

// countVerdicts warns of what the recorded verdicts leave out.
func (s *study) countVerdicts() {
	if s.check.Source != RecordedCheck {
		return
	}
	hidden := 0
	for t, cells := range s.observed.Cells {
		if _, scored := slices.BinarySearch(s.scored, t); !scored {
			hidden += one(slices.ContainsFunc(cells, func(c metrics.MatrixCell) bool { return !c.Passed && c.WasAccepted() }))
			continue
		}
		for i := range cells {
			s.check.Verdicts += one(cells[i].Accepted.OK())
			s.check.Lacking += one(!cells[i].Accepted.OK())
		}
	}
	if c := s.check; c.Lacking > 0 {
		s.warn("verdicts_missing", "%d of %d cells are imputed or have no verdict of the check, and are given the rates of those that do: %s",
			c.Lacking, c.Lacking+c.Verdicts, c.rates())
	}
	if hidden > 0 { // a ladder run buys nothing more once a wrong answer is accepted
		s.warn("false_accepts_left_out", "the check accepted a wrong answer on %d of the tasks that are left out, which flatters every ladder: run every model on them", hidden)
	}
}

// countRepairs warns of attempts that the hidden tests steered, in a replay that
// means to escalate on another check.
func (s *study) countRepairs(attempts *metrics.Attempts) {
	if s.check.Source == PerfectCheck {
		return
	}
	if repaired := attempts.Repaired(s.opts.Protocol); repaired > 0 {
		s.warn("hidden_feedback", "in %s the agent tried again after the hidden tests had rejected it, which it cannot do in production: for a replay under this check, run with one submission",
			words.Count(repaired, "attempt"))
	}
}

func (c Check) rates() string {
	return fmt.Sprintf("%s of wrong answers accepted and %s of right ones rejected", words.Percent(c.FalseAccept), words.Percent(c.FalseReject))
}

func (c Check) assumptions() []string {
	var lines []string
	switch {
	case c.Source == AssumedCheck:
		lines = append(lines, "A replayed cascade has a fresh context for each attempt, and a check that errs at random: "+c.rates()+".")
	case c.Source == RecordedCheck:
		lines = append(lines, "A replayed cascade has a fresh context for each attempt, and escalates on the check's recorded verdicts: "+c.rates()+".")
	case c.Cost.IsZero():
		lines = append(lines, "A replayed cascade has a free, perfect verifier and a fresh context for each attempt.")
	default:
		lines = append(lines, "A replayed cascade has a perfect verifier and a fresh context for each attempt.")
	}
	if !c.Cost.IsZero() {
		lines = append(lines, fmt.Sprintf("The check costs %v for each attempt but the last that a strategy would make.", c.Cost))
	}
	return lines
}

// random reports whether chance decides any verdict.
func (c Check) random() bool {
	return c.Source == AssumedCheck || c.Lacking > 0 && !c.flawless()
}

// verdict draws the check's word on a cell. It depends on the task, the model and
// the seed alone, so every strategy meets the same errors.
func (s *study) verdict(task string, a *schema.Attempt) schema.Opt[bool] {
	if a.Accepted.OK() || s.check.flawless() {
		return a.Accepted
	}
	h := fnv.New64a()
	h.Write([]byte(task + "\x00" + a.Model))
	uniform := float64(stat.Mix(h.Sum64()^stat.Mix(^s.opts.Seed))>>11) / (1 << 53)
	return schema.Some(uniform < s.check.Accepts(*a))
}
