package mine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/schema"
)

// Result is what became of a history.
type Result struct {
	Funnel []Stage `json:"funnel"`

	// Changes are newest first. Candidates that the run did not reach are left out.
	Changes []Change `json:"changes"`

	// Tasks counts those in Options.Out, with the ones of earlier runs.
	Tasks int `json:"tasks"`

	Warnings      []string        `json:"warnings,omitempty"`
	CodedWarnings schema.Warnings `json:"coded_warnings,omitempty"`

	// Seconds is the run's wall clock. Of its workers' time, TestSeconds went on
	// running tests, and BuildSeconds on building images and starting sandboxes.
	Seconds      float64 `json:"seconds"`
	TestSeconds  float64 `json:"test_seconds"`
	BuildSeconds float64 `json:"build_seconds"`
}

// A Stage is one step of the funnel, and how many came through it.
type Stage struct {
	Stage string `json:"stage"`
	Count int    `json:"count"`
}

// A Change is one merged pull request, or a commit that belongs to none.
type Change struct {
	Commit  string    `json:"commit"` // its last
	Date    time.Time `json:"date"`   // when it was merged
	Title   string    `json:"title"`
	Status  Status    `json:"status"`
	Reasons []Reason  `json:"reasons"`       // why it is not simply kept
	Task    string    `json:"task,omitzero"` // its folder in Options.Out, if one was written

	// Failure says how its tests fail before the change. FailToPass and PassToPass
	// count the tests that its verifier checks, and Flaky names those it leaves out.
	Failure    Failure  `json:"failure,omitzero"`
	FailToPass int      `json:"fail_to_pass,omitzero"`
	PassToPass int      `json:"pass_to_pass,omitzero"`
	Flaky      []string `json:"flaky,omitempty"`

	// EditorCost is what the editor's call for it cost.
	EditorCost schema.USD `json:"editor_cost,omitzero"`

	Earlier bool `json:"earlier,omitzero"` // an earlier run tried it
}

// Status says whether a change makes a task.
type Status string

// The statuses.
const (
	Kept    Status = "kept"
	Review  Status = "review" // its tests are sound, and its instruction may be unfair
	Dropped Status = "dropped"
)

// Failure is how tests fail.
type Failure string

// The kinds of failure.
const (
	Assertion Failure = "assertion" // a test runs, and fails
	Compile   Failure = "compile"   // the tests do not compile or load
)

// A Reason is why a change is dropped or marked. As text it is "code: message".
type Reason struct {
	Code    Code
	Message string
}

// Code names a kind of reason. It keeps its spelling in every release.
type Code string

// Reasons for dropping a change.
const (
	NoParent          Code = "no_parent" // a first commit, or the edge of a shallow clone
	NoTests           Code = "no_tests"
	NoSource          Code = "no_source"
	TooLarge          Code = "too_large"
	Submodule         Code = "submodule" // it moves one
	Skipped           Code = "skipped"
	NoRunner          Code = "no_runner"
	BrokenEnvironment Code = "broken_environment" // its image does not build, or its tests do not pass even after it
	BrokenBefore      Code = "broken_before"      // the starting tree's own tests do not compile or load
	TimedOut          Code = "timed_out"
	NoFailingTest     Code = "no_failing_test"
	Flaky             Code = "flaky"
)

// Reasons for marking a change for review.
const (
	Terse           Code = "terse"
	RevealsFix      Code = "reveals_fix"
	PrivateNames    Code = "private_names"
	UnexplainedName Code = "unexplained_name"
	LongInterface   Code = "long_interface"
	ModelLabelled   Code = "model_labelled" // the editor finds it unfair
	Untried         Code = "untried"        // in a dry run
)

// stages lists the funnel after its count of changes, with what each stage stops.
var stages = []struct {
	name  string
	stops []Code
}{
	{"candidates", []Code{NoParent, NoTests, NoSource, TooLarge, Submodule, Skipped}},
	{"tried", []Code{Untried}},
	{"runnable", []Code{NoRunner, BrokenEnvironment, BrokenBefore, TimedOut}},
	{"fail_then_pass", []Code{NoFailingTest}},
	{"stable", []Code{Flaky}},
	{"kept", []Code{Terse, RevealsFix, PrivateNames, UnexplainedName, LongInterface, ModelLabelled}},
}

// String returns "code: message".
func (r Reason) String() string { return string(r.Code) + ": " + r.Message }

// MarshalText implements [encoding.TextMarshaler].
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Reason) UnmarshalText(text []byte) error {
	code, message, _ := strings.Cut(string(text), ": ")
	*r = Reason{Code(code), message}
	return nil
}

// Has reports whether the change has a reason with one of the codes.
func (c Change) Has(codes ...Code) bool {
	return slices.ContainsFunc(c.Reasons, func(r Reason) bool { return slices.Contains(codes, r.Code) })
}

func (c *Change) drop(code Code, format string, args ...any) {
	c.Status, c.Reasons = Dropped, []Reason{{code, fmt.Sprintf(format, args...)}}
}

// mark asks for a review, if there is a message to give.
func (c *Change) mark(code Code, message string) {
	if message != "" {
		c.Status, c.Reasons = Review, append(c.Reasons, Reason{code, message})
	}
}

func (r *Result) warn(code schema.WarningCode, format string, args ...any) {
	if w := schema.Warningf(code, format, args...); !slices.Contains(r.CodedWarnings, w) {
		r.CodedWarnings, r.Warnings = append(r.CodedWarnings, w), append(r.Warnings, w.Text)
	}
}

func (r *Result) count(commits int, changes []*change) {
	r.Changes = []Change{}
	var left []Change
	for _, c := range changes {
		if c.Status != "" {
			r.Changes = append(r.Changes, c.Change)
		} else {
			c.Reasons = []Reason{{Code: Untried}}
		}
		left = append(left, c.Change)
	}
	r.Funnel = []Stage{{"commits", commits}, {"changes", len(changes)}}
	for _, s := range stages {
		left = slices.DeleteFunc(left, func(c Change) bool { return c.Has(s.stops...) })
		r.Funnel = append(r.Funnel, Stage{s.name, len(left)})
	}
}

// Count returns how many came through a stage of the funnel.
func (r *Result) Count(stage string) int {
	for _, s := range r.Funnel {
		if s.Stage == stage {
			return s.Count
		}
	}
	return 0
}

// String returns the candidates and the funnel, as tables.
func (r *Result) String() string {
	changes, funnel, text := table.New("commit", "status", "change", "task, or reason"), table.New("stage", "count"), ""
	for _, c := range r.Changes {
		if c.Has(stages[0].stops...) {
			continue
		}
		outcome := c.Task
		if len(c.Reasons) > 0 {
			outcome = fmt.Sprintf("%.160s", c.Reasons[0])
		}
		changes.Add(short(c.Commit), c.Status, fmt.Sprintf("%.50s", c.Title), outcome)
		text = "\n"
	}
	if text != "" {
		text = changes.Text() + text
	}
	for _, s := range r.Funnel {
		funnel.Add(s.Stage, s.Count)
	}
	return text + funnel.Text()
}

func short(commit string) string { return commit[:min(7, len(commit))] }
