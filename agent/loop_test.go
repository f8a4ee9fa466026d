package agent_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

func dollars(d float64) schema.Limits { return schema.Limits{USD: schema.Some(usd(d))} }

func TestStops(t *testing.T) {
	type outcome struct {
		Stop               schema.Stop
		Steps, Submissions int
		Cents, Overrun     float64
		Ran                string
	}
	fix, look, none := runs("fix"), runs("ls"), schema.Limits{}
	badJSON, noTool := calls("bash", `{"command":`), calls("python", "{}")
	other := done.with(func(t *turn) { t.Resolved = "m-mini" })
	uncounted := done.with(func(t *turn) { t.Usage = schema.Opt[schema.Usage]{} })
	refusal := fails(agent.Refusal, false).with(func(t *turn) { t.Usage = cent })
	overflow := fails(agent.ContextOverflow, true)
	for name, c := range map[string]struct {
		limits schema.Limits
		turns  []turn
		want   outcome
	}{
		"repaired":                   {none, []turn{done, fix, done}, outcome{schema.StopPassed, 3, 2, 3, 0, "fix"}},
		"one shot":                   {schema.Limits{Submissions: 1}, []turn{done, fix}, outcome{schema.StopFailed, 1, 1, 1, 0, ""}},
		"submission cap":             {schema.Limits{Submissions: 2}, []turn{done}, outcome{schema.StopSubmissionCap, 2, 2, 2, 0, ""}},
		"passes on last submission":  {schema.Limits{Submissions: 2}, []turn{done, fix, done}, outcome{schema.StopPassed, 3, 2, 3, 0, "fix"}},
		"step cap":                   {schema.Limits{Steps: 2}, []turn{look, fix, done}, outcome{schema.StopStepCap, 2, 0, 2, 0, "ls fix"}},
		"passes on last step":        {schema.Limits{Steps: 2}, []turn{fix, done}, outcome{schema.StopPassed, 2, 1, 2, 0, "fix"}},
		"both caps at once":          {schema.Limits{Steps: 2, Submissions: 2}, []turn{done}, outcome{schema.StopSubmissionCap, 2, 2, 2, 0, ""}},
		"spends exactly the limit":   {dollars(0.02), []turn{fix, done}, outcome{schema.StopPassed, 2, 1, 2, 0, "fix"}},
		"crossing submission":        {dollars(0.015), []turn{fix, done}, outcome{schema.StopDollarCap, 2, 0, 2, 0.5, "fix"}},
		"crossing command":           {dollars(0.01), []turn{look, fix}, outcome{schema.StopDollarCap, 2, 0, 2, 1, "ls"}},
		"billed faults do not cross": {dollars(0.02), []turn{billedDrop, fix, billedDrop, done}, outcome{schema.StopPassed, 2, 1, 4, 0, "fix"}},
		"malformed":                  {none, []turn{badJSON, noTool, unreadable}, outcome{schema.StopMalformed, 3, 0, 3, 0, ""}},
		"a good step clears strikes": {none, []turn{badJSON, noTool, fix, cutOff, cutOff, done}, outcome{schema.StopPassed, 6, 1, 6, 0, "fix"}},
		"cut off":                    {none, []turn{cutOff}, outcome{schema.StopOutputCap, 3, 0, 3, 0, ""}},
		"refusal":                    {none, []turn{look, refusal}, outcome{schema.StopRefused, 1, 0, 2, 0, "ls"}},
		"overflow":                   {none, []turn{look, overflow}, outcome{schema.StopContextLimit, 1, 0, 1, 0, "ls"}},
		"overflow before any step":   {none, []turn{overflow}, outcome{schema.StopHarnessFault, 0, 0, 0, 0, ""}},
		"provider stays down":        {none, []turn{look, fails(agent.Transient, true)}, outcome{schema.StopProviderFault, 1, 0, 1, 0, "ls"}},
		"quota":                      {none, []turn{fails(agent.Quota, true)}, outcome{schema.StopQuota, 0, 0, 0, 0, ""}},
		"credentials":                {none, []turn{fails(agent.Credentials, true)}, outcome{schema.StopCredentials, 0, 0, 0, 0, ""}},
		"another model":              {none, []turn{fix, other}, outcome{schema.StopModelMismatch, 1, 0, 2, 0, "fix"}},
		"no usage":                   {none, []turn{fix, uncounted}, outcome{schema.StopProviderFault, 1, 0, 1, 0, "fix"}},
		"sandbox fault":              {none, []turn{runs("crash")}, outcome{schema.StopSandboxFault, 1, 0, 1, 0, "crash"}},
	} {
		t.Run(name, func(t *testing.T) {
			a := attempt(c.limits, c.turns...)
			r := run(t, a).Row
			cents := func(u schema.USD) float64 { return float64(u.Nanos()) / 1e7 }
			got := outcome{
				r.Stop, r.Steps.Or(-1), r.Submissions.Or(-1), cents(r.Cost.List.Or(usd(-1))), cents(r.Cost.Overrun),
				strings.Join(a.Sandbox.(*box).ran, " "),
			}
			if got != c.want || r.Passed != (c.want.Stop == schema.StopPassed) {
				t.Errorf("got %+v, passed %t; want %+v", got, r.Passed, c.want)
			}
			if err := r.Validate(); err != nil {
				t.Errorf("the row is invalid: %v", err)
			}
		})
	}
}

