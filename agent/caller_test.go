package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

func ask(text string) agent.Request {
	return agent.Request{Messages: []agent.Message{{Role: agent.User, Text: text}}}
}

type clientFunc func(context.Context, agent.Request) (agent.Response, error)

func (f clientFunc) Complete(ctx context.Context, r agent.Request) (agent.Response, error) {
	return f(ctx, r)
}

func TestEveryTryIsReservedAndSettled(t *testing.T) {
	dear := done.with(func(t *turn) { t.Gateway = schema.Some(usd(0.012)) })
	c, m := caller(fails(agent.Transient, true), fails(agent.Transient, false), billedDrop, dear), &meter{}
	c.Meter, c.Retry.Tries = m, 4
	reply, calls, err := c.Call(t.Context(), ask("12345678"))
	if err != nil || reply.Message.Text != "Done." || len(calls) != 4 {
		t.Fatalf("got %+v, %d calls, %v", reply, len(calls), err)
	}
	// 1,024 + 64 + 8 prompt tokens at $5 a million, and 200 of output at $50.
	worst := usd(0.01548)
	for i, charge := range []schema.USD{{}, worst, usd(0.01), usd(0.012)} {
		if m.reserved[i] != worst || m.charge[i] != charge || calls[i].Unsettled.IsZero() != (i != 1) {
			t.Errorf("try %d reserved %v, was charged %v and left %v unsettled; want %v and %v", i, m.reserved[i], m.charge[i], calls[i].Unsettled, worst, charge)
		}
	}
}

func TestLongContextTierAppliesToReservationAndSettlement(t *testing.T) {
	// A prompt of 912 bytes is bounded by 2,000 tokens, where the tier starts.
	for _, c := range []struct {
		bytes         int
		prompt        int64
		worst, charge float64
	}{
		{912, 2000, (2000*2 + 200*10) / 1e6, (2000*1 + 100*10) / 1e6},
		{913, 2001, (2001*5 + 200*20) / 1e6, (2001*4 + 100*20) / 1e6},
	} {
		m := &meter{}
		call := caller(turn{Response: agent.Response{Usage: schema.Some(schema.Usage{Input: c.prompt, Output: 100})}})
		call.Model.Name, call.Meter = "tiered", m
		if _, _, err := call.Call(t.Context(), ask(strings.Repeat("x", c.bytes))); err != nil || m.reserved[0] != usd(c.worst) || m.charge[0] != usd(c.charge) {
			t.Errorf("%+v: reserved %v, charged %v, %v", c, m.reserved, m.charge, err)
		}
	}
}

// The provider here is as dear as can be: a token for each byte of JSON, hidden
// reasoning that fills every reply and stays in the prompt, and no cache.
func TestReservationCoversTheDearestTokenizer(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("a \n\t\"\\\x01é世😀")), 0, 3000, -1)
	rapid.Check(t, func(rt *rapid.T) {
		commands := rapid.SliceOfN(text, 1, 5).Draw(rt, "commands")
		a, m := attempt(schema.Limits{Submissions: 1}), &meter{}
		a.Task.Instruction, a.Scaffold.Native = text.Draw(rt, "instruction"), rapid.Bool().Draw(rt, "native")
		a.Caller.Meter = m
		a.Caller.Client = clientFunc(func(_ context.Context, req agent.Request) (agent.Response, error) {
			rendered, _ := json.Marshal([]any{req.System, req.Tools})
			prompt := len(rendered)
			for _, message := range req.Messages {
				rendered, _ = json.Marshal([]any{message.Text, message.Results})
				prompt += len(rendered)
				for _, c := range message.Calls {
					prompt += len(c.Arguments) + int(req.MaxOutputTokens)
				}
			}
			reply := done
			if step := len(req.Messages) / 2; step < len(commands) {
				arguments, _ := json.Marshal(map[string]string{"command": commands[step]})
				reply = calls("bash", string(arguments))
			}
			reply.Usage = schema.Some(schema.Usage{Input: int64(prompt), Output: req.MaxOutputTokens})
			return reply.Response, nil
		})
		if _, err := agent.Run(context.Background(), a); err != nil || len(m.charge) != len(commands)+1 {
			rt.Fatalf("%d calls, %v", len(m.charge), err)
		}
		for i := range m.charge {
			if m.reserved[i].Less(m.charge[i]) {
				rt.Fatalf("call %d reserved %v and cost %v", i, m.reserved[i], m.charge[i])
			}
		}
	})
}

