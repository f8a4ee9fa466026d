package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/schema"
)

// maxStrikes is how many replies in a row may be unusable.
const maxStrikes = 3

// An ending is why the loop stops. A nil ending means that it goes on.
type ending struct {
	stop  schema.Stop
	cause error
}

// run is the repair loop. The order of its checks is a contract, written out in
// the package comment: rows are truncated to lower limits by it.
func (l *loop) run(ctx context.Context) *ending {
	for {
		if l.Limits.Steps > 0 && l.steps >= l.Limits.Steps {
			return &ending{stop: schema.StopStepCap}
		}
		if end := l.step(ctx); end != nil {
			return end
		}
		if l.outOfTime() {
			return &ending{stop: schema.StopWallClock}
		}
		if window := l.Caller.Model.ContextLimit; window > 0 && l.counted >= window {
			return &ending{stop: schema.StopContextLimit}
		}
	}
}

// step buys one reply and acts on it.
func (l *loop) step(ctx context.Context) *ending {
	reply, end := l.ask(ctx)
	if end != nil {
		return end
	}
	if end := l.overLimit(); end != nil {
		l.current.Extra.NotRun = string(end.stop)
		return end
	}
	switch {
	case reply.Truncated:
		return l.discard(reply.Message, l.prompts.CutOff, schema.StopOutputCap)
	case reply.Malformed:
		return l.discard(reply.Message, l.prompts.Unreadable, schema.StopMalformed)
	case len(reply.Message.Calls) > 0:
		return l.act(ctx, reply.Message)
	}
	return l.submit(ctx, reply.Message)
}

// ask calls the model and books what that cost.
func (l *loop) ask(ctx context.Context) (Response, *ending) {
	ex, err := l.caller.call(ctx, l.request, l.steps+1, l.promptBound())
	l.row.Calls = append(l.row.Calls, ex.calls...)
	if err != nil {
		return Response{}, l.failed(err)
	}
	l.steps++
	l.clock += ex.took
	l.spend = l.spend.Add(ex.cost)
	if ex.unpriced != nil {
		l.unpriced = ex.unpriced
	}
	l.counted, l.sent = ex.reply.Usage.Or(schema.Usage{}).Total(), len(l.request.Messages)
	l.current = l.trajectory.addReply(ex.reply.Message, ex.calls[len(ex.calls)-1], l.Caller.Model.Effort)
	return ex.reply, nil
}

// failed says whose fault a failed call was.
func (l *loop) failed(err error) *ending {
	failure, _ := errors.AsType[*Error](err)
	switch {
	case failure != nil && failure.Class == Refusal:
		return &ending{schema.StopRefused, err}
	case failure != nil && failure.Class == ContextOverflow && l.steps > 0:
		return &ending{schema.StopContextLimit, err}
	case failure != nil && failure.Class == ContextOverflow:
		return &ending{schema.StopHarnessFault, fmt.Errorf("the task and the output limit alone do not fit the model's context: %w", err)}
	}
	return &ending{stopFor(err, schema.StopHarnessFault), err}
}

// overLimit reports a reply that came too dear or too late to be acted on.
func (l *loop) overLimit() *ending {
	limit, capped := l.Limits.USD.Get()
	over := capped && !limit.IsZero() && limit.Less(l.spend)
	switch {
	case over && l.unpriced != nil:
		// The spend is only an upper bound, which must not fail a model.
		return &ending{schema.StopHarnessFault, fmt.Errorf("the dollar limit cannot be applied: %w", l.unpriced)}
	case over:
		l.row.Cost.Overrun = l.spend.Sub(limit)
		return &ending{stop: schema.StopDollarCap}
	case l.outOfTime():
		return &ending{stop: schema.StopWallClock}
	}
	return nil
}

// discard answers a reply that cannot be acted on. Only its text stays in the
// conversation, since providers reject half a call or half a signed thought.
func (l *loop) discard(reply Message, sentence string, stop schema.Stop) *ending {
	l.current.Extra.NotRun = string(stop)
	if end := l.strike(stop); end != nil {
		return end
	}
	l.tell(Message{Role: Assistant, Text: reply.Text}, sentence)
	return nil
}

func (l *loop) strike(stop schema.Stop) *ending {
	if l.strikes++; l.strikes >= maxStrikes {
		return &ending{stop: stop}
	}
	return nil
}

// act runs a reply's tool calls, in order.
func (l *loop) act(ctx context.Context, reply Message) *ending {
	results, understood, err := l.runTools(ctx, reply.Calls)
	l.changes.afterStep(ctx, l.current)
	switch {
	case err != nil && l.outOfTime():
		return &ending{stop: schema.StopWallClock}
	case err != nil:
		return &ending{schema.StopSandboxFault, err}
	}
	l.request.Messages = append(l.request.Messages, reply, Message{Role: User, Results: results})
	if !understood {
		return l.strike(schema.StopMalformed)
	}
	l.strikes = 0
	return nil
}

func (l *loop) runTools(ctx context.Context, calls []ToolCall) (results []ToolResult, understood bool, err error) {
	start := time.Now()
	defer func() { l.clock += time.Since(start) }()
	if l.Task.Agent.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, l.Task.Agent.Timeout-l.clock)
		defer cancel()
	}
	for _, call := range calls {
		res, err := l.prompts.Tools.Call(ctx, &l.workspace, call.Name, call.Arguments)
		if err != nil {
			return nil, false, err
		}
		understood = understood || !res.Malformed
		results = append(results, ToolResult{CallID: call.ID, Name: call.Name, Content: res.Content, IsError: res.Failed})
		l.current.Observation.Results = append(l.current.Observation.Results, atif.Result{CallID: call.ID, Content: res.Content})
	}
	return results, understood, nil
}

// submit has the work verified, and tells the model only the class of a
// rejection.
func (l *loop) submit(ctx context.Context, reply Message) *ending {
	l.strikes = 0
	l.changes.beforeVerifying(ctx)
	verdict, err := l.verify(ctx)
	if err != nil {
		return &ending{stopFor(err, schema.StopVerifierFault), err}
	}
	switch n := l.checkpoint(verdict); {
	case verdict.Passed:
		return &ending{stop: schema.StopPassed}
	case l.Limits.Submissions == 1:
		return &ending{stop: schema.StopFailed}
	case l.Limits.Submissions == n:
		return &ending{stop: schema.StopSubmissionCap}
	}
	l.tell(reply, verdict.Feedback.Sentence())
	return nil
}

// tell adds a reply and our answer to the conversation.
func (l *loop) tell(reply Message, sentence string) {
	l.request.Messages = append(l.request.Messages, reply, Message{Role: User, Text: sentence})
	l.trajectory.add("user", sentence)
}

func (l *loop) outOfTime() bool { return l.Task.Agent.Timeout > 0 && l.clock >= l.Task.Agent.Timeout }

func (l *loop) promptBound() int64 {
	if l.counted == 0 {
		return promptBound(l.request)
	}
	return grownBound(l.counted, l.request.Messages[l.sent:])
}
