//go:build linux

package namespace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/clip"
	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

func (b *box) Exec(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	return b.Launch(ctx, cmd, func() {})
}

// Launch counts on the helper taking requests in order.
func (b *box) Launch(ctx context.Context, cmd sandbox.Command, begun func()) (sandbox.Result, error) {
	req, err := b.request(ctx, cmd)
	if err != nil {
		return sandbox.Result{}, err
	}
	endTurn, err := b.provider.commands.take(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer endTurn()
	s, err := openStreams(cmd)
	if err != nil {
		return sandbox.Result{}, withLimit(err)
	}
	c, err := b.call(req, s.theirs[0], s.theirs[1], s.theirs[len(s.theirs)-1])
	s.release()
	var result sandbox.Result
	if err == nil {
		begun()
		result, err = b.wait(ctx, c, req.Tag, cmd.Timeout)
	}
	return result, cmp.Or(err, s.finish(&result))
}

func (b *box) request(ctx context.Context, cmd sandbox.Command) (*helper.Request, error) {
	if len(cmd.Args) == 0 {
		return nil, errors.New("the command has no program to run")
	}
	config := b.defaults.With(dockerfile.Config{Env: cmd.Env, WorkDir: cmd.Dir, User: cmd.User})
	user, err := b.user(ctx, config.User)
	if _, ok := config.Env["HOME"]; !ok {
		config.Env["HOME"] = user.Home
	}
	return &helper.Request{
		Op: helper.OpExec, Tag: int(b.commands.Add(1)), Path: config.WorkDir,
		Args: cmd.Args, Env: dockerfile.Environ(config.Env), UID: user.UID, GID: user.GID, Groups: user.Groups,
	}, cmp.Or(ctx.Err(), err)
}

// wait returns when the command has ended or has been killed, with all that it started.
func (b *box) wait(ctx context.Context, c *call, tag int, timeout time.Duration) (result sandbox.Result, err error) {
	defer c.close()
	limited := ctx
	if timeout > 0 {
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	killed := make(chan error, 1)
	stop := context.AfterFunc(limited, func() { killed <- b.order(helper.Request{Op: helper.OpKill, Tag: tag}) })
	result.ExitCode, err = b.reply(c)
	if stop() {
		return result, err
	}
	killErr := <-killed
	result.TimedOut = ctx.Err() == nil
	return result, cmp.Or(ctx.Err(), err, killErr)
}

// streams is a command's pipes. The host holds their other ends itself, so no
// output passes through the helper.
type streams struct {
	theirs   []int // input, output and, unless combined, error
	stdin    *os.File
	inputErr chan error
	outputs  []*capture
}

func openStreams(cmd sandbox.Command) (*streams, error) {
	s := &streams{inputErr: make(chan error, 1)}
	for i := 0; i < 2 || i == 2 && !cmd.Combined; i++ {
		var fds [2]int
		if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
			s.release()
			return nil, errors.Join(os.NewSyscallError("pipe", err), s.finish(new(sandbox.Result)))
		}
		_ = unix.Fchmod(fds[0], 0o666) // lets any user open /dev/stdout
		if i > 0 {
			s.theirs, s.outputs = append(s.theirs, fds[1]), append(s.outputs, newCapture(fds[0], cmd.MaxOutput))
		} else if s.theirs = append(s.theirs, fds[0]); cmd.Stdin == nil {
			_ = unix.Close(fds[1])
		} else {
			s.stdin = pollable(fds[1])
			go s.feed(cmd.Stdin)
		}
	}
	return s, nil
}

func (s *streams) feed(input io.Reader) {
	defer s.stdin.Close()
	// A command need not read its input.
	if _, err := io.Copy(s.stdin, input); err != nil && !errors.Is(err, unix.EPIPE) && !errors.Is(err, os.ErrClosed) {
		s.inputErr <- err
	}
}

func (s *streams) release() {
	for _, fd := range s.theirs {
		_ = unix.Close(fd)
	}
}

func (s *streams) finish(result *sandbox.Result) error {
	if s.stdin != nil {
		_ = s.stdin.Close()
	}
	into := []*sandbox.Output{&result.Stdout, &result.Stderr}
	for i, c := range s.outputs {
		*into[i] = c.finish()
	}
	select {
	case err := <-s.inputErr:
		return err
	default:
		return nil
	}
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// A capture reads one output stream.
type capture struct {
	pipe *os.File
	kept *clip.Buffer
	done chan struct{}
}

func newCapture(fd, limit int) *capture {
	c := &capture{pollable(fd), clip.New(limit), make(chan struct{})}
	go c.read(fd)
	return c
}

func (c *capture) read(fd int) {
	defer c.pipe.Close()
	buf := buffers.Get().(*[64 << 10]byte)
	_, err := io.CopyBuffer(c.kept, struct{ io.Reader }{c.pipe}, buf[:])
	buffers.Put(buf)
	if err == nil {
		close(c.done)
		return
	}
	// The command has ended, so all that it wrote is in the pipe by now.
	_ = c.pipe.SetReadDeadline(time.Time{})
	if n, _ := unix.IoctlGetUint32(fd, unix.TIOCINQ); n > 0 {
		rest := make([]byte, n)
		got, _ := unix.Read(fd, rest)
		_, _ = c.kept.Write(rest[:max(got, 0)])
	}
	close(c.done)
	// A background process may write on, and must neither block nor get SIGPIPE.
	_, _ = io.Copy(io.Discard, c.pipe)
}

func (c *capture) finish() sandbox.Output {
	_ = c.pipe.SetReadDeadline(time.Unix(1, 0)) // fails if the stream has ended already
	<-c.done
	return c.kept.Output()
}
