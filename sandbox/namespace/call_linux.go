package namespace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox/namespace/internal/guest"
)

// A call is one request to a sandbox's process 1, with its streams.
type call struct {
	request guest.Request
	stdin   io.Reader // nil is empty
	stdout  io.Writer
	stderr  io.Writer // nil joins stdout
	timeout time.Duration
}

// pipes are the host's ends of a call's streams.
type pipes struct {
	conn           *net.UnixConn
	stdin          *os.File
	stdout, stderr *drain
}

func (b *box) call(ctx context.Context, c call) (reply guest.Reply, err error) {
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	p, err := b.send(c)
	defer p.close()
	if err != nil {
		return reply, fmt.Errorf("the sandbox is closed or has died: %w", err)
	}
	fed := make(chan error, 1)
	if c.stdin == nil {
		p.stdin.Close()
	} else {
		go feed(p.stdin, c.stdin, fed)
	}
	cancel := func() {
		_ = p.conn.CloseWrite() // process 1 takes this as the order to kill
		if p.stdin.Close(); c.request.Op == guest.CopyOut {
			p.stdout.pipe.Close()
		}
	}
	defer context.AfterFunc(ctx, cancel)()
	if c.timeout > 0 {
		defer time.AfterFunc(c.timeout, cancel).Stop()
	}
	if err = json.NewDecoder(p.conn).Decode(&reply); err != nil {
		err = fmt.Errorf("the sandbox is closed or has died: %w", err)
	} else if reply.Error != "" {
		err = errors.New(reply.Error)
	}
	select {
	case cause := <-fed:
		err = cause
	default:
	}
	return reply, cmp.Or(ctx.Err(), errors.Join(p.stdout.finish(), p.stderr.finish()), err)
}

// send hands the request and the far ends of its streams to process 1.
func (b *box) send(c call) (p pipes, err error) {
	conn, stream, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return p, err
	}
	defer stream.Close()
	p.conn = conn
	fds := []int{int(stream.Fd()), -1, -1, -1}
	defer func() {
		for i, fd := range fds[1:] {
			if fd >= 0 && (i < 2 || fd != fds[2]) {
				unix.Close(fd)
			}
		}
	}()
	if p.stdin, fds[1], err = pipe(1); err != nil {
		return p, err
	}
	if p.stdout, fds[2], err = newDrain(c.stdout); err != nil {
		return p, err
	}
	if fds[3] = fds[2]; c.stderr != nil {
		if p.stderr, fds[3], err = newDrain(c.stderr); err != nil {
			return p, err
		}
	}
	if _, _, err := b.control.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil); err != nil {
		return p, err
	}
	return p, json.NewEncoder(conn).Encode(c.request)
}

func (p pipes) close() {
	if p.conn != nil {
		p.conn.Close()
	}
	p.stdin.Close()
}

// pipe returns the host's end, 0 to read or 1 to write, and the other end.
func pipe(end int) (*os.File, int, error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, -1, os.NewSyscallError("pipe", err)
	}
	// The mode lets any user in the sandbox open /dev/stdout.
	err := errors.Join(unix.SetNonblock(fds[end], true), unix.Fchmod(fds[end], 0o666))
	return os.NewFile(uintptr(fds[end]), "pipe"), fds[1-end], err
}

// feed reports an error of reading only, since a command need not take all of
// its input. It does so before the command can see the input end.
func feed(pipe *os.File, input io.Reader, fault chan<- error) {
	defer pipe.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := input.Read(buffer)
		if _, refused := pipe.Write(buffer[:n]); refused != nil || errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			fault <- err
			return
		}
	}
}