func TestRowAndCheckpoints(t *testing.T) {
	charged := func(t turn) turn { t.Gateway = schema.Some(usd(0.011)); return t }
	a := attempt(schema.Limits{}, charged(done), fails(agent.Transient, false), charged(runs("fix")), done)
	m := &meter{}
	a.Caller.Meter = m
	a.Verifier = verify(func(s verifier.Submission) (verifier.Verdict, error) {
		v, err := passIfFixed(s)
		v.JudgeCost = usd(0.5)
		return v, err
	})
	r := run(t, a).Row

	thrice := schema.Some(schema.Usage{Input: 3000, Output: 300})
	checkpoints := []schema.Checkpoint{
		{Submission: 1, Steps: 1, Usage: cent, Spend: schema.Some(usd(0.01)), Score: schema.Some(0.25), Feedback: "wrong_output", Judge: usd(0.5)},
		{Submission: 2, Steps: 3, Usage: thrice, Spend: schema.Some(usd(0.03)), Passed: true, Score: schema.Some(1.0), Judge: usd(1)},
	}
	// The last call has no gateway charge, so that sum is missing and its list price is recorded.
	cost := schema.Cost{
		List: schema.Some(usd(0.03)), Sheet: a.Caller.Prices.Digest(), Recorded: schema.Some(usd(0.032)), Judge: usd(1), Unsettled: m.reserved[1],
	}
	if diff := cmp.Diff(checkpoints, r.Checkpoints) + cmp.Diff(cost, r.Cost) + cmp.Diff(thrice, r.Usage); diff != "" {
		t.Error(diff)
	}
	var steps []string
	for _, c := range r.Calls {
		steps = append(steps, fmt.Sprint(c.Step, c.Fault))
	}
	if got := strings.Join(steps, " "); got != "1 2transient 2 3" || r.PeakContext.Or(0) != 1000 || r.Provenance.Resolved != "m" {
		t.Errorf("calls %q, peak context %v, resolved %q", got, r.PeakContext, r.Provenance.Resolved)
	}
}

func TestFaultsOutsideTheModel(t *testing.T) {
	broken := func(err error) verify {
		return func(verifier.Submission) (verifier.Verdict, error) { return verifier.Verdict{}, err }
	}
	for name, c := range map[string]struct {
		change func(*agent.Attempt)
		stop   schema.Stop
		ran    int
	}{
		"wall":              {func(a *agent.Attempt) { a.Caller.Meter = &meter{allowance: 1} }, schema.StopSpendWall, 1},
		"full disk":         {func(a *agent.Attempt) { a.Caller.Meter = &meter{settleErr: errors.New("no space")} }, schema.StopHarnessFault, 0},
		"ungraded":          {func(a *agent.Attempt) { a.Verifier = broken(errors.New("no reward")) }, schema.StopVerifierFault, 1},
		"judge at the wall": {func(a *agent.Attempt) { a.Verifier = broken(agent.ErrSpendWall) }, schema.StopSpendWall, 1},
		"judge's refusal":   {func(a *agent.Attempt) { a.Verifier = broken(&agent.Error{Class: agent.Refusal}) }, schema.StopProviderFault, 1},
	} {
		a := attempt(schema.Limits{}, runs("fix"), done)
		c.change(&a)
		r := run(t, a).Row
		if ran := len(a.Sandbox.(*box).ran); r.Stop != c.stop || ran != c.ran || r.Submissions.Or(-1) != 0 || r.Cost.List.Or(usd(0)).IsZero() {
			t.Errorf("%s: stop %s after %d commands, %v submissions and %v", name, r.Stop, ran, r.Submissions, r.Cost.List)
		}
	}
}

