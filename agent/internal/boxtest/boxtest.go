// Package boxtest starts real sandboxes for tests.
package boxtest

import (
	"context"
	"sync"
	"testing"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

var open = sync.OnceValues(func() (*namespace.Provider, error) { return namespace.New(namespace.Options{}) })

// Start returns a sandbox for the task that lasts as long as the test. It skips
// the test on a host that cannot isolate.
func Start(tb testing.TB, t *task.Task) sandbox.Sandbox {
	tb.Helper()
	provider, err := open()
	if err != nil {
		tb.Skip(err)
	}
	box, err := verifier.Sandboxes{Provider: provider}.Start(tb.Context(), t)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := box.Close(context.Background()); err != nil {
			tb.Error(err)
		}
	})
	return box
}
