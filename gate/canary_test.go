package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/schema"
)

// lane has four resolved tasks, each using that many tokens at a cent a hundred.
func lane(tokens int64) []gate.Run {
	runs := make([]gate.Run, 4)
	for i := range runs {
		runs[i] = gate.Run{
			Task: fmt.Sprint("t", i), Resolved: true, Tokens: schema.Some(tokens),
			USD: schema.Some(schema.Nanos(tokens * 1e5)), LatencyMS: schema.Some(1000.0),
		}
	}
	return runs
}

func unresolve(runs []gate.Run) {
	for i := range runs {
		runs[i].Resolved = false
	}
}

func TestCanaryVerdicts(t *testing.T) {
	type runs = []gate.Run
	for name, c := range map[string]struct {
		change func(off, on runs)
		want   gate.CanaryVerdict
		reason string
	}{
		"a saving":           {func(_, _ runs) {}, gate.Supported, "saves 40%"},
		"eaten by overhead":  {func(_, on runs) { on[0].GovernanceTokens = 1600 }, gate.PassThrough, "saving of 0%"},
		"a task lost":        {func(_, on runs) { on[0].Resolved = false }, gate.QualityRegression, "25 points"},
		"every task lost":    {func(_, on runs) { unresolve(on) }, gate.QualityRegression, "no task is resolved"},
		"nothing to protect": {func(off, _ runs) { unresolve(off) }, gate.PassThrough, "no quality to preserve"},
		"a false stop":       {func(_, on runs) { on[0].ReviewedStops, on[0].FalseStops = 9, 1 }, gate.FalseStopRisk, "1 of 9"},
		"missing usage":      {func(_, on runs) { on[0].Tokens = schema.Opt[int64]{} }, gate.PassThrough, "missing"},
		"usage lost as zero": {func(_, on runs) { on[0].Tokens = schema.Some[int64](0) }, gate.PassThrough, "missing"},
	} {
		t.Run(name, func(t *testing.T) {
			off, on := lane(1000), lane(600)
			c.change(off, on)
			r, err := gate.Canary(off, on, gate.CanaryOptions{})
			if err != nil || r.Verdict != c.want || !strings.Contains(r.Reason, c.reason) {
				t.Errorf("got %s (%s), %v; want %s (%s)", r.Verdict, r.Reason, err, c.want, c.reason)
			}
			if c.reason == "missing" && (r.Gross.Tokens.OK() || r.Net.Tokens.OK() || r.Net.USD.OK()) {
				t.Errorf("missing usage is shown as a saving: %+v", r.Net)
			}
		})
	}
}

func TestCanaryFiguresByHand(t *testing.T) {
	off, on := lane(1000), lane(600)
	off[3].Resolved = false
	on[1].Overhead = gate.Overhead{GovernanceTokens: 600, GovernanceUSD: schema.Dollars(0.12), GovernanceLatencyMS: 500}
	slices.Reverse(on)
	r, err := gate.Canary(off, on, gate.CanaryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	three := func(tokens, usd, latency float64) gate.Measures {
		return gate.Measures{Tokens: schema.Some(tokens), USD: schema.Some(usd), LatencyMS: schema.Some(latency)}
	}
	want := []gate.Measures{three(40, 40, 0), three(25, 10, -12.5), three(750, 0.09, 1125)}
	if diff := cmp.Diff(want, []gate.Measures{r.Gross, r.Net, r.On.PerResolved}); diff != "" {
		t.Error(diff)
	}
	if r.Recoveries != 1 || r.Regressions != 0 || r.Quality.Value != 25 || !strings.Contains(fmt.Sprint(r.Caveats), "4 tasks cannot rule out") {
		t.Errorf("got %+v", r)
	}
}

func TestCanaryRefusesUnmatchedLanes(t *testing.T) {
	type runs = []gate.Run
	for want, spoil := range map[string]func(off, on runs){
		"only one has other and t0": func(_, on runs) { on[0].Task = "other" },
		"there twice":               func(_, on runs) { on[0].Task = "t1" },
		"intervention was not off":  func(off, _ runs) { off[0].GovernanceLatencyMS = 1 },
		"tokens is -1":              func(_, on runs) { on[0].Tokens = schema.Some[int64](-1) },
		"false_stops exceeds":       func(_, on runs) { on[0].FalseStops = 1 },
	} {
		off, on := lane(1000), lane(600)
		spoil(off, on)
		if _, err := gate.Canary(off, on, gate.CanaryOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func rowLane(policy string, tokens int64) []schema.Row {
	rows := make([]schema.Row, 2)
	for i := range rows {
		rows[i] = schema.Row{
			Task: schema.Task{Name: fmt.Sprint("t", i)}, Policy: policy, Model: schema.Model{Name: "m", Resolved: "m-1"},
			Passed: true, Stop: schema.StopPassed, Usage: schema.Some(schema.Usage{CacheRead: tokens - 100, Output: 100}),
		}
	}
	return rows
}

func TestCanaryFromRows(t *testing.T) {
	type rows = []schema.Row
	fault := func(r schema.Row) schema.Row {
		r.Passed, r.Stop = false, schema.StopProviderFault
		return r
	}
	for want, change := range map[string]func(on rows) rows{
		"saves 40%":                          func(on rows) rows { return on },
		"their reruns count":                 func(on rows) rows { on = append(on, fault(on[0])); on[0].Rerun = 1; return on },
		"(it met a fault of the provider)":   func(on rows) rows { on[0] = fault(on[0]); return on },
		"falls by 50 points":                 func(on rows) rows { on[0].Passed, on[0].Stop = false, schema.StopWallClock; return on },
		"counts are missing":                 func(on rows) rows { on[0].Cost.Unsettled = schema.Dollars(1); return on },
		"missing, zero or incomplete for t0": func(on rows) rows { on[0].Usage = schema.Some(schema.Usage{Output: 100}); return on },
		"served different models":            func(on rows) rows { on[0].Model.Resolved = "m-2"; return on },
		"several replicates":                 func(on rows) rows { return append(on, on[0]) },
		"mixes two policies":                 func(on rows) rows { on[1].Policy = "other"; return on },
		"different models":                   func(on rows) rows { on[0].Model.Name = "n"; return on },
		"different limits":                   func(on rows) rows { on[0].Limits.Steps = 5; return on },
		"different versions":                 func(on rows) rows { on[0].Task.Digest = schema.Digest(nil); return on },
	} {
		r, err := gate.CanaryFromRows(rowLane("off", 1000), change(rowLane("on", 600)), gate.CanaryOptions{})
		if got := fmt.Sprint(r.Reason, r.Caveats, err); !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func TestACostLostAsZeroIsNoSaving(t *testing.T) {
	on := lane(600)
	on[2].USD = schema.Some(schema.USD{})
	r, err := gate.Canary(lane(1000), on, gate.CanaryOptions{})
	if err != nil || r.Net.USD.OK() || r.Net.Tokens != schema.Some(40.0) || !on[2].USD.OK() {
		t.Errorf("got %+v, %v, and the lane's own figure is %v", r.Net, err, on[2].USD)
	}
}
