package proxy

import (
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/assay-eval/assay/agent/internal/wire"
)

// A problem is an error as the agent is told it.
type problem struct {
	status   int
	message  string
	overflow bool // of the context, which agents answer by shortening it
	final    bool // no later request will be served either
}

// An answer writes to the agent, which may have gone, so it ignores failures. It
// passes on no header of the provider's: those describe the account.
type answer struct {
	w      http.ResponseWriter
	format *format
	stream bool
	begun  bool // the status 200 has been sent
}

func (a *answer) begin() {
	if a.begun {
		return
	}
	a.begun = true
	if a.w.Header().Set("Content-Type", "application/json"); a.stream {
		a.w.Header().Set("Content-Type", "text/event-stream")
	}
}

// keepAlive sends what a client skips, every so often until stop returns. A client
// that hears nothing for long sends its request again, to be billed twice. The
// first waits too, so that a prompt refusal still has a status of its own.
func (a *answer) keepAlive(every time.Duration) (stop func()) {
	filler := " "
	if a.stream {
		filler = a.format.filler
	}
	var running sync.WaitGroup
	stopped := make(chan struct{})
	running.Go(func() {
		for ticks := time.Tick(every); ; {
			select {
			case <-ticks:
				a.begin()
				_, _ = io.WriteString(a.w, filler)
				_ = http.NewResponseController(a.w).Flush()
			case <-stopped:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	})
}

func (a *answer) send(r reply) {
	if !a.begun {
		a.w.Header().Set("Content-Type", r.contentType)
		a.w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	}
	_, _ = a.w.Write(r.body)
}

func (a *answer) fail(p problem) {
	body, _ := wire.Encode(a.format.problem(p)) // plain data
	switch {
	case !a.begun:
		a.w.Header().Set("Content-Type", "application/json")
		a.w.Header().Set("X-Should-Retry", "false")
		a.w.WriteHeader(p.status)
		_, _ = a.w.Write(body)
	case a.stream:
		_, _ = io.WriteString(a.w, a.format.errorEvent(string(body)))
	default:
		// SDKs take any body under the status 200 for a reply. The agent will ask
		// again, and be refused in time.
		panic(http.ErrAbortHandler)
	}
}
