package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// patience bounds what a working daemon does at once.
const patience = 2 * time.Minute

var errStopped = errors.New("the sandbox's container has stopped")

// A control talks to a container's first process.
type control struct {
	requests *io.PipeWriter
	answers  chan answer
	stopped  chan struct{}
	noise    string // its last line that was no answer; read once stopped

	mu     sync.Mutex
	serial int
}

type answer struct{ serial, threads int }

// start starts a container, and waits until its first process answers.
func start(ctx context.Context, container Container) (*control, error) {
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	c := &control{requests: requests, answers: make(chan answer, 16), stopped: make(chan struct{})}
	go c.listen(replies)
	err := container.Start(ctx, in, out)
	if err == nil {
		if _, err = c.ask(ctx, "count"); errors.Is(err, errStopped) {
			err = fmt.Errorf("%s ended at once: %s", shell, c.noise)
		}
	}
	if err != nil {
		return nil, errors.Join(err, requests.Close(), out.Close())
	}
	return c, nil
}

func (c *control) listen(replies io.Reader) {
	defer close(c.stopped)
	defer c.requests.Close()
	for r := bufio.NewReader(replies); ; {
		line, _, err := r.ReadLine()
		if err != nil {
			return
		}
		var a answer
		if _, err := fmt.Sscanf(string(line), "#%d %d", &a.serial, &a.threads); err != nil {
			c.noise = strings.TrimSpace(string(line))
			continue
		}
		select {
		case c.answers <- a:
		default: // nobody is asking
		}
	}
}

// ask has a request carried out, and returns how many threads the container
// then has. It repeats the request, as a command can kill whoever has read it.
func (c *control) ask(ctx context.Context, request string) (threads int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the sandbox's container does not answer"))
	defer cancel()
	c.serial++
	line := fmt.Sprintf("%d %s\n", c.serial, request)
	send := func() { _, _ = io.WriteString(c.requests, line) }
	again := time.NewTicker(5 * time.Second)
	defer again.Stop()
	go send()
	for {
		select {
		case a := <-c.answers:
			if a.serial == c.serial {
				return a.threads, nil
			}
		case <-again.C:
			go send()
		case <-c.stopped:
			return 0, errStopped
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}
