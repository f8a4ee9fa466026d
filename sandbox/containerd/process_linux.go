package containerd

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"time"

	"github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/pkg/cio"
	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/assay-eval/assay/sandbox/internal/engine"
)

func (c *container) pipes(stdin io.Reader, stdout, stderr io.Writer) cio.Creator {
	return cio.NewCreator(cio.WithStreams(stdin, stdout, stderr), cio.WithFIFODir(c.dir))
}

func (c *container) Start(ctx context.Context, in io.Reader, out io.WriteCloser) error {
	ctx = c.scope(ctx)
	task, err := c.record.NewTask(ctx, c.pipes(in, out, out))
	if err != nil {
		return err
	}
	go func() {
		task.IO().Wait()
		_ = errors.Join(task.IO().Close(), out.Close())
	}()
	if err := task.Start(ctx); err != nil {
		return err
	}
	c.task = task
	return nil
}

func (c *container) Run(ctx context.Context, p engine.Process) (int, error) {
	ctx = c.scope(ctx)
	input := &notifier{Reader: p.Stdin, ended: make(chan struct{})}
	if p.Stdin != nil {
		p.Stdin = input
	}
	process, err := c.spawn(ctx, p)
	if err != nil {
		return 0, err
	}
	defer discard(ctx, process)
	exited, err := process.Wait(ctx)
	if err != nil {
		return 0, err
	}
	var status client.ExitStatus
	select {
	case status = <-exited:
	case <-input.ended:
		// The shim holds the input open too. It refuses once the process has ended.
		_ = process.CloseIO(ctx, client.WithStdinCloser)
		status = <-exited
	}
	drained := make(chan struct{})
	go func() {
		process.IO().Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(2 * time.Second): // another process holds the streams
	}
	return int(status.ExitCode()), status.Error()
}

func (c *container) spawn(ctx context.Context, p engine.Process) (client.Process, error) {
	caps := engine.Capabilities()
	spec := &specs.Process{
		Args: p.Args, Env: p.Env, Cwd: "/", NoNewPrivileges: true,
		User:         specs.User{UID: p.User.UID, GID: p.User.GID, AdditionalGids: append([]uint32{p.User.GID}, p.User.Groups...)},
		Capabilities: &specs.LinuxCapabilities{Bounding: caps},
	}
	if p.User.UID == 0 {
		spec.Capabilities.Permitted, spec.Capabilities.Effective = caps, caps
	}
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	if err := ctx.Err(); err != nil {
		return nil, err // it may have been removed
	}
	process, err := c.task.Exec(ctx, rand.Text(), spec, c.pipes(p.Stdin, p.Stdout, p.Stderr))
	if err != nil {
		return nil, err
	}
	if err := process.Start(ctx); err != nil {
		discard(ctx, process)
		return nil, err
	}
	return process, nil
}

// discard frees what a process holds. If that fails, it goes with its container.
func discard(ctx context.Context, process client.Process) {
	_, _ = process.Delete(ctx)
	process.IO().Cancel()
	_ = process.IO().Close()
}

// A notifier tells when its reader has ended.
type notifier struct {
	io.Reader
	ended chan struct{}
}

func (n *notifier) Read(p []byte) (int, error) {
	count, err := n.Reader.Read(p)
	if count > 0 {
		return count, nil // the end counts only once these have been passed on
	}
	if err != nil {
		close(n.ended)
	}
	return 0, err
}
