package task

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// maxJudgedShare bounds the weight that a model's opinion may carry. It is
	// the largest share that any ExpertCrowd-SWE task gives one.
	maxJudgedShare = 0.25

	// weightTolerance lets three criteria of 0.333333 count as a whole.
	weightTolerance = 1e-5
)

// Rubric is how a task gives partial credit. A submission earns the weighted sum
// of its criteria, at most BlockerCap if a blocker fails, and nothing if a gate
// fails. It passes with full credit.
type Rubric struct {
	Criteria   []Criterion
	Gates      []Gate
	BlockerCap float64
}

// Criterion is one weighted check. Exactly one of Command, Reward and Judge is set.
type Criterion struct {
	Name    string
	Weight  float64
	Blocker bool

	Command string // a shell command that scores 1 if it succeeds
	Timeout time.Duration
	Reward  string // the key of reward.json that holds the score

	Judge string   // the question put to a model
	Files []string // the submitted files that the model is shown
}

// Gate is a precondition. Exactly one of Command, Reward and Untouched is set.
type Gate struct {
	Name string

	Command string // a shell command that must succeed
	Timeout time.Duration
	Reward  string // the key of reward.json that must hold 1

	// Untouched lists files and folders, such as the repository's own tests,
	// whose files must be as the task gave them. New files may join them.
	Untouched []string
}

// ReadsReward reports whether any rule needs tests/test.sh to be run.
func (r *Rubric) ReadsReward() bool {
	return slices.ContainsFunc(r.Criteria, func(c Criterion) bool { return c.Reward != "" }) ||
		slices.ContainsFunc(r.Gates, func(g Gate) bool { return g.Reward != "" })
}

// Judged reports whether any criterion needs a model. It is false for a nil rubric.
func (r *Rubric) Judged() bool {
	return r != nil && slices.ContainsFunc(r.Criteria, func(c Criterion) bool { return c.Judge != "" })
}

// Rules returns the names of the criteria and then the gates, or none for a nil rubric.
func (r *Rubric) Rules() []string {
	if r == nil {
		return nil
	}
	var names []string
	for _, c := range r.Criteria {
		names = append(names, c.Name)
	}
	for _, g := range r.Gates {
		names = append(names, g.Name)
	}
	return names
}

type ruleSettings struct {
	Name    string   `toml:"name"`
	Command string   `toml:"command"`
	Timeout *float64 `toml:"timeout_sec"`
	Reward  string   `toml:"reward"`
}

type criterionSettings struct {
	ruleSettings
	Weight  float64  `toml:"weight"`
	Blocker bool     `toml:"blocker"`
	Judge   string   `toml:"judge"`
	Files   []string `toml:"files"`
}

type rubricSettings struct {
	BlockerCap *float64            `toml:"blocker_cap"`
	Criteria   []criterionSettings `toml:"criteria"`
	Gates      []struct {
		ruleSettings
		Untouched []string `toml:"untouched"`
	} `toml:"gates"`
}

func (l *loader) rubric(s rubricSettings) *Rubric {
	r := &Rubric{}
	var total, judged float64
	for i, c := range s.Criteria {
		r.Criteria = append(r.Criteria, l.criterion(fmt.Sprintf("rubric.criteria[%d]", i), c))
		total += c.Weight
		if c.Judge != "" {
			judged += c.Weight
		}
	}
	for i, g := range s.Gates {
		key := fmt.Sprintf("rubric.gates[%d]", i)
		timeout := l.rule(key, g.ruleSettings, "untouched", len(g.Untouched) > 0)
		r.Gates = append(r.Gates, Gate{g.Name, g.Command, timeout, g.Reward, l.paths(key+".untouched", g.Untouched)})
	}
	if !(math.Abs(total-1) <= weightTolerance) {
		l.bad("rubric.criteria", "the weights sum to %.6g, and must sum to 1", total)
	}
	if judged > maxJudgedShare+weightTolerance {
		l.bad("rubric.criteria", "model-judged criteria carry %.6g of the weight, and may carry at most %g", judged, maxJudgedShare)
	}
	names := r.Rules()
	for i, name := range names {
		if name != "" && slices.Index(names, name) < i {
			l.bad("rubric", "two rules are named %q", name)
		}
	}
	switch blocks := slices.ContainsFunc(r.Criteria, func(c Criterion) bool { return c.Blocker }); {
	case s.BlockerCap == nil && blocks:
		l.bad("rubric.blocker_cap", "a rubric with a blocker needs one, such as 0.6")
	case s.BlockerCap == nil:
	case *s.BlockerCap > 0 && *s.BlockerCap < 1:
		r.BlockerCap = *s.BlockerCap
	default:
		l.bad("rubric.blocker_cap", "%v is not above 0 and below 1; to zero the score, use a gate", *s.BlockerCap)
	}
	return r
}

func (l *loader) criterion(key string, c criterionSettings) Criterion {
	if !(c.Weight > 0 && c.Weight <= 1) {
		l.bad(key+".weight", "%v is not above 0 and at most 1", c.Weight)
	}
	if c.Judge != "" && c.Blocker {
		l.bad(key+".blocker", "a model-judged criterion cannot be a blocker, which would give it more than its weight")
	}
	if (c.Judge != "") != (len(c.Files) > 0) {
		l.bad(key+".files", "judge and files go together: the question, and what the model is shown")
	}
	return Criterion{
		Name: c.Name, Weight: c.Weight, Blocker: c.Blocker,
		Command: c.Command, Timeout: l.rule(key, c.ruleSettings, "judge", c.Judge != ""), Reward: c.Reward,
		Judge: c.Judge, Files: l.paths(key+".files", c.Files),
	}
}

// rule checks what criteria and gates share, and returns the rule's timeout.
// Each has a third way to be decided, whose key is other.
func (l *loader) rule(key string, s ruleSettings, other string, hasOther bool) time.Duration {
	if strings.TrimSpace(s.Name) == "" {
		l.bad(key+".name", "it is missing")
	}
	ways := 0
	for _, set := range []bool{s.Command != "", s.Reward != "", hasOther} {
		if set {
			ways++
		}
	}
	if ways != 1 || s.Command != "" && strings.TrimSpace(s.Command) == "" {
		l.bad(key, "set exactly one of command, reward and %s", other)
	}
	if s.Timeout != nil && s.Command == "" {
		l.bad(key+".timeout_sec", "it applies only to a command")
	}
	return l.seconds(key+".timeout_sec", s.Timeout, l.Verifier.Timeout)
}

func (l *loader) paths(key string, names []string) []string {
	var clean []string
	for _, name := range names {
		if name == "" || path.Clean(name) == "/" {
			l.bad(key, "%q does not name a file or folder", name)
		}
		clean = append(clean, path.Clean(name))
	}
	return clean
}
