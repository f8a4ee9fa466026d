package agent_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

var usd = schema.Dollars

// sheet prices "m" so that a turn's usual usage costs exactly one cent.
func sheet() *pricing.Sheet {
	s, err := pricing.New(pricing.Contents{Date: "2026-01-01", Models: map[string]pricing.Listing{
		"m": {Rates: schema.Rates{Input: usd(5), Output: usd(50)}},
		"tiered": {
			Rates: schema.Rates{Input: usd(1), Output: usd(10), CacheRead: schema.Some(usd(0.1)), CacheWrite: schema.Some(usd(2))},
			Tiers: []pricing.Tier{{Above: 2000, Rates: schema.Rates{Input: usd(4), Output: usd(20), CacheWrite: schema.Some(usd(5))}}},
		},
	}})
	if err != nil {
		panic(err)
	}
	return s
}

var cent = schema.Some(schema.Usage{Input: 1000, Output: 100})

// A turn is what a test's model does with one request.
type turn struct {
	agent.Response
	err   error
	takes time.Duration
}

func says(text string) turn {
	return turn{Response: agent.Response{Message: agent.Message{Role: agent.Assistant, Text: text}, Usage: cent, Resolved: "m"}}
}

func calls(name, arguments string) turn {
	t := says("")
	t.Message.Calls = []agent.ToolCall{{ID: "c", Name: name, Arguments: arguments}}
	return t
}

func runs(command string) turn { return calls("bash", fmt.Sprintf(`{"command":%q}`, command)) }

func fails(class agent.Class, unbilled bool) turn {
	return turn{err: &agent.Error{Class: class, Unbilled: unbilled, Message: "no"}}
}

func (t turn) with(change func(*turn)) turn { change(&t); return t }

func (t turn) after(d time.Duration) turn { t.takes = d; return t }

var (
	done       = says("Done.")
	cutOff     = runs("half").with(func(t *turn) { t.Truncated = true })
	unreadable = says("").with(func(t *turn) { t.Malformed = true })
	billedDrop = fails(agent.Transient, false).with(func(t *turn) { t.Usage = cent })
)

// model plays its turns in order, and then the last one for ever.
type model struct {
	turns    []turn
	requests []agent.Request
}

func (m *model) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	t := m.turns[min(len(m.requests), len(m.turns)-1)]
	m.requests = append(m.requests, req)
	if err := pause(ctx, t.takes); err != nil {
		return agent.Response{}, err
	}
	return t.Response, t.err
}

func pause(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// box is a sandbox that runs nothing. The command "fix" makes its work pass,
// "crash" breaks it, and a duration takes that long.
type box struct {
	ran   []string
	fixed bool
}

func (b *box) Exec(ctx context.Context, c sandbox.Command) (sandbox.Result, error) {
	command := c.Args[len(c.Args)-1]
	b.ran, b.fixed = append(b.ran, command), b.fixed || command == "fix"
	if command == "crash" {
		return sandbox.Result{}, errors.New("the sandbox is gone")
	}
	d, _ := time.ParseDuration(command)
	return sandbox.Result{Stdout: sandbox.Output{Head: []byte("ran " + command)}}, pause(ctx, d)
}

func (*box) CopyIn(context.Context, string, io.Reader) error  { return errors.ErrUnsupported }
func (*box) CopyOut(context.Context, string, io.Writer) error { return errors.ErrUnsupported }
func (*box) Close(context.Context) error                      { return nil }

type verify func(verifier.Submission) (verifier.Verdict, error)

func (v verify) Verify(_ context.Context, s verifier.Submission) (verifier.Verdict, error) {
	return v(s)
}

func passIfFixed(s verifier.Submission) (verifier.Verdict, error) {
	if s.Sandbox.(*box).fixed {
		return verifier.Verdict{Passed: true, Score: 1}, nil
	}
	return verifier.Verdict{Score: 0.25, Feedback: verifier.WrongOutput, Output: "expected 42"}, nil
}

// meter records what it is asked, and refuses once it has granted its allowance.
type meter struct {
	allowance        int // zero means no end
	waits            time.Duration
	settleErr        error
	reserved, charge []schema.USD
}

func (m *meter) Reserve(ctx context.Context, worst schema.USD) (agent.Settle, error) {
	if m.allowance > 0 && len(m.reserved) == m.allowance {
		return nil, fmt.Errorf("$1 is spent: %w", agent.ErrSpendWall)
	}
	if err := pause(ctx, m.waits); err != nil {
		return nil, err
	}
	m.reserved = append(m.reserved, worst)
	return func(_ schema.Call, charge schema.USD) error {
		m.charge = append(m.charge, charge)
		return m.settleErr
	}, nil
}

func caller(turns ...turn) agent.Caller {
	return agent.Caller{
		Client: &model{turns: turns}, Model: schema.Model{Name: "m", MaxOutputTokens: 200},
		Prices: sheet(), Retry: agent.Retry{Tries: 3, Backoff: 1},
	}
}

func attempt(limits schema.Limits, turns ...turn) agent.Attempt {
	return agent.Attempt{
		ID: "one", Task: &task.Task{Name: "chore", Instruction: "Fix the total."},
		Sandbox: &box{}, Verifier: verify(passIfFixed), Caller: caller(turns...), Limits: limits,
	}
}

// run also checks that an error comes with a fault and with nothing else.
func run(t testing.TB, a agent.Attempt) agent.Result {
	t.Helper()
	result, err := agent.Run(t.Context(), a)
	if fault := result.Row.Stop.Kind() == schema.KindFault; fault != (err != nil) {
		t.Fatalf("the stop %s came with the error %v", result.Row.Stop, err)
	}
	return result
}

func requests(a agent.Attempt) []agent.Request { return a.Caller.Client.(*model).requests }
