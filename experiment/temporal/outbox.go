package temporal

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/assay-eval/assay/internal/pause"
)

const (
	// maxMessages keeps an exchange and its answers far below Temporal's 2 MB for a payload.
	maxMessages = 250

	// sendings is how often a message is sent while its answer is pending.
	sendings = 10

	// longestGap bounds the pause after an exchange, in which the attempts that it
	// answered can catch the next one.
	longestGap = 50 * time.Millisecond
)

// An outbox holds a worker's messages. One exchange at a time goes to each coordinator
// and takes all that has gathered, so the busier the server, the fewer it is sent.
type outbox struct {
	mu      sync.Mutex
	waiting map[string][]letter // by session; it has a key while a goroutine carries them
}

// A letter is a message with its sender.
type letter struct {
	message
	abandoned <-chan struct{}
	answer    chan answer
}

// add reports whether the caller must start to carry the session's letters.
func (b *outbox) add(session string, l letter) (first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = map[string][]letter{}
	}
	waiting, carried := b.waiting[session]
	b.waiting[session] = append(waiting, l)
	return !carried
}

// take returns the letters of the next exchange. With none, the carrying is over.
func (b *outbox) take(session string) []letter {
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting := slices.DeleteFunc(b.waiting[session], func(l letter) bool { return closed(l.abandoned) })
	n := min(len(waiting), maxMessages)
	if b.waiting[session] = waiting[n:]; n == 0 {
		delete(b.waiting, session)
	}
	return waiting[:n]
}

// send returns the answer of the order's coordinator, or the zero answer if that is
// slow, gone, or takes no exchanges.
func (w *runner) send(ctx context.Context, o order, m message) answer {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	for n := 0; n < sendings && o.Session != "" && ctx.Err() == nil; n++ {
		l := letter{m, ctx.Done(), make(chan answer, 1)}
		if w.outbox.add(o.Session, l) {
			go w.carry(o.Coordinator, o.Session)
		}
		select {
		case a := <-l.answer:
			if !a.Pending {
				return a
			}
		case <-ctx.Done():
		}
	}
	return answer{}
}

// carry sends exchanges until no letter is waiting.
func (w *runner) carry(coordinator, session string) {
	for letters := w.outbox.take(session); len(letters) > 0; letters = w.outbox.take(session) {
		e, began := exchange{Session: session}, time.Now()
		for _, l := range letters {
			e.Messages = append(e.Messages, l.message)
		}
		answers, err := w.exchange(coordinator, e)
		if err != nil || len(answers) != len(letters) {
			w.log.Debug("an exchange with the coordinator failed", "error", err)
			answers = make([]answer, len(letters))
		}
		for i, l := range letters {
			l.answer <- answers[i]
		}
		_ = pause.For(w.stopped, min(time.Since(began)/2, longestGap)) // its senders stop too
	}
}

func (w *runner) exchange(coordinator string, e exchange) (answers []answer, err error) {
	ctx, cancel := context.WithTimeout(w.stopped, exchangeTimeout)
	defer cancel()
	run, err := w.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: coordinator + "/exchange/" + rand.Text(), TaskQueue: coordinator, WorkflowExecutionTimeout: exchangeTimeout,
	}, exchangeName, e)
	if err != nil {
		return nil, err
	}
	err = run.Get(ctx, &answers)
	return answers, err
}
