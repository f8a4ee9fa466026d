package cli_test

import (
	"context"
	"sync"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
)

var openSandboxes = sync.OnceValues(func() (sandbox.Provider, error) { return namespace.New(namespace.Options{}) })

// backends has real sandboxes and no adapter, so scripts use stand-ins.
var backends = experiment.Backends{
	Sandboxes: func(context.Context, string) (sandbox.Provider, error) { return openSandboxes() },
}
