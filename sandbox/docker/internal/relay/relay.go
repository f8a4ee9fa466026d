// Package relay carries a container's TCP connections over the standard streams
// of one process in it, which is all that a daemon on another machine can offer.
//
// That process is a perl script, since no program of ours need suit the daemon's
// system and processor. Both ends send frames: a kind, a connection's number and
// a length, and then that much data. Each end waits for its last data on a
// connection to be acknowledged, so a connection that is not read holds up no
// other and takes little memory.
package relay

import (
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
)

//go:embed relay.pl
var script string

// Command returns the arguments of the far end. It ends when its input does.
func Command() []string { return []string{"perl", "-e", script} }

// The kinds of frame. Only the far end sends the first three.
const (
	listening = 'L' // its number is the port
	opened    = 'O'
	ended     = 'E' // no more data will come
	data      = 'D'
	taken     = 'A' // the last data has been passed on
	closed    = 'C'
)

// maxData is the most that a frame holds.
const maxData = 1 << 18

type header struct {
	Kind     byte
	ID, Size uint32
}

// A listener is the near end.
type listener struct {
	addr     net.Addr
	accepted chan net.Conn
	done     chan struct{}
	close    func() error
	links    sync.Map // by number

	sending sync.Mutex
	far     io.Writer
}

// Open returns the listener of a far end that has just started, given its output
// and its input. Closing it calls stop, and so ends its connections too.
func Open(from io.Reader, to io.Writer, stop func() error) (net.Listener, error) {
	first, _, err := receive(from)
	if err != nil {
		return nil, err
	}
	if first.Kind != listening {
		return nil, fmt.Errorf("the relay began with a frame of the kind %q", first.Kind)
	}
	l := &listener{
		addr:     &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(first.ID)},
		accepted: make(chan net.Conn), done: make(chan struct{}), far: to,
	}
	l.close = sync.OnceValue(func() error {
		close(l.done)
		return stop()
	})
	go l.dispatch(from)
	return l, nil
}

func (l *listener) Addr() net.Addr { return l.addr }
func (l *listener) Close() error   { return l.close() }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.accepted:
		return c, nil
	case <-l.done:
		return nil, net.ErrClosed
	}
}

func receive(from io.Reader) (h header, payload []byte, err error) {
	if err := binary.Read(from, binary.BigEndian, &h); err != nil {
		return h, nil, err
	}
	if h.Size > maxData {
		return h, nil, fmt.Errorf("the relay sent a frame of %d bytes", h.Size)
	}
	payload = make([]byte, h.Size)
	_, err = io.ReadFull(from, payload)
	return h, payload, err
}

// send ignores a failure, which dispatch meets too.
func (l *listener) send(kind byte, id uint32, payload []byte) {
	frame, _ := binary.Append(nil, binary.BigEndian, header{kind, id, uint32(len(payload))}) // its size is fixed
	l.sending.Lock()
	defer l.sending.Unlock()
	_, _ = l.far.Write(append(frame, payload...))
}

// dispatch hands each frame to its connection, until the far end stops.
func (l *listener) dispatch(from io.Reader) {
	for {
		h, payload, err := receive(from)
		if err != nil {
			break
		}
		if h.Kind == opened {
			l.open(h.ID)
		} else if found, ok := l.links.Load(h.ID); ok {
			found.(*link).handle(h.Kind, payload)
		}
	}
	for _, found := range l.links.Range {
		found.(*link).end()
	}
	_ = l.Close() // whoever closes it next gets the error
}
