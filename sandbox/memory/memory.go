// Package memory is a fake sandbox for tests of agents and verifiers. It keeps its
// files in memory, and hands each command to a function of yours, so it runs on
// any system and starts no process.
//
// It isolates nothing and enforces no limit. It keeps links, and follows none.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"sync"

	"github.com/assay-eval/assay/sandbox"
)

// Provider starts fake sandboxes, whatever the image. The zero value is ready.
type Provider struct {
	// Files is the text of the files that each sandbox starts with. A relative
	// name starts at the working folder, which is /app unless the Spec names one.
	Files map[string]string

	// Exec stands in for every command, and may be called concurrently. Without
	// it, each exits with 127.
	Exec func(context.Context, *Sandbox, sandbox.Command) (sandbox.Result, error)
}

// Start implements [sandbox.Provider]. It returns a [*Sandbox].
func (p Provider) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if spec.StrictLimits && spec.Limits != (sandbox.Limits{}) {
		return nil, errors.New("a sandbox in memory enforces no limit: unset StrictLimits")
	}
	s := &Sandbox{provider: p, info: sandbox.Info{Kind: "memory", WorkDir: path.Join("/", cmp.Or(spec.WorkDir, "/app")), Network: spec.Network}}
	s.files = map[string]file{"/": folder}
	err := s.put(s.info.WorkDir, folder)
	for name, text := range p.Files {
		err = cmp.Or(err, s.WriteFile(name, []byte(text)))
	}
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	return s, nil
}

// Sandbox is a fake [sandbox.Sandbox], which can fork and describe itself.
type Sandbox struct {
	provider Provider
	info     sandbox.Info

	mu    sync.Mutex
	files map[string]file // by absolute path; nil once closed
}

// Exec implements [sandbox.Sandbox].
func (s *Sandbox) Exec(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	if _, err := s.snapshot(ctx); err != nil {
		return sandbox.Result{}, err
	}
	if s.provider.Exec == nil {
		return sandbox.Result{ExitCode: 127}, nil
	}
	return s.provider.Exec(ctx, s, cmd)
}

// Fork implements [sandbox.Forker].
func (s *Sandbox) Fork(ctx context.Context, opts sandbox.ForkOptions) (sandbox.Sandbox, error) {
	files, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	fork := &Sandbox{provider: s.provider, info: s.info, files: files}
	fork.info.Network = opts.Network
	return fork, nil
}

// Describe implements [sandbox.Describer].
func (s *Sandbox) Describe() sandbox.Info { return s.info }

// Close implements [sandbox.Sandbox].
func (s *Sandbox) Close(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = nil
	return nil
}

var errClosed = fmt.Errorf("the sandbox is closed: %w", fs.ErrClosed)

// snapshot returns the files as they are now. A file's bytes never change, so
// they can be shared.
func (s *Sandbox) snapshot(ctx context.Context) (map[string]file, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		return nil, errClosed
	}
	return maps.Clone(s.files), context.Cause(ctx)
}
