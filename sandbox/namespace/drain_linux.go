package namespace

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A drain copies a command's output. It cannot wait for the pipe's end, which a
// background process may hold open for ever.
type drain struct {
	pipe *os.File
	done chan error
}

func newDrain(w io.Writer) (*drain, int, error) {
	file, fd, err := pipe(0)
	if err != nil {
		return nil, fd, err
	}
	d := &drain{file, make(chan error, 1)}
	go d.copy(w)
	return d, fd, nil
}

var drainBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (d *drain) copy(w io.Writer) {
	defer d.pipe.Close()
	buffer := drainBuffers.Get().(*[64 << 10]byte)
	defer drainBuffers.Put(buffer)
	// The wrappers keep CopyBuffer to this buffer.
	r, to := struct{ io.Reader }{d.pipe}, struct{ io.Writer }{w}
	_, err := io.CopyBuffer(to, r, buffer[:])
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		d.done <- err
		return
	}
	// The command has ended, so all that it wrote is in the pipe by now.
	if err = d.pipe.SetReadDeadline(time.Time{}); err == nil {
		_, err = io.CopyBuffer(to, io.LimitReader(r, d.pending()), buffer[:])
	}
	d.done <- err
	_, _ = io.Copy(io.Discard, r) // closing the pipe would kill a server when it logs
}

func (d *drain) pending() int64 {
	var n int
	if raw, err := d.pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) }) // a closed pipe holds nothing
	}
	return int64(n)
}

// finish returns once all that was written before the call has been copied.
func (d *drain) finish() error {
	if d == nil {
		return nil
	}
	_ = d.pipe.SetReadDeadline(time.Unix(1, 0)) // it fails if the copy is over
	return <-d.done
}
