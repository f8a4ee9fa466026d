package proxy

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// step waits for the request's turn, makes its call, and returns the reply
// if the agent may have it. Only that wait ends with the client's context.
func (p *Proxy) step(client context.Context, req *request) (held reply, err error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-client.Done():
	}
	if err := cmp.Or(client.Err(), p.shut()); err != nil {
		return held, err
	}
	failure := errors.New("the step made no call")
	call := func(ctx context.Context) (ex agent.Exchange, _ error) {
		ex, held, failure = p.callWithinLimits(ctx, req)
		return ex, failure
	}
	if p.opts.Step == nil {
		_, err = call(p.ctx)
	} else {
		err = p.opts.Step(p.ctx, call)
	}
	return held, cmp.Or(err, failure)
}

// callWithinLimits makes the call unless an earlier one was the last.
func (p *Proxy) callWithinLimits(ctx context.Context, req *request) (ex agent.Exchange, held reply, err error) {
	if err = p.Err(); err != nil {
		return ex, held, err
	}
	if p.tally.OutOfSteps() {
		err = &agent.StopError{Stop: schema.StopStepCap}
	} else if ex, held, err = p.call(ctx, req); err == nil {
		p.count(ex)
		if stop, _, cause := p.tally.OverSpent(); stop != "" {
			err = &agent.StopError{Stop: stop, Cause: cause}
		}
	}
	p.locked(func() {
		p.calls = append(p.calls, ex.Calls...)
		if _, curable := requestFault(err); !curable {
			p.end = err
		}
	})
	return ex, held, err
}

// call reserves, sends, retries and settles.
func (p *Proxy) call(ctx context.Context, req *request) (ex agent.Exchange, held reply, err error) {
	if req.refusal != nil {
		return ex, held, req.refusal
	}
	label := labeller{Meter: p.opts.Meter, step: p.tally.Steps() + 1}
	if req.model.Name != p.opts.Model.Name {
		label.model = req.model.Name
	}
	upstream := &forwarder{conn: p.conn, redact: p.secretKey, req: req}
	caller := agent.Caller{Client: upstream, Model: req.model, Prices: p.opts.Prices, Retry: p.opts.Retry, Logger: p.opts.Logger}
	if p.opts.Meter != nil {
		caller.Meter = label
	}
	p.matchResults(req.said.Messages)
	ex.Request = req.said
	ex.Request.MaxPromptTokens += p.reasoning
	ex.Reply, ex.Calls, err = caller.Call(ctx, ex.Request)
	for i, c := range ex.Calls {
		ex.Calls[i] = label.on(c)
	}
	return ex, upstream.reply, err
}

// count books an answered call.
func (p *Proxy) count(ex agent.Exchange) {
	p.tally.Add(ex.Calls[len(ex.Calls)-1])
	// Reasoning goes back to a provider as an ID or a signature, which can be far
	// shorter than the tokens that it stands for.
	usage := ex.Reply.Usage.Or(schema.Usage{})
	p.reasoning += usage.Reasoning.Or(usage.Output)
	if calls := ex.Reply.Message.Calls; len(calls) > 0 {
		p.pending = calls
	}
}

// matchResults gives the newest tool results the IDs under which their calls were
// reported. Where a provider names no call, we and the agent each make a name up.
func (p *Proxy) matchResults(messages []agent.Message) {
	from := len(messages)
	for from > 0 && messages[from-1].Role != agent.Assistant {
		from--
	}
	open := slices.Clone(p.pending)
	for _, m := range messages[from:] {
		for i, r := range m.Results {
			at := slices.IndexFunc(open, func(c agent.ToolCall) bool { return c.ID == r.CallID })
			if at < 0 {
				at = slices.IndexFunc(open, func(c agent.ToolCall) bool { return c.Name == r.Name })
			}
			if at >= 0 {
				m.Results[i].CallID = open[at].ID
				open = slices.Delete(open, at, at+1)
			}
		}
	}
}

// A labeller puts on a call's record what an agent.Caller does not know, before the
// meter stores it.
type labeller struct {
	spend.Meter
	step  int
	model string // set for a side call
}

func (l labeller) on(c schema.Call) schema.Call {
	c.Step, c.Model = l.step, l.model
	return c
}

func (l labeller) Reserve(ctx context.Context, worst schema.USD) (spend.Settle, error) {
	settle, err := l.Meter.Reserve(ctx, worst)
	if err != nil {
		return nil, err
	}
	return func(c schema.Call, charge schema.USD) error { return settle(l.on(c), charge) }, nil
}
