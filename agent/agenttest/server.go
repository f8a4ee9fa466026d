// Package agenttest tests model clients, and programs that use them, without a
// provider.
//
// [Server] is a loopback provider that speaks four wire formats, keeps its own
// count of what it bills, and fails on demand. [TestClient] holds a client to
// the contracts of agent.ModelClient against it, and [TestDialects] to what
// real servers and gateways do. The package links no vendor SDK.
package agenttest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// API is a wire format, named as in schema.Model.
type API string

// The wire formats. A [Server] tells them apart by the request's path.
const (
	Chat      API = "openai-chat"
	Responses API = "openai"
	Messages  API = "anthropic"
	Gemini    API = "gemini"
)

// Request is what a [Server] received.
type Request struct {
	API             API
	Number          int // among all of the server's requests, from 1
	Step            int // one more than the model's turns in the conversation
	Model           string
	MaxOutputTokens int64
	Stream          bool // the client asked for events, not for one JSON object
	Key             string
	Header          http.Header
	Body            []byte
}

// Reply is how a [Server] answers. The zero Reply is a short text with no call.
type Reply struct {
	Text      string
	Reasoning string // sent signed, as the format has it
	Calls     []agent.ToolCall
	Truncated bool

	// Usage replaces the server's own count, which is a token for four bytes of
	// text, with half of each prompt after the first read from a cache.
	Usage schema.Opt[schema.Usage]

	Model string                 // who answers, if not the model asked for
	Cost  schema.Opt[schema.USD] // a gateway's charge; only Chat has one
	Delay time.Duration          // before anything is sent
	Fault Fault

	// RetryAfter is the header of that name on a rejection, in whole seconds.
	RetryAfter int

	// Verbatim, if set, is sent in place of all the above, and is not billed.
	Verbatim *Verbatim
}

// Verbatim is an answer in some server's own words, for what the formats as their
// vendors speak them never hold.
type Verbatim struct {
	Status int    // 200 by default
	Body   string // sent as JSON, if there are no events

	// Events holds the data of each event of a stream. One that has a "type" is
	// named by it.
	Events []string
}

// Bash returns a reply that runs one command.
func Bash(command string) Reply {
	arguments, _ := json.Marshal(map[string]string{"command": command}) // plain data
	return Reply{Calls: []agent.ToolCall{{Name: "bash", Arguments: string(arguments)}}}
}

// Server is a provider on a loopback port.
type Server struct {
	// URL is the base URL for any of the formats.
	URL string

	http    *httptest.Server
	respond func(Request) Reply
	closing chan struct{}
	once    sync.Once

	mu       sync.Mutex
	requests int
	billed   []schema.Usage
}

// NewServer starts a server, which must be closed. It calls respond for each
// request, from many goroutines at once, and streams the reply if the request
// asks for that. A request that it cannot read gets HTTP 400, and is neither
// counted nor passed to respond.
func NewServer(respond func(Request) Reply) *Server {
	s := &Server{respond: respond, closing: make(chan struct{})}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Close ends every request and stops the server.
func (s *Server) Close() {
	s.once.Do(func() { close(s.closing) })
	s.http.Close()
}

// Billed returns the usage of each request that the server charged for. It
// charges before it answers, whether or not the client ever hears.
func (s *Server) Billed() []schema.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.billed)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	req, err := parse(r)
	switch {
	case req.API == "":
		writeJSON(w, http.StatusNotFound, object{"error": object{"message": "No such route."}})
		return
	case err != nil:
		unreadable := refusals(req.Request)[BadRequest]
		unreadable.message = "The request cannot be read: " + err.Error()
		writeJSON(w, unreadable.status, unreadable.body(req.API))
		return
	}
	s.mu.Lock()
	s.requests++
	req.Number = s.requests
	s.mu.Unlock()

	t := newTurn(w, req, s.respond(req.Request))
	if t.Fault.billed() && t.Verbatim == nil {
		s.mu.Lock()
		s.billed = append(s.billed, t.usage)
		s.mu.Unlock()
	}
	wait := time.After(t.Delay)
	if t.Fault == Hang {
		wait = nil
	}
	select {
	case <-wait:
		t.answer()
	case <-r.Context().Done():
	case <-s.closing:
	}
}
