package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/assay-eval/assay/internal/retry"
)

// Retry says how long a [Caller] waits for a reply and how it retries
// transient failures. A zero field takes its default.
type Retry struct {
	// Tries is the most requests for one reply, the first included. The default
	// is 8.
	Tries int `json:"tries,omitzero"`

	// Backoff is the first wait between tries, one second by default. Each later
	// one doubles, up to 64 times the first, less up to half at random. A
	// provider's Retry-After lengthens a wait, and one beyond 15 minutes ends the
	// retries.
	Backoff time.Duration `json:"backoff_ns,omitzero"`

	// A request has hung when none of its reply arrives for Silence (10 minutes
	// by default), or when it lasts longer than Timeout (2 hours).
	Silence time.Duration `json:"silence_ns,omitzero"`
	Timeout time.Duration `json:"timeout_ns,omitzero"`
}

const (
	maxDoublings  = 6
	maxRetryAfter = 15 * time.Minute
)

func (r Retry) withDefaults() Retry {
	return Retry{
		Tries:   cmp.Or(r.Tries, 8),
		Backoff: cmp.Or(r.Backoff, time.Second),
		Silence: cmp.Or(r.Silence, 10*time.Minute),
		Timeout: cmp.Or(r.Timeout, 2*time.Hour),
	}
}

// do repeats an operation for as long as it fails with a transient [*Error].
func (r Retry) do(ctx context.Context, log *slog.Logger, operation func() error) error {
	return retry.Policy{
		Tries: r.Tries, Backoff: r.Backoff, Doublings: maxDoublings,
		Transient: func(err error) (time.Duration, bool) {
			failure, ok := errors.AsType[*Error](err)
			if !ok {
				return 0, false
			}
			return failure.RetryAfter, failure.Class == Transient && failure.RetryAfter <= maxRetryAfter
		},
		Waiting: func(try int, wait time.Duration, err error) {
			log.WarnContext(ctx, "retrying a model call", "code", "call_retried", "try", try, "wait", wait, "error", err)
		},
	}.Do(ctx, operation)
}

// send makes one request, and gives it up if it hangs.
func (r Retry) send(ctx context.Context, client ModelClient, req Request) (Response, *Error) {
	callCtx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	watchdog := time.AfterFunc(r.Silence, cancel)
	defer watchdog.Stop()
	alive := req.Alive
	req.Alive = func() {
		watchdog.Reset(r.Silence)
		if alive != nil {
			alive()
		}
	}

	reply, err := client.Complete(callCtx, req)
	if err == nil {
		return reply, nil
	}
	failure, classified := errors.AsType[*Error](err)
	if !classified {
		failure = &Error{Class: Invalid, Message: err.Error()}
	}
	switch {
	case ctx.Err() != nil:
		return reply, &Error{Class: interrupted, Unbilled: failure.Unbilled}
	case callCtx.Err() != nil:
		message := fmt.Sprintf("the provider hung: it was silent for %v, or took more than %v", r.Silence, r.Timeout)
		return reply, &Error{Class: Transient, Message: message, Unbilled: failure.Unbilled}
	}
	return reply, failure
}
