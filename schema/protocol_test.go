package schema_test

import (
	"testing"

	"github.com/assay-eval/assay/schema"
)

func TestPresetsReadTheSameFactDifferently(t *testing.T) {
	const s, f, x, c, fatal = schema.Success, schema.Failure, schema.Excluded, schema.Censored, schema.Fatal
	names := [4]string{"repair-loop", "rubric", "routing", "canary"}
	for _, tc := range []struct {
		row  schema.Row
		want [4]schema.Outcome
	}{
		{schema.Row{Stop: schema.StopPassed, Passed: true}, [4]schema.Outcome{s, s, s, s}},
		{schema.Row{Stop: schema.StopSubmissionCap}, [4]schema.Outcome{f, f, f, f}},
		{schema.Row{Stop: schema.StopStepCap}, [4]schema.Outcome{f, x, c, f}},
		{schema.Row{Stop: schema.StopDollarCap}, [4]schema.Outcome{f, x, c, f}},
		{schema.Row{Stop: schema.StopWallClock}, [4]schema.Outcome{x, x, c, f}},
		{schema.Row{Stop: schema.StopSpendWall}, [4]schema.Outcome{x, x, x, fatal}},
		{schema.Row{Stop: schema.StopModelMismatch, Passed: true}, [4]schema.Outcome{x, x, x, fatal}},
		{schema.Row{Stop: "from a later release"}, [4]schema.Outcome{x, x, x, fatal}},
		{schema.Row{Stop: schema.StopPassed, Passed: true, Void: "replaced"}, [4]schema.Outcome{x, x, x, x}},
	} {
		for i, name := range names {
			p, err := schema.ParseProtocol(name)
			if err != nil || p.Validate() != nil {
				t.Fatalf("preset %s: %v, %v", name, err, p.Validate())
			}
			if got := p.Outcome(tc.row); got != tc.want[i] {
				t.Errorf("%s reads %q as %s, want %s", name, tc.row.Stop, got, tc.want[i])
			}
		}
	}
}

func TestBadProtocols(t *testing.T) {
	capPasses, noLatest := schema.RepairLoop(), schema.RubricGraded()
	capPasses.Cap, noLatest.Latest = schema.Success, 0
	for _, p := range []schema.Protocol{{}, {Name: "empty"}, capPasses, noLatest} {
		if p.Validate() == nil {
			t.Errorf("%+v is valid", p)
		}
	}
	if _, err := schema.ParseProtocol("repair"); err == nil {
		t.Error("an unknown name gave no error")
	}
}
