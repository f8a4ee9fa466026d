package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

var errInterrupted = errors.New("interrupted")

// interruptible is for work that has sandboxes to close or spend to record. It
// ends the context at the first signal, calls stopping, and lets a second signal
// end the process, which loses nothing either. All other work is left to die at
// the first.
func interruptible(ctx context.Context, stopping func()) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-signals:
			// A terminal that closes hangs up twice, and takes any pipe's reader with it.
			signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
			cancel(errInterrupted)
			stopping()
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(nil) }
}

func (e Env) sayStopping() { fmt.Fprintln(e.Stderr, "stopping") }
