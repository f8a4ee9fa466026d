package sandboxtest_test

import (
	"testing"

	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/sandbox/sandboxtest"
)

func ExampleRun() {
	// The body of a back end's test function:
	_ = func(t *testing.T) {
		provider, err := namespace.New(namespace.Options{})
		if err != nil {
			t.Skip(err)
		}
		defer provider.Close()
		sandboxtest.Run(t, sandboxtest.Config{Provider: provider})
	}
}
