//go:build !linux

package namespace

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay-eval/assay/internal/errkind"
	"github.com/assay-eval/assay/sandbox"
)

var errNotLinux = errkind.Mark(sandbox.ErrUnavailable, fmt.Errorf(`the namespace sandbox needs Linux; use the sandbox kind "docker", which serves Docker Desktop, Colima and Podman: %w`, errors.ErrUnsupported))

// A Provider starts sandboxes, on Linux only.
type Provider struct{}

// New returns an error that says what to use on this system.
func New(Options) (*Provider, error) { return nil, errNotLinux }

// Start returns the same error as New.
func (*Provider) Start(context.Context, sandbox.Spec) (sandbox.Sandbox, error) {
	return nil, errNotLinux
}

// Sweep returns the same error as New.
func (*Provider) Sweep(context.Context, string) error { return errNotLinux }

// Cached returns the same error as New.
func (*Provider) Cached(context.Context) ([]sandbox.CacheEntry, error) { return nil, errNotLinux }

// Evict returns the same error as New.
func (*Provider) Evict(context.Context, sandbox.CacheEntry) error { return errNotLinux }

// Capacity returns zero.
func (*Provider) Capacity() (sandboxes int, limit string) { return 0, "the system is not Linux" }

// Warm does nothing.
func (*Provider) Warm(context.Context) {}

// Close does nothing.
func (*Provider) Close() error { return nil }