func TestMissingRateNeverFailsAModel(t *testing.T) {
	cached := func(t turn) turn { t.Usage = schema.Some(schema.Usage{CacheRead: 1000, Output: 100}); return t }
	if r := run(t, attempt(dollars(1), cached(runs("fix")), done)).Row; !r.Passed || r.Cost.List.OK() || !strings.Contains(r.Cost.Unpriced, "cache_read") {
		t.Errorf("well within the limit: passed %t, cost %+v", r.Passed, r.Cost)
	}
	if r := run(t, attempt(dollars(0.015), cached(runs("fix")), done)).Row; r.Stop != schema.StopHarnessFault || !strings.Contains(r.Detail, "cache_read") {
		t.Errorf("perhaps over the limit: %s, %s", r.Stop, r.Detail)
	}
}

func TestContextLimit(t *testing.T) {
	for window, want := range map[int64]schema.Stop{1100: schema.StopContextLimit, 1101: schema.StopPassed} {
		a := attempt(schema.Limits{}, runs("fix"), done)
		a.Caller.Model.ContextLimit = window
		if got := run(t, a).Row.Stop; got != want {
			t.Errorf("1,100 tokens in a window of %d: got %s, want %s", window, got, want)
		}
	}
}

func TestNothingIsSpentOnABadAttempt(t *testing.T) {
	for want, change := range map[string]func(*agent.Attempt){
		"a task and a sandbox":        func(a *agent.Attempt) { a.Sandbox = nil },
		"negative":                    func(a *agent.Attempt) { a.Limits.Steps = -1 },
		"needs prices":                func(a *agent.Attempt) { a.Limits, a.Caller.Prices = dollars(1), nil },
		"cannot be metered":           func(a *agent.Attempt) { a.Caller.Meter, a.Caller.Prices = &meter{}, nil },
		`no model "x"`:                func(a *agent.Attempt) { a.Caller.Model.Name = "x" },
		"MaxOutputTokens":             func(a *agent.Attempt) { a.Caller.Model.MaxOutputTokens = 0 },
		"leave out the task":          func(a *agent.Attempt) { a.Scaffold.Prompt = "Do it." },
		"allow one submission":        func(a *agent.Attempt) { a.Verifier = nil },
		"give the attempt a Verifier": func(a *agent.Attempt) { a.Verifier, a.Task.Rubric = nil, &task.Rubric{} },
		"only in the first mess":      func(a *agent.Attempt) { a.Scaffold.System = "{{instruction}}" },
	} {
		a := attempt(schema.Limits{}, done)
		change(&a)
		if r := run(t, a).Row; r.Stop != schema.StopHarnessFault || !strings.Contains(r.Detail, want) || len(requests(a)) > 0 {
			t.Errorf("want %q and no call; got %s, %q and %d calls", want, r.Stop, r.Detail, len(requests(a)))
		}
	}
}

