package agent_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

func TestOnlyTheModelsOwnTimeIsOnTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := done.after(100 * time.Hour)
		a := attempt(schema.Limits{}, hang, runs("20s").after(3*time.Second), done, fails(agent.Transient, true), runs("fix"), done.after(5*time.Second))
		a.Task.Agent.Timeout = time.Minute
		a.Caller.Meter, a.Caller.Retry.Backoff = &meter{waits: time.Hour}, time.Hour
		a.Verifier = verify(func(s verifier.Submission) (verifier.Verdict, error) {
			time.Sleep(time.Hour)
			return passIfFixed(s)
		})
		if r := run(t, a).Row; !r.Passed || r.Seconds.Or(0) != 28 || r.CallSeconds.Or(0) != 2 {
			t.Errorf("stop %s after %v s, %v s a call; want a pass after 28 s, 2 s a call", r.Stop, r.Seconds, r.CallSeconds)
		}
	})
}

func TestUsageIsWholeAfterAForcedTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		late    turn
		seconds float64
		ran     int
	}{
		"during a call":    {runs("fix").after(2 * time.Minute), 130, 1},
		"during a command": {runs("1h"), 60, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := attempt(schema.Limits{}, runs("10s"), c.late, done)
			a.Task.Agent.Timeout = time.Minute
			r := run(t, a).Row
			if r.Stop != schema.StopWallClock || r.Seconds.Or(0) != c.seconds || len(a.Sandbox.(*box).ran) != c.ran {
				t.Errorf("%s: stop %s after %v s and the commands %q", name, r.Stop, r.Seconds, a.Sandbox.(*box).ran)
			}
			if r.Usage != schema.Some(schema.Usage{Input: 2000, Output: 200}) || !r.Cost.Unsettled.IsZero() || len(requests(a)) != 2 {
				t.Errorf("%s: %d calls were made, and %v recorded, with %v unsettled", name, len(requests(a)), r.Usage, r.Cost.Unsettled)
			}
		})
	}
}

func TestInterruptKeepsWhatWasSpent(t *testing.T) {
	for name, c := range map[string]struct {
		second    turn
		unsettled bool
	}{
		"during a call":    {done.after(time.Hour), true},
		"during a command": {runs("1h"), false},
		"during a wait":    {turn{err: &agent.Error{Class: agent.Transient, Unbilled: true, RetryAfter: 10 * time.Minute}}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			a, m := attempt(schema.Limits{}, runs("ls"), c.second), &meter{}
			a.Caller.Meter, a.Task.Agent.Timeout = m, 2*time.Minute
			result, err := agent.Run(ctx, a)
			r := result.Row
			if r.Stop != schema.StopInterrupted || !errors.Is(err, context.DeadlineExceeded) || len(result.Trajectory) == 0 {
				t.Errorf("%s: stop %s, %v", name, r.Stop, err)
			}
			if len(m.charge) != 2 || r.Cost.Unsettled.IsZero() == c.unsettled || m.charge[0].Add(m.charge[1]) != r.Cost.List.Or(usd(0)).Add(r.Cost.Unsettled) {
				t.Errorf("%s: the meter was charged %v, and the row holds %+v", name, m.charge, r.Cost)
			}
		})
	}
}
