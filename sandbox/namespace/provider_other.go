//go:build !linux

package namespace

import (
	"context"
	"errors"

	"github.com/assay-eval/assay/sandbox"
)

var errNotLinux = errors.New(`the namespace sandbox needs Linux: use kind = "docker"`)

// Provider starts namespace sandboxes.
type Provider struct{}

// New fails on every system but Linux.
func New(Options) (*Provider, error) { return nil, errNotLinux }

// Start implements [sandbox.Provider].
func (*Provider) Start(context.Context, sandbox.Spec) (sandbox.Sandbox, error) {
	return nil, errNotLinux
}

// Sweep implements [sandbox.Sweeper].
func (*Provider) Sweep(context.Context, string) error { return errNotLinux }