func TestModelSeesNoLimitOrTestOutput(t *testing.T) {
	for _, api := range []string{"", "openai-chat", "openai", "anthropic", "gemini"} {
		a := attempt(schema.Limits{Steps: 77, Submissions: 2}, cutOff, unreadable, done, calls("x", "{}"), done)
		a.Caller.Model.API, a.Scaffold.Native = api, api != ""
		run(t, a)
		last := requests(a)[4]
		seen := last.System
		for _, tool := range last.Tools {
			seen += tool.Description
		}
		for _, m := range last.Messages {
			seen += fmt.Sprint(m.Text, m.Results)
			if m.Role == agent.Assistant && len(m.Calls) > 0 && m.Calls[0].Name == "bash" {
				t.Errorf("a call that was cut off stayed in the conversation")
			}
		}
		if leak := regexp.MustCompile(`(?i)benchmark|verif|hidden|budget|\bcap\b|submi|attempt|77|42`).FindString(seen); leak != "" {
			t.Errorf("%s: the model saw %q in %s", api, leak, seen)
		}
		if !strings.Contains(seen, verifier.WrongOutput.Sentence()) {
			t.Errorf("%s: the model was not told of the rejection", api)
		}
	}
}

func TestEachScaffoldIsItsOwnAgent(t *testing.T) {
	seen := map[schema.Agent]bool{}
	add := func(s agent.Scaffold, api string) {
		id, err := s.Identity(schema.Model{API: api})
		if err != nil || seen[id] {
			t.Errorf("%+v on %q: the identity %+v is taken, or %v", s, api, id, err)
		}
		seen[id] = true
	}
	for _, s := range []agent.Scaffold{{}, {System: "Be quick."}, {Prompt: "Please: {{instruction}}"}, {CommandTimeout: 1}, {MaxOutput: 9}} {
		add(s, "")
	}
	for _, api := range []string{"openai-chat", "openai", "anthropic", "gemini"} {
		add(agent.Scaffold{Native: true}, api)
		if id, _ := (agent.Scaffold{Prompt: "{{instruction}}"}).Identity(schema.Model{API: api}); !seen[id] {
			t.Errorf("the default scaffold differs on %s", api)
		}
	}

	a := attempt(schema.Limits{Submissions: 1}, done)
	a.Scaffold, a.Task.Instruction = agent.Scaffold{System: "Be quick.", Prompt: "<{{instruction}}>"}, "Keep {{instruction}} and $1."
	if run(t, a); requests(a)[0].System != "Be quick." || requests(a)[0].Messages[0].Text != "<Keep {{instruction}} and $1.>" {
		t.Errorf("the model was sent %+v", requests(a)[0])
	}
}

// Truncating a permissive row is sound only if limits do nothing but stop.
func TestLimitsOnlyCutAnAttemptShort(t *testing.T) {
	pool := []turn{runs("ls"), runs("ls"), runs("fix"), done, done, cutOff, calls("x", ""), billedDrop, fails(agent.Transient, false)}
	rapid.Check(t, func(rt *rapid.T) {
		turns := append(rapid.SliceOfN(rapid.SampledFrom(pool), 0, 12).Draw(rt, "turns"), runs("fix"), done)
		limits := schema.Limits{Steps: rapid.IntRange(1, 14).Draw(rt, "steps"), Submissions: rapid.IntRange(1, 4).Draw(rt, "submissions")}
		halfCents := rapid.IntRange(1, 28).Draw(rt, "half cents")
		limits.USD = schema.Some(usd(0.005 * float64(halfCents)))
		whole, _ := agent.Run(context.Background(), attempt(schema.Limits{}, turns...))
		cut, _ := agent.Run(context.Background(), attempt(limits, turns...))

		// Each step costs a cent, so this many are acted on, and one more may be bought.
		acted := min(limits.Steps, halfCents/2)
		var checkpoints []schema.Checkpoint
		for _, c := range whole.Row.Checkpoints {
			if c.Steps <= acted && c.Submission <= limits.Submissions {
				checkpoints = append(checkpoints, c)
			}
		}
		bought := min(limits.Steps, acted+1)
		if len(checkpoints) == limits.Submissions {
			bought = checkpoints[limits.Submissions-1].Steps
		}
		var calls []schema.Call
		for _, c := range whole.Row.Calls {
			if c.Step <= bought {
				calls = append(calls, c)
			}
		}
		diff := cmp.Diff(checkpoints, cut.Row.Checkpoints) + cmp.Diff(calls, cut.Row.Calls, cmpopts.IgnoreFields(schema.Call{}, "Seconds"))
		if diff != "" || cut.Row.PolicyID != whole.Row.PolicyID {
			rt.Fatalf("under %+v: %s", limits, diff)
		}
	})
}
