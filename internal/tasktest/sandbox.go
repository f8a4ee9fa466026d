package tasktest

import (
	"os/exec"
	"sync"
	"testing"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/verifier"
)

var provider = sync.OnceValues(func() (*namespace.Provider, error) { return namespace.New(namespace.Options{}) })

// Sandboxes returns real sandboxes, in which the starter suite's images are the
// host's. It skips the test on a host that cannot isolate.
func Sandboxes(tb testing.TB) verifier.Sandboxes {
	tb.Helper()
	p, err := provider()
	if err != nil {
		tb.Skip(err)
	}
	return verifier.Sandboxes{
		Provider: p,
		Images:   map[string]string{"debian:12-slim": sandbox.HostImage, "buildpack-deps:bookworm-scm": sandbox.HostImage},
	}
}

// Need skips the test unless the host image has the programs.
func Need(tb testing.TB, programs ...string) {
	tb.Helper()
	for _, name := range programs {
		if _, err := exec.LookPath("/usr/bin/" + name); err != nil {
			tb.Skip(err)
		}
	}
}
