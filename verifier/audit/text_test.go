package audit_test

import (
	"strings"
	"testing"

	"github.com/assay-eval/assay/verifier/audit"
)

func TestTheTextNamesATaskOnceAndFoldsWhatNeedsNoAction(t *testing.T) {
	shared := audit.Finding{Kind: audit.EnvironmentFails, Message: "no image"}
	visible := func(message string, warning bool) audit.Finding {
		return audit.Finding{Kind: audit.TestsVisible, Message: message, Warning: warning}
	}
	report := &audit.Report{Tasks: []audit.Task{
		{Name: "a", Findings: []audit.Finding{visible("one", false), shared, visible("two", false), visible("three", true)}},
		{Name: "b", Findings: []audit.Finding{shared, visible("four", true), {Kind: audit.SolutionVisible, Message: "five", Warning: true}}},
	}}
	const want = `
Faults:
  a
    tests_visible: one
    tests_visible: two
  a, b
    environment_fails: no image

Warnings:
  b
    solution_visible: five

Notes:
  tests_visible: in a, three (and 1 more of this kind)
`
	if got := report.String(); !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant within it\n%s", got, want)
	}
}
