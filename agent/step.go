package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay-eval/assay/schema"
)

// maxRejections is how many requests the provider may reject between two replies.
// They are no steps, so nothing else would stop an agent that repeats one.
const maxRejections = 16

var errNotWorking = errors.New("the agent has submitted, so it may make no call")

// step is [Session.Step], but for writing the request to the trajectory.
func (l *loop) step(ctx context.Context, call func(context.Context) (Exchange, error)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.working.Load() {
		return errNotWorking
	}
	l.clock.stop()
	defer l.clock.start(l.interrupt)
	switch {
	case l.end != nil:
		return l.end
	case l.clock.out():
		return l.stop(&StopError{Stop: schema.StopWallClock})
	case l.tally.OutOfSteps():
		return l.stop(&StopError{Stop: schema.StopStepCap})
	}
	l.changes.afterStep(ctx, l.current)

	l.calling.Store(int64(l.tally.Steps() + 1))
	ex, err := call(ctx)
	l.calling.Store(0)
	for _, c := range ex.Calls {
		c.Step = l.tally.Steps() + 1
		l.row.Calls = append(l.row.Calls, c)
	}
	switch {
	case err != nil:
		return l.unanswered(ex, err)
	case len(ex.Calls) == 0:
		return l.stop(&StopError{schema.StopHarnessFault, errors.New("the agent took a step with no record of its call")})
	}
	l.answered(ex.Reply, ex.Calls[len(ex.Calls)-1])
	if end := l.overLimit(); end != nil {
		l.current.Extra.NotRun = string(end.Stop)
		return l.stop(end)
	}
	return nil
}

// call sends a request to the attempt's own model, whose prompt is at most that
// many tokens.
func (l *loop) call(ctx context.Context, req Request, prompt int64) (Exchange, error) {
	ex, err := l.caller.call(ctx, req, l.tally.Steps()+1, prompt)
	return Exchange{Request: req, Reply: ex.reply, Calls: ex.calls}, err
}

// stop ends the attempt while the agent is at work.
func (l *loop) stop(end *StopError) error {
	l.end = end
	l.interrupt(end)
	return end
}

// answered books a reply.
func (l *loop) answered(reply Response, call schema.Call) {
	l.tally.Add(call)
	l.rejections = 0
	l.clock.add(call.Seconds)
	effort := ""
	if call.Model == "" {
		l.failure, effort = nil, l.Caller.Model.Effort
	}
	l.current = l.trajectory.addReply(reply.Message, call, effort)
}

// unanswered ends the attempt, unless another request could do better: an agent
// may shorten its conversation, leave out what was rejected, or ask again for a
// tool call that the server could not read.
func (l *loop) unanswered(ex Exchange, err error) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok || !slices.Contains([]Class{ContextOverflow, Invalid, MalformedCall}, failure.Class) {
		return l.stop(l.failed(err))
	}
	if len(ex.Calls) == 0 { // it was never sent, since agents may not ask for it
		l.trajectory.note("A request was refused: " + failure.Message)
		return err
	}
	if l.rejections++; l.rejections >= maxRejections {
		return l.stop(l.failed(err))
	}
	if ex.Calls[0].Model == "" {
		l.failure = err
	} else {
		l.trajectory.note(fmt.Sprintf("A call to %s failed: %s", ex.Calls[0].Model, failure.Message))
	}
	return err
}

// overLimit reports a reply that came too dear or too late to be acted on.
func (l *loop) overLimit() *StopError {
	if stop, overrun, cause := l.tally.OverSpent(); stop != "" {
		l.row.Cost.Overrun = overrun
		return &StopError{stop, cause}
	}
	if l.clock.out() {
		return &StopError{Stop: schema.StopWallClock}
	}
	return nil
}

// A stepMeter lets through only the calls of a step, and settles them under its
// number. Any other would be paid for, and be missing from the row.
type stepMeter struct {
	Meter
	loop *loop
}

func (m stepMeter) Reserve(ctx context.Context, worst schema.USD) (Settle, error) {
	step := int(m.loop.calling.Load())
	if step == 0 {
		return nil, errors.New("an agent must make its calls inside Session.Step")
	}
	settle, err := m.Meter.Reserve(ctx, worst)
	if err != nil {
		return nil, err
	}
	return func(call schema.Call, charge schema.USD) error {
		call.Step = step
		return settle(call, charge)
	}, nil
}

// A clock counts an agent's own time, against a limit that may be zero for none.
type clock struct {
	limit, used time.Duration
	started     time.Time
	alarm       *time.Timer
}

// start sets the clock going, and interrupts the agent if it then runs out.
func (c *clock) start(interrupt context.CancelCauseFunc) {
	if c.started = time.Now(); c.limit > 0 {
		c.alarm = time.AfterFunc(c.limit-c.used, func() { interrupt(&StopError{Stop: schema.StopWallClock}) })
	}
}

func (c *clock) stop() {
	if c.used += time.Since(c.started); c.alarm != nil {
		c.alarm.Stop()
	}
}

func (c *clock) add(seconds float64) {
	c.used += time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
}

func (c *clock) out() bool { return c.limit > 0 && c.used >= c.limit }
