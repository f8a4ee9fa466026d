package calibration_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/scripted"
	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment/internal/pilottest"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// Clocks are all that may differ between a truncated row and a real one.
var exceptClocks = cmp.Options{
	cmpopts.IgnoreFields(schema.Row{}, "Started", "Finished", "Seconds", "CallSeconds"),
	cmpopts.IgnoreFields(schema.Call{}, "Seconds"),
}

func sheetAt(factor float64) *pricing.Sheet {
	at := func(rate float64) schema.Rates {
		return schema.Rates{
			Input: schema.Dollars(rate * factor), Output: schema.Dollars(5 * rate * factor), CacheRead: schema.Some(schema.Dollars(rate * factor / 10)),
		}
	}
	listing := pricing.Listing{Rates: at(1), Tiers: []pricing.Tier{{Above: 1500, Rates: at(2)}}}
	sheet, err := pricing.New(pricing.Contents{Date: "2026-01-01", Models: map[string]pricing.Listing{"m": listing}})
	if err != nil {
		panic(err)
	}
	return sheet
}

func loadTask(t *testing.T) *task.Task {
	loaded, err := task.Load(pilottest.New(t, 1).Path("tasks/t0"))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

// limitsNear draws limits that often fall exactly on one of the row's totals.
func limitsNear(t *rapid.T, r schema.Row) schema.Limits {
	l := schema.Limits{
		Submissions: rapid.IntRange(0, len(r.Checkpoints)+1).Draw(t, "submissions"),
		Steps:       rapid.IntRange(0, r.Steps.Or(0)+2).Draw(t, "steps"),
	}
	var spend schema.USD
	for _, call := range r.Calls[:rapid.IntRange(0, len(r.Calls)).Draw(t, "calls afforded")] {
		if call.Fault == "" {
			spend = spend.Add(call.List.Or(schema.USD{}))
		}
	}
	// Some limits are lifted, or the one that binds first would nearly always be the same.
	lifted := rapid.SampledFrom([]string{"", "usd", "steps and usd"}).Draw(t, "lifted")
	if lifted == "steps and usd" {
		l.Steps = 0
	}
	if !spend.IsZero() && lifted == "" {
		l.USD = schema.Some(spend.Add(schema.Nanos(rapid.Int64Range(-1, 1).Draw(t, "nanodollars"))))
	}
	return l
}

// A runner makes the same attempt under any limits and prices.
type runner func(schema.Limits, *pricing.Sheet) schema.Row

// truncationMatchesTheLoop checks a permissive attempt against real ones, and
// that an attempt under tight limits either gives the real row or says it cannot.
func truncationMatchesTheLoop(t *rapid.T, run runner, permissive schema.Row, stops map[schema.Stop]int) {
	to := limitsNear(t, permissive)
	want := run(to, sheetAt(1))
	stops[want.Stop]++
	got, how := calibrate.Truncate(permissive, to)
	if diff := cmp.Diff(want, got, exceptClocks); diff != "" || how != calibrate.ByTruncation {
		t.Fatalf("%s under %+v (-real +truncated):\n%s", how, to, diff)
	}
	other := limitsNear(t, permissive)
	truth, _ := calibrate.Truncate(permissive, other)
	if got, how = calibrate.Truncate(want, other); how != calibrate.RerunRequired {
		if diff := cmp.Diff(truth, got, exceptClocks); diff != "" {
			t.Fatalf("%s from %+v to %+v, and wrong:\n%s", how, to, other, diff)
		}
	}
}

func standIn(t *rapid.T, attempt func(*agent.Attempt) (done func())) runner {
	model := scripted.Model{Name: "m", Skill: rapid.Float64Range(0.2, 0.5).Draw(t, "skill")}
	identity, err := model.Identity()
	if err != nil {
		t.Fatal(err)
	}
	replicate := rapid.IntRange(0, 1000).Draw(t, "replicate")
	return func(l schema.Limits, sheet *pricing.Sheet) schema.Row {
		a := agent.Attempt{Replicate: replicate, Limits: l, Caller: agent.Caller{Client: model, Model: identity, Prices: sheet}}
		defer attempt(&a)()
		result, err := agent.Run(context.Background(), a)
		if err != nil {
			t.Fatal(err)
		}
		return result.Row
	}
}

func TestTruncationMatchesTheLoopWithAStandIn(t *testing.T) {
	loaded, stops := loadTask(t), map[schema.Stop]int{}
	rapid.Check(t, func(t *rapid.T) {
		run := standIn(t, func(a *agent.Attempt) func() {
			pilottest.Hollow(a, loaded)
			return func() {}
		})
		permissive := run(schema.Limits{}, sheetAt(1))
		for range 3 {
			truncationMatchesTheLoop(t, run, permissive, stops)
		}

		// The recorded cost is of the day that an attempt ran, so it alone differs.
		prices := sheetAt(rapid.Float64Range(0.2, 5).Draw(t, "price factor"))
		repriced := prices.PriceRow(permissive)
		to := limitsNear(t, repriced)
		got, _ := calibrate.Truncate(repriced, to)
		if diff := cmp.Diff(run(to, prices), got, exceptClocks, cmpopts.IgnoreFields(schema.Cost{}, "Recorded")); diff != "" {
			t.Fatalf("at other prices (-real +truncated):\n%s", diff)
		}
	})
	t.Log(stops)
}

func TestTruncationMatchesTheLoopInARealSandbox(t *testing.T) {
	provider, err := namespace.New(namespace.Options{})
	if err != nil {
		t.Skip(err)
	}
	defer provider.Close()
	loaded := loadTask(t)
	model := scripted.Model{Name: "m", Script: []scripted.Action{scripted.Submit, scripted.Bash("ls"), scripted.Submit, scripted.Reference}}
	identity, _ := model.Identity()
	run := func(l schema.Limits) schema.Row {
		box, err := provider.Start(t.Context(), sandbox.Spec{Image: sandbox.Image{Context: loaded.Dir + "/environment"}})
		if err != nil {
			t.Fatal(err)
		}
		defer box.Close(t.Context())
		result, err := agent.Run(t.Context(), agent.Attempt{
			Task: loaded, Sandbox: box, Limits: l, Caller: agent.Caller{Client: model, Model: identity, Prices: sheetAt(1)},
		})
		if err != nil {
			t.Fatal(err)
		}
		return result.Row
	}
	permissive := run(schema.Limits{})
	for stop, to := range map[schema.Stop]schema.Limits{
		schema.StopPassed:        {Submissions: 3, Steps: 5, USD: permissive.Cost.List},
		schema.StopFailed:        {Submissions: 1},
		schema.StopSubmissionCap: {Submissions: 2},
		schema.StopStepCap:       {Steps: 4},
		schema.StopDollarCap:     {USD: permissive.Checkpoints[1].Spend},
	} {
		got, _ := calibrate.Truncate(permissive, to)
		if diff := cmp.Diff(run(to), got, exceptClocks); diff != "" || got.Stop != stop {
			t.Errorf("%s, want %s (-real +truncated):\n%s", got.Stop, stop, diff)
		}
	}
}

// An unruly model plays a list of moves, among them all that can go wrong, and
// grades its own submissions.
type unruly struct {
	moves   []string
	gateway bool
	next    int
}

func (u *unruly) Complete(context.Context, agent.Request) (agent.Response, error) {
	move := "refuse"
	if u.next < len(u.moves) {
		move = u.moves[u.next]
	}
	u.next++
	reply := agent.Response{Resolved: "m", Usage: schema.Some(schema.Usage{Input: int64(300 * u.next), Output: int64(10 * len(move))})}
	if u.gateway {
		reply.Gateway = schema.Some(schema.Nanos(int64(1000 * u.next)))
	}
	switch move {
	case "run":
		reply.Message.Calls = []agent.ToolCall{{ID: fmt.Sprint(u.next), Name: "bash", Arguments: `{"command": "ls"}`}}
	case "garble":
		reply.Malformed = true
	case "overflow":
		reply.Truncated = true
	case "billed fault":
		return reply, &agent.Error{Class: agent.Transient}
	case "lost reply":
		return agent.Response{}, &agent.Error{Class: agent.Transient}
	case "refuse":
		return reply, &agent.Error{Class: agent.Refusal}
	}
	return reply, nil
}

func (u *unruly) Verify(context.Context, verifier.Submission) (verifier.Verdict, error) {
	verdict := verifier.Verdict{Score: 1 / float64(1+u.next), Feedback: verifier.WrongOutput, JudgeCost: schema.Nanos(7)}
	if u.moves[u.next-1] == "solve" {
		verdict.Passed, verdict.Score = true, 1
	}
	return verdict, nil
}

func TestTruncationMatchesTheLoopThroughFaultsAndPartialCredit(t *testing.T) {
	loaded, stops := loadTask(t), map[schema.Stop]int{}
	moves := []string{"run", "run", "run", "submit", "submit", "garble", "overflow", "billed fault", "lost reply", "solve"}
	rapid.Check(t, func(t *rapid.T) {
		script, gateway := rapid.SliceOfN(rapid.SampledFrom(moves), 4, 14).Draw(t, "moves"), rapid.Bool().Draw(t, "gateway")
		run := func(l schema.Limits, sheet *pricing.Sheet) schema.Row {
			model := &unruly{moves: script, gateway: gateway}
			a := agent.Attempt{Limits: l, Caller: agent.Caller{
				Client: model, Model: schema.Model{Name: "m", MaxOutputTokens: 1000}, Prices: sheet, Retry: agent.Retry{Backoff: time.Microsecond},
			}}
			pilottest.Hollow(&a, loaded)
			a.Verifier = model
			result, _ := agent.Run(context.Background(), a) // a fault is in the row
			return result.Row
		}
		permissive := run(schema.Limits{}, sheetAt(1))
		for range 5 {
			truncationMatchesTheLoop(t, run, permissive, stops)
		}
	})
	t.Log(stops)
}
