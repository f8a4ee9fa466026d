package sandboxtest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/assay-eval/assay/sandbox"
)

// serve answers the connections of a new listener in the sandbox. It returns the
// listener, the path by which bash connects, and a channel closed with the listener.
func (s suite) serve(box sandbox.Sandbox, answer func(net.Conn)) (l net.Listener, path string, closed chan struct{}) {
	s.Helper()
	able, ok := box.(sandbox.Listener)
	if !ok {
		s.Skip("the sandbox is not a Listener")
	}
	l, err := able.Listen(s.Context())
	s.must(err)
	closed = make(chan struct{})
	go func() {
		defer close(closed)
		for {
			c, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				answer(c)
			}()
		}
	}()
	return l, "/dev/tcp/" + strings.Replace(l.Addr().String(), ":", "/", 1), closed
}

func say(text string) func(net.Conn) {
	return func(c net.Conn) { _, _ = io.WriteString(c, text) }
}

func (s suite) listen() {
	box := s.start(sandbox.Spec{})
	var numbers strings.Builder
	for i := range 300_000 {
		fmt.Fprintln(&numbers, i)
	}
	// A client sends a byte and then, unless that is 0, numbers to be sent back.
	l, path, _ := s.serve(box, func(c net.Conn) {
		first := make([]byte, 1)
		if _, err := c.Read(first); err != nil || first[0] == '0' {
			say(strings.Repeat("never read ", 1<<20))(c)
			return
		}
		got, _ := io.ReadAll(io.LimitReader(c, int64(numbers.Len())))
		_, _ = c.Write(got)
	})
	// The connection that is never read must hold up no other.
	s.expect(box, `exec 4<>`+path+`; printf 0 >&4; seq 0 299999 >/tmp/numbers
		for i in 1 2 3 4; do (exec 3<>`+path+`; printf 1 >&3; cat /tmp/numbers >&3; sha256sum <&3) & done | uniq -c`,
		fmt.Sprintf("4 %x -", sha256.Sum256([]byte(numbers.String()))))

	_, second, closed := s.serve(box, say("second"))
	s.must(l.Close())
	s.expect(box, "cat <"+second+"; cat <"+path+" || echo ' closed'", "second closed")
	s.must(box.Close(s.Context()))
	s.eventually("the listener closes with its sandbox", func() bool {
		select {
		case <-closed:
			return true
		default:
			return false
		}
	})
}

func (s suite) listenerIsPrivate() {
	outside, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer outside.Close()
	box := s.start(sandbox.Spec{})
	l, path, _ := s.serve(box, say("reached"))
	read := "cat <" + path + " || echo unreachable"
	s.expect(s.start(sandbox.Spec{}), read, "unreachable")
	s.expect(box, read, "reached")
	if outside.Addr().String() != l.Addr().String() {
		s.expect(box, fmt.Sprintf("(: <>/dev/tcp/127.0.0.1/%d) || echo unreachable", outside.Addr().(*net.TCPAddr).Port), "unreachable")
	}

	// A back end may hand on the network of a sandbox that has never used it.
	unused := s.start(sandbox.Spec{})
	_, old, _ := s.serve(unused, say("reached"))
	s.must(unused.Close(s.Context()))
	s.expect(s.start(sandbox.Spec{}), "cat <"+old+" || echo unreachable", "unreachable")

	s.expect(s.forkOf(box, sandbox.ForkOptions{}), read, "unreachable")
	s.expect(box, read, "reached")
}
