package spend

import (
	"context"
	"errors"

	"github.com/assay-eval/assay/schema"
)

// A Meter stands between a program and the money that it may spend. It is safe
// for concurrent use.
type Meter interface {
	// Reserve sets aside the most that one request can cost, before it is sent.
	// It may block, and no attempt's clock runs while it does. It refuses with an
	// error that matches [ErrWall]. After any error, nothing is sent.
	Reserve(ctx context.Context, worst schema.USD) (Settle, error)
}

// Settle replaces a reservation by what the call is charged, which [Try] works
// out. It is called exactly once, even if the context has ended, and before
// anything acts on the reply.
type Settle func(call schema.Call, charge schema.USD) error

// ErrWall is what a [Meter]'s error matches when it cannot afford a call.
var ErrWall = errors.New("the run's spending limit is reached")
