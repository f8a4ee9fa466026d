package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open runs the far end on this machine.
func open(t *testing.T) net.Listener {
	args := Command()
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), args[0], args[1:]...)
	if cmd.Err != nil {
		t.Skip(cmd.Err)
	}
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	l, err := Open(out, in, func() error { return errors.Join(in.Close(), cmd.Wait()) })
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func TestItCarriesHTTP(t *testing.T) {
	l := open(t)
	waiting, gone := make(chan bool), make(chan bool)
	go func() {
		_ = http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if len(body) == 0 {
				close(waiting)
				<-r.Context().Done()
				close(gone)
			}
			_, _ = w.Write(body)
		}))
	}()
	post := func(ctx context.Context, body string) (string, error) {
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+l.Addr().String(), strings.NewReader(body))
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			return "", err
		}
		defer res.Body.Close()
		got, err := io.ReadAll(res.Body)
		return string(got), err
	}
	var clients sync.WaitGroup
	for i := range 16 {
		clients.Go(func() {
			for _, size := range []int{1, 5000, 300_000, 1} {
				sent := strings.Repeat(string([]byte{byte(i), 0xff}), size)
				if got, err := post(t.Context(), sent); err != nil || got != sent {
					t.Errorf("sent %d bytes and got %d (%v)", len(sent), len(got), err)
				}
			}
		})
	}
	clients.Wait()

	// The server learns of a client that hangs up.
	ctx, hangUp := context.WithCancel(t.Context())
	clients.Go(func() { _, _ = post(ctx, "") })
	<-waiting
	hangUp()
	<-gone
	clients.Wait()
}

func TestAPeerThatHasFinishedWritingIsAnswered(t *testing.T) {
	l := open(t)
	peer, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	defer peer.Close()
	_, err = io.WriteString(peer, "question")
	must(t, errors.Join(err, peer.(*net.TCPConn).CloseWrite()))

	c, err := l.Accept()
	must(t, err)
	question, err := io.ReadAll(c)
	must(t, err)
	_, err = c.Write(append(question, " answered"...))
	must(t, errors.Join(err, c.Close()))
	if got, err := io.ReadAll(peer); err != nil || string(got) != "question answered" {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestWritingToAPeerThatHasGoneFails(t *testing.T) {
	l := open(t)
	peer, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	c, err := l.Accept()
	must(t, errors.Join(err, peer.Close()))
	defer c.Close()
	if _, err := c.Write(make([]byte, 16<<20)); err == nil {
		t.Error("16 MiB were written to a closed connection")
	}
}
