package namespace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os/exec"
	"sync"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/clip"
	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/namespace/internal/guest"
)

// A box is a running sandbox.
type box struct {
	provider *Provider
	image    image
	spec     sandbox.Spec
	config   dockerfile.Config
	enforced sandbox.Limits

	dir     string
	init    *exec.Cmd
	control *net.UnixConn

	stopping sync.Once
	files    sync.RWMutex // keeps Close from removing what Fork is copying
	closed   bool
}

func (b *box) Exec(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	if len(cmd.Args) == 0 {
		return sandbox.Result{}, errors.New("the command has no program")
	}
	config := b.config.With(cmd.Dir, cmd.User, cmd.Env)
	stdout, stderr := clip.New(cmd.MaxOutput), clip.New(cmd.MaxOutput)
	c := call{
		request: guest.Request{Op: guest.Exec, Args: cmd.Args, Path: config.WorkDir, User: config.User, Env: config.Env},
		stdin:   cmd.Stdin, stdout: stdout, timeout: cmd.Timeout,
	}
	if !cmd.Combined {
		c.stderr = stderr
	}
	reply, err := b.call(ctx, c)
	return sandbox.Result{ExitCode: reply.ExitCode, TimedOut: reply.Killed && err == nil, Stdout: stdout.Output(), Stderr: stderr.Output()}, err
}

func (b *box) CopyIn(ctx context.Context, dir string, tar io.Reader) error {
	if _, err := b.call(ctx, call{request: guest.Request{Op: guest.CopyIn, Path: b.config.Abs(dir)}, stdin: tar, stdout: io.Discard}); err != nil {
		return fmt.Errorf("copy into %s: %w", dir, err)
	}
	return nil
}

func (b *box) CopyOut(ctx context.Context, path string, tar io.Writer) error {
	reply, err := b.call(ctx, call{request: guest.Request{Op: guest.CopyOut, Path: b.config.Abs(path)}, stdout: tar})
	if reply.NotExist {
		err = fs.ErrNotExist
	}
	if err != nil {
		return fmt.Errorf("copy out of %s: %w", path, err)
	}
	return nil
}

func (b *box) Fork(ctx context.Context, opts sandbox.ForkOptions) (sandbox.Sandbox, error) {
	b.files.RLock()
	defer b.files.RUnlock()
	if b.closed {
		return nil, errors.New("the sandbox is closed")
	}
	spec := b.spec
	spec.Network = opts.Network
	fork, err := b.provider.start(ctx, b.image, spec, b.dir)
	if err != nil {
		return nil, fmt.Errorf("fork the sandbox: %w", err)
	}
	return fork, nil
}

func (b *box) Describe() sandbox.Info {
	return sandbox.Info{Kind: "namespace", ImageDigest: b.image.digest, WorkDir: b.config.WorkDir, Network: b.spec.Network, Enforced: b.enforced}
}

// stop ends every process, and leaves the files.
func (b *box) stop() {
	b.stopping.Do(func() {
		if b.control != nil {
			b.control.Close()
		}
		if b.init != nil {
			_ = b.init.Process.Kill() // it may have seen the socket close
			_ = b.init.Wait()         // being killed is its normal end
		}
	})
}

func (b *box) Close(context.Context) error {
	b.stop()
	b.files.Lock()
	defer b.files.Unlock()
	b.closed = true
	return guest.Remove(b.dir)
}
