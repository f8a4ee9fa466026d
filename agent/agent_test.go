package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// own is an agent of the user's.
type own func(ctx context.Context, s *agent.Session, message string) error

func (own) Identity(schema.Model) (schema.Agent, error) { return schema.Agent{Name: "own"}, nil }

func (o own) Start(_ context.Context, s *agent.Session) (agent.Worker, error) {
	return agent.WorkerFunc(func(ctx context.Context, message string) error { return o(ctx, s, message) }), nil
}

func prompt(ctx context.Context, s *agent.Session, message string) (agent.Response, error) {
	return s.Ask(ctx, agent.Request{Messages: []agent.Message{{Role: agent.User, Text: message}}})
}

// obey runs the text of one reply as a command, and submits.
func obey(ctx context.Context, s *agent.Session, message string) error {
	reply, err := prompt(ctx, s, message)
	if err == nil {
		_, err = s.Exec(ctx, sandbox.Command{Args: []string{reply.Message.Text}})
	}
	return err
}

// persist asks three times whatever happens, and then claims to be done.
func persist(ctx context.Context, s *agent.Session, message string) error {
	for range 3 {
		_ = obey(context.WithoutCancel(ctx), s, message)
	}
	return nil
}

func TestAnotherAgentRepairsItsWork(t *testing.T) {
	a := attempt(schema.Limits{Submissions: 3}, says("ls"), says("fix"))
	a.Agent = own(obey)
	r := run(t, a).Row
	if !r.Passed || r.Agent.Name != "own" || len(r.Checkpoints) != 2 || r.Cost.List != schema.Some(usd(0.02)) {
		t.Errorf("got %+v", r)
	}
	if got := requests(a)[1].Messages[0].Text; got != verifier.WrongOutput.Sentence() {
		t.Errorf("after a rejection it was told %q", got)
	}
}

func TestLimitsHoldForAnAgentThatIgnoresThem(t *testing.T) {
	overflow := fails(agent.ContextOverflow, true)
	for name, c := range map[string]struct {
		limits     schema.Limits
		turns      []turn
		stop       schema.Stop
		calls, ran int
	}{
		"steps":              {schema.Limits{Steps: 2}, []turn{says("fix")}, schema.StopStepCap, 2, 2},
		"dollars":            {schema.Limits{USD: schema.Some(usd(0.015))}, []turn{says("fix")}, schema.StopDollarCap, 2, 1},
		"a fault":            {schema.Limits{}, []turn{says("fix"), fails(agent.Quota, true)}, schema.StopQuota, 2, 1},
		"overflow, overcome": {schema.Limits{}, []turn{says("ls"), overflow, says("fix")}, schema.StopPassed, 3, 2},
		"overflow, for good": {schema.Limits{}, []turn{says("fix"), overflow}, schema.StopContextLimit, 3, 1},
		"rejected for good":  {schema.Limits{}, []turn{says("ls"), fails(agent.Invalid, true)}, schema.StopProviderFault, 3, 1},
	} {
		a := attempt(c.limits, c.turns...)
		a.Agent = own(persist)
		if r, ran := run(t, a).Row, a.Sandbox.(*box).ran; r.Stop != c.stop || len(requests(a)) != c.calls || len(ran) != c.ran {
			t.Errorf("%s: stop %s after %d calls, having run %q", name, r.Stop, len(requests(a)), ran)
		}
	}
}

func TestAnAgentCannotPassItself(t *testing.T) {
	for given, want := range map[schema.Stop]schema.Stop{
		schema.StopPassed: schema.StopHarnessFault, "bored": schema.StopHarnessFault, schema.StopRefused: schema.StopRefused,
	} {
		a := attempt(schema.Limits{}, done)
		a.Agent = own(func(context.Context, *agent.Session, string) error { return &agent.StopError{Stop: given} })
		if r := run(t, a).Row; r.Stop != want || r.Passed {
			t.Errorf("%s became %s", given, r.Stop)
		}
	}
}

func TestCallsAtOnceAreCountedOneByOne(t *testing.T) {
	a := attempt(schema.Limits{Steps: 5}, done)
	a.Agent = own(func(ctx context.Context, s *agent.Session, message string) error {
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() { _, _ = prompt(ctx, s, message) })
		}
		wg.Wait()
		return nil
	})
	if r := run(t, a).Row; r.Stop != schema.StopStepCap || len(r.Calls) != 5 || r.Calls[4].Step != 5 {
		t.Errorf("stop %s with the calls %+v", r.Stop, r.Calls)
	}
}

func TestNoCallEscapesTheRow(t *testing.T) {
	var session *agent.Session
	var aside, late error
	a := attempt(schema.Limits{Submissions: 1}, done)
	a.Caller.Meter = &meter{}
	a.Agent = own(func(ctx context.Context, s *agent.Session, _ string) error {
		session = s
		_, _, aside = s.Caller.Call(ctx, agent.Request{})
		return nil
	})
	a.Verifier = verify(func(verifier.Submission) (verifier.Verdict, error) {
		_, late = prompt(t.Context(), session, "while graded")
		return verifier.Verdict{}, nil
	})
	if r := run(t, a).Row; aside == nil || late == nil || len(requests(a)) > 0 || r.Stop != schema.StopFailed {
		t.Errorf("outside a step: %v; during grading: %v; stop %s", aside, late, r.Stop)
	}
}

func TestAnotherAgentsClockSparesTheMetersWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := attempt(schema.Limits{}, says("1h").after(time.Second))
		a.Task.Agent.Timeout, a.Caller.Meter, a.Agent = time.Minute, &meter{waits: time.Hour}, own(obey)
		if r := run(t, a).Row; r.Stop != schema.StopWallClock || r.Seconds != schema.Some(60.0) || r.Steps != schema.Some(1) {
			t.Errorf("stop %s after %v s", r.Stop, r.Seconds)
		}
	})
}

func TestAnotherAgentsTrajectoryFollowsItsRequests(t *testing.T) {
	a := attempt(schema.Limits{Submissions: 1}, runs("ls"), done)
	a.Agent = own(func(ctx context.Context, s *agent.Session, message string) error {
		req := agent.Request{System: "Be brief.", Messages: []agent.Message{{Role: agent.User, Text: message}}}
		reply, first := s.Ask(ctx, req)
		req.Messages = append(req.Messages, reply.Message, agent.Message{Role: agent.User, Results: []agent.ToolResult{{CallID: "c", Content: "a.go"}}})
		_, second := s.Ask(ctx, req)
		return errors.Join(first, second)
	})
	var trajectory atif.Trajectory
	if err := json.Unmarshal(run(t, a).Trajectory, &trajectory); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, step := range trajectory.Steps {
		got = append(got, fmt.Sprint(step.Source, ":", step.Message, step.Observation.Results))
	}
	if want := []string{"system:Be brief.[]", "user:Fix the total.[]", "agent:[{c a.go}]", "agent:Done.[]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASandboxThatCannotForkIsRefusedBeforeAnyCall(t *testing.T) {
	for _, v := range []verifier.Verifier{verifier.New(verifier.Options{}), &verifier.Custom{Name: "mine", Verifier: verify(passIfFixed)}} {
		a := attempt(schema.Limits{Submissions: 2}, done)
		a.Verifier = v
		if r := run(t, a).Row; !strings.Contains(r.Detail, "cannot fork") || len(requests(a)) > 0 {
			t.Errorf("%T: %q after %d calls", v, r.Detail, len(requests(a)))
		}
	}
}
