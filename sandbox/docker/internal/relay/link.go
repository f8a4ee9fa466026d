package relay

import (
	"errors"
	"net"
	"sync"
	"time"
)

// A link moves one connection's bytes between frames and a conn.
type link struct {
	*listener
	id      uint32
	in, out net.Conn // the other ends of the conn's pipes

	arrived chan []byte // empty at the end of the data
	passed  chan struct{}
	over    chan struct{}
	end     func()
}

func (l *listener) open(id uint32) {
	k := &link{listener: l, id: id, arrived: make(chan []byte, 1), passed: make(chan struct{}, 1), over: make(chan struct{})}
	c := &conn{addr: l.addr}
	k.in, c.in = net.Pipe()
	k.out, c.Conn = net.Pipe()
	k.end = sync.OnceFunc(func() {
		close(k.over)
		_ = errors.Join(k.in.Close(), k.out.Close())
	})
	l.links.Store(id, k)
	go k.copyOut()
	go func() {
		select {
		case l.accepted <- c:
			k.copyIn()
		case <-k.over:
		}
	}()
}

// handle never waits, as the far end sends no frame before the last is taken.
func (k *link) handle(kind byte, payload []byte) {
	switch kind {
	case data, ended:
		k.arrived <- payload
	case taken:
		k.passed <- struct{}{}
	case closed:
		k.end()
	}
}

func (k *link) copyIn() {
	defer k.in.Close()
	for {
		select {
		case payload := <-k.arrived:
			if len(payload) == 0 {
				return
			}
			if _, err := k.in.Write(payload); err != nil {
				return
			}
			k.send(taken, k.id, nil)
		case <-k.over:
			return
		}
	}
}

func (k *link) copyOut() {
	buf := make([]byte, maxData)
	for {
		n, err := k.out.Read(buf)
		if err != nil {
			break
		}
		k.send(data, k.id, buf[:n])
		select {
		case <-k.passed:
		case <-k.over:
		}
	}
	k.end()
	k.links.Delete(k.id)
	k.send(closed, k.id, nil)
}

// A conn has a pipe for each direction, so that a peer which has finished writing
// can still be answered.
type conn struct {
	net.Conn // for writing
	in       net.Conn
	addr     net.Addr
}

func (c *conn) Read(p []byte) (int, error)        { return c.in.Read(p) }
func (c *conn) Close() error                      { return errors.Join(c.in.Close(), c.Conn.Close()) }
func (c *conn) LocalAddr() net.Addr               { return c.addr }
func (c *conn) SetReadDeadline(t time.Time) error { return c.in.SetReadDeadline(t) }

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.SetReadDeadline(t) // it fails once there is no more to read
	return c.SetWriteDeadline(t)
}
