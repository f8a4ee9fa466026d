package temporal

import (
	"context"
	"errors"
	"time"
)

// exchangeHold is how long the answers that are ready wait for the rest of their exchange.
const exchangeHold = 200 * time.Millisecond

var errNotYet = errors.New("no answer yet")

// grant is the activity that answers a worker's request.
func (co *coordinator) grant(ctx context.Context, r request) (grant, error) {
	a, ok := co.accounts.Load(r.Attempt)
	if !ok {
		co.mu.Lock()
		defer co.mu.Unlock()
		if co.packages == nil {
			return grant{}, errNotYet // Resume may be about to name it
		}
		return grant{Refusal: failureOf(errGivenUp)}, nil
	}
	c := a.(*account).claim(r)
	select {
	case <-c.answered:
		return c.grant, nil
	case <-time.After(grantTry / 2):
	case <-ctx.Done():
	}
	return grant{}, errNotYet // the claim keeps its place in the wall's queue
}

// exchange is the activity that answers a worker's messages. It may be given any of
// them twice, and its answers may never arrive.
func (co *coordinator) exchange(ctx context.Context, e exchange) ([]answer, error) {
	answers := make([]answer, len(e.Messages))
	if e.Session != co.session {
		// Only the process that it was meant for can tell a request that the worker has
		// given up on, and since replaced, from a new one.
		return answers, nil
	}
	replies := make([]reply, len(e.Messages))
	for i, m := range e.Messages {
		replies[i] = co.receive(m)
	}
	ctx, cancel := context.WithTimeout(ctx, exchangeHold)
	defer cancel()
	for i, r := range replies {
		if r.ready == nil {
			continue
		}
		select {
		case <-r.ready:
		case <-ctx.Done():
		}
		if answers[i].Pending = !closed(r.ready); !answers[i].Pending {
			answers[i] = r.answer()
		}
	}
	return answers, nil
}

// A reply is an answer on its way. The zero reply stands for the zero answer.
type reply struct {
	ready  <-chan struct{}
	answer func() answer
}

func (co *coordinator) receive(m message) reply {
	if m.Request != nil {
		if a, ok := co.accounts.Load(m.Request.Attempt); ok {
			c := a.(*account).claim(*m.Request)
			return reply{c.answered, func() answer { return answer{Grant: &c.grant} }}
		}
	} else if s, ok := co.slots.Load(m.Slot); ok && m.Done != nil {
		if free := s.(*slot).offer(*m.Done); free != nil {
			return reply{free.answered, func() answer { return answer{Next: free.next} }}
		}
	}
	return reply{}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