func TestBackoff(t *testing.T) {
	waits := func(failure *agent.Error, tries int) (gaps []time.Duration) {
		var last time.Time
		c := caller()
		c.Retry = agent.Retry{Tries: tries}
		c.Client = clientFunc(func(context.Context, agent.Request) (agent.Response, error) {
			if !last.IsZero() {
				gaps = append(gaps, time.Since(last))
			}
			last = time.Now()
			return agent.Response{}, fmt.Errorf("wrapped: %w", failure)
		})
		if _, calls, err := c.Call(context.Background(), ask("")); !errors.Is(err, failure) || len(calls) != len(gaps)+1 {
			t.Errorf("%d calls are on record after %d waits, with %v", len(calls), len(gaps), err)
		}
		return gaps
	}
	synctest.Test(t, func(t *testing.T) {
		gaps := waits(&agent.Error{Class: agent.Transient}, 10)
		for i, most := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 64, 64} {
			if most *= time.Second; gaps[i] < most/2 || gaps[i] > most {
				t.Errorf("wait %d is %v, want from %v to %v", i, gaps[i], most/2, most)
			}
		}
		if gaps := waits(&agent.Error{Class: agent.Transient, RetryAfter: time.Minute}, 2); gaps[0] < time.Minute || gaps[0] > 61*time.Second {
			t.Errorf("asked to wait a minute, waited %v", gaps)
		}
		for _, final := range []*agent.Error{{Class: agent.Transient, RetryAfter: time.Hour}, {Class: agent.Quota}, {Class: agent.Invalid}} {
			if gaps := waits(final, 5); len(gaps) > 0 {
				t.Errorf("%+v was retried", *final)
			}
		}
	})
}

func TestAHangIsTransientAndALongReplyIsNot(t *testing.T) {
	for name, c := range map[string]struct {
		gap, lasts time.Duration
		fault      string
		seconds    float64
	}{
		"silent":              {time.Hour, time.Hour, "transient", 600},
		"slow and steady":     {9 * time.Minute, 90 * time.Minute, "", 5400},
		"keep-alives forever": {7 * time.Minute, 100 * time.Hour, "transient", 7200},
	} {
		synctest.Test(t, func(t *testing.T) {
			call := caller()
			call.Retry.Tries = 1
			call.Client = clientFunc(func(ctx context.Context, req agent.Request) (agent.Response, error) {
				for range c.lasts / c.gap {
					if err := pause(ctx, c.gap); err != nil {
						return agent.Response{}, err
					}
					req.Alive()
				}
				return done.Response, nil
			})
			_, calls, _ := call.Call(t.Context(), ask(""))
			if got := calls[0]; got.Fault != c.fault || got.Seconds != c.seconds || got.Unsettled.IsZero() != (c.fault == "") {
				t.Errorf("%s: got %+v", name, got)
			}
		})
	}
}

func TestResolvedModelAndUpstream(t *testing.T) {
	for _, c := range []struct {
		expect, served [2]string
		refused        bool
		fault          string
	}{
		{served: [2]string{"m", "Anyone"}},
		{served: [2]string{"m-2026-01-01"}},
		{served: [2]string{"m-mini-2026-01-01"}, fault: "model_mismatch"},
		{expect: [2]string{"m-2026-01-01"}, served: [2]string{"m-2026-02-02"}, fault: "model_mismatch"},
		{expect: [2]string{"m-2026-01-01"}, served: [2]string{"m-2026-01-01"}},
		{expect: [2]string{"m-2026-01-01"}, served: [2]string{"m"}, fault: "model_mismatch"},
		{expect: [2]string{"", "deepinfra"}, served: [2]string{"m", "DeepInfra"}},
		{expect: [2]string{"", "deepinfra"}, served: [2]string{"m", "Together"}, fault: "model_mismatch"},
		{served: [2]string{"other"}, refused: true, fault: "model_mismatch"},
	} {
		reply := done
		if reply.Resolved, reply.Upstream = c.served[0], c.served[1]; c.refused {
			reply.err = &agent.Error{Class: agent.Refusal}
		}
		call := caller(reply)
		call.Model.Resolved, call.Model.Upstream = c.expect[0], c.expect[1]
		if _, calls, err := call.Call(t.Context(), ask("")); len(calls) != 1 || calls[0].Fault != c.fault || calls[0].List != schema.Some(usd(0.01)) {
			t.Errorf("%+v: got %+v, %v", c, calls, err)
		}
	}
}

func TestEndpointHidesItsKey(t *testing.T) {
	e := agent.Endpoint{BaseURL: "http://127.0.0.1/v1", APIKey: "secret"}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s %q", e, &e, e, e, []agent.Endpoint{e})
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "a", e, "b", []agent.Endpoint{e})
	if strings.Contains(out.String(), e.APIKey) || strings.Count(out.String(), e.BaseURL) != 7 {
		t.Errorf("printed %s", &out)
	}
}
