//go:build linux

package helper

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"syscall"
)

// maxField bounds a string or list in a message, against a damaged stream.
const maxField = 64 << 20

// A Message can be sent over a Conn. Both ends are the same program, so the
// encoding has no version.
type Message interface{ fields(*codec) }

// A Conn carries messages, and the raw bytes of files between them.
type Conn struct {
	*bufio.Reader
	w io.Writer
}

// NewConn returns a Conn over a stream socket.
func NewConn(rw io.ReadWriter) *Conn { return &Conn{bufio.NewReaderSize(rw, 512), rw} }

// Write sends raw bytes.
func (c *Conn) Write(p []byte) (int, error) { return c.w.Write(p) }

// Send writes one message.
func (c *Conn) Send(m Message) error {
	var enc codec
	m.fields(&enc)
	_, err := c.w.Write(enc.out)
	return err
}

// Receive reads one message.
func (c *Conn) Receive(m Message) error {
	dec := codec{in: c.Reader}
	m.fields(&dec)
	return dec.err
}

// A codec reads fields if in is set, and otherwise writes them. Strings are
// bytes: arguments and file names need not be UTF-8.
type codec struct {
	in  *bufio.Reader
	out []byte
	err error
}

func number[T ~int | ~int64 | ~uint32 | ~uintptr](c *codec, v *T) {
	if c.in == nil {
		c.out = binary.AppendVarint(c.out, int64(*v))
	} else if c.err == nil {
		var n int64
		n, c.err = binary.ReadVarint(c.in)
		*v = T(n)
	}
}

func (c *codec) length(n int) int {
	number(c, &n)
	if c.in != nil && (n < 0 || n > maxField) {
		c.err = errors.New("message is too large")
	}
	if c.err != nil {
		return 0
	}
	return n
}

func flag(c *codec, v *bool) {
	n := 0
	if *v {
		n = 1
	}
	if n = c.length(n); c.in != nil {
		*v = n == 1
	}
}

func text(c *codec, v *string) {
	n := c.length(len(*v))
	if c.in == nil {
		c.out = append(c.out, *v...)
	} else if c.err == nil {
		buf := make([]byte, n)
		_, c.err = io.ReadFull(c.in, buf)
		*v = string(buf)
	}
}

func list[T any](c *codec, v *[]T, each func(*codec, *T)) {
	if n := c.length(len(*v)); c.in != nil {
		*v = make([]T, n)
	}
	for i := range *v {
		each(c, &(*v)[i])
	}
}

// A Reply ends every exchange.
type Reply struct {
	Value   int // an exit status, a process ID, or as Setup says
	message string
	errno   syscall.Errno
}

func (r *Reply) fields(c *codec) {
	number(c, &r.Value)
	text(c, &r.message)
	number(c, &r.errno)
}

func replyTo(err error) *Reply {
	r := new(Reply)
	if err != nil {
		r.message = err.Error()
		errors.As(err, &r.errno)
	}
	return r
}

// Err returns the helper's error, which wraps its system error if it has one.
func (r *Reply) Err() error {
	if r.message == "" {
		return nil
	}
	return &remoteError{r.message, r.errno}
}

type remoteError struct {
	message string
	errno   syscall.Errno
}

func (e *remoteError) Error() string { return e.message }
func (e *remoteError) Unwrap() error { return e.errno }
