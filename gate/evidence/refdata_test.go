package evidence_test

import (
	"math"
	"testing"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/gate/evidence"
	"github.com/assay-eval/assay/internal/refdata"
	"github.com/assay-eval/assay/schema"
)

func TestShuntsPublishedVerdict(t *testing.T) {
	var want struct {
		Verdict     gate.Verdict
		Provisional gate.Verdict `json:"provisional_verdict"`
		Router      string       `json:"router_arm"`
		Comparisons []struct {
			Baseline string
			Points   float64 `json:"quality_delta_pp"`
			Axes     []struct {
				Delta  float64 `json:"relative_delta"`
				Result gate.Finding
			}
		}
	}
	refdata.JSON(t, "shunt/published/multidim_kill_gate_verdict.json", &want)
	got := judge(t, evidence.Files{Evidence: []string{refdata.Path(t, "shunt/published")}})
	if got.Verdict != want.Verdict || got.Provisional != want.Provisional || got.Criteria.Router != want.Router || len(want.Comparisons) != 2 {
		t.Fatalf("got %+v", got)
	}
	for i, w := range want.Comparisons {
		g := got.Comparisons[i]
		if g.Baseline != w.Baseline || math.Abs(100*g.Quality.Delta.Or(1)-w.Points) > 1e-9 {
			t.Errorf("against %s: quality is %+v", w.Baseline, g.Quality)
		}
		for j, axis := range w.Axes {
			if g.Axes[j].Delta != schema.Some(axis.Delta) || g.Axes[j].Finding != axis.Result {
				t.Errorf("against %s: got %+v, want %+v", w.Baseline, g.Axes[j], axis)
			}
		}
	}
}

// published is a comparison as MARGINAL writes it.
type published struct {
	Gross        savings `json:"gross_savings"`
	Net          savings `json:"net_savings"`
	Intervention struct{ Status gate.CanaryVerdict }
	Quality      struct {
		Points                  float64 `json:"resolved_delta_pp"`
		Regressions, Recoveries int
	}
	Efficiency struct {
		Marginal struct {
			Tokens schema.Opt[float64] `json:"tokens_per_resolved"`
			USD    schema.Opt[float64] `json:"usd_per_resolved"`
		}
	}
}

type savings struct {
	Tokens    schema.Opt[float64] `json:"tokens_percent"`
	USD       schema.Opt[float64] `json:"usd_percent"`
	Latency   schema.Opt[float64] `json:"latency_percent"`
	ToolCalls schema.Opt[float64] `json:"tool_calls_percent"`
	Interval  []float64           `json:"tokens_confidence_interval"`
}

func (want published) check(t *testing.T, got gate.CanaryResult) {
	t.Helper()
	if q := want.Quality; got.Verdict != want.Intervention.Status || got.Quality.Value != q.Points || got.Regressions != q.Regressions || got.Recoveries != q.Recoveries {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, pair := range [][2]schema.Opt[float64]{
		{got.Gross.Tokens, want.Gross.Tokens}, {got.Net.Tokens, want.Net.Tokens}, {got.Net.USD, want.Net.USD},
		{got.Net.ToolCalls, want.Net.ToolCalls},
		// Upstream reads an absent latency as zero, and we as missing.
		{schema.Some(got.Gross.LatencyMS.Or(0)), want.Gross.Latency}, {schema.Some(got.Net.LatencyMS.Or(0)), want.Net.Latency},
		{got.On.PerResolved.Tokens, want.Efficiency.Marginal.Tokens}, {got.On.PerResolved.USD, want.Efficiency.Marginal.USD},
	} {
		if pair[0].OK() != pair[1].OK() || math.Abs(pair[0].Or(0)-pair[1].Or(0)) > 1e-6 {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
	in, ok := got.NetTokens.Get()
	if bounds := want.Net.Interval; ok != (bounds != nil) {
		t.Errorf("the interval is %v, want %v", got.NetTokens, bounds)
	} else if ok && max(math.Abs(in.Low-bounds[0]), math.Abs(in.High-bounds[1])) > 0.05*(bounds[1]-bounds[0]) {
		t.Errorf("the interval is %v, want about %v from another generator", in, bounds)
	}
}

func TestMarginalsSmokeRun(t *testing.T) {
	const dir = "marginal/smoke-2026-08-11-dbce533"
	var want published
	refdata.JSON(t, dir+"/public-benchmark.json", &want)
	got, err := evidence.Canary(evidence.Folder{Dir: refdata.Path(t, dir), TaskSets: refdata.Path(t, "marginal/canary.json")}, gate.CanaryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want.check(t, got)
}

func TestMarginalsMergedLanes(t *testing.T) {
	var expected struct {
		Cases []struct {
			Baseline, Marginal string
			Result             published
		}
	}
	refdata.JSON(t, "marginal/derived/expected.json", &expected)
	if len(expected.Cases) != 5 {
		t.Fatalf("there are %d cases", len(expected.Cases))
	}
	for _, c := range expected.Cases {
		t.Run(c.Marginal, func(t *testing.T) {
			off, errOff := evidence.ReadMerged(refdata.Path(t, "marginal/derived/"+c.Baseline))
			on, errOn := evidence.ReadMerged(refdata.Path(t, "marginal/derived/"+c.Marginal))
			got, err := gate.Canary(off, on, gate.CanaryOptions{})
			if errOff != nil || errOn != nil || err != nil {
				t.Fatal(errOff, errOn, err)
			}
			c.Result.check(t, got)
		})
	}
}
