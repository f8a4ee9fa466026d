package agenttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// Config describes the client to test.
type Config struct {
	API API

	// New makes a client, as the adapters' constructors do.
	New func(schema.Model, agent.Endpoint) (agent.ModelClient, error)
}

// TestClient checks that a client keeps the contracts of agent.ModelClient. It
// reaches only loopback servers of its own. It sets environment variables, so
// the test that calls it cannot be parallel.
func TestClient(t *testing.T, c Config) {
	t.Run("Conversation", c.conversation)
	t.Run("Usage", c.usage)
	t.Run("Truncated", c.truncated)
	t.Run("Faults", c.faults)
	t.Run("Cancel", c.cancel)
	t.Run("Concurrent", c.concurrent)
	t.Run("Environment", c.environment)
	t.Run("Redirect", c.redirect)
	t.Run("Unreachable", c.unreachable)
	t.Run("KeyIsNotPrinted", c.keyIsNotPrinted)
}

const (
	testKey   = "key-0123456789-secret"
	testModel = "test-model"
)

// A fixture is a client and the server that it talks to.
type fixture struct {
	agent.ModelClient
	server *Server

	mu       sync.Mutex
	received []Request
}

func (c Config) connect(t *testing.T, e agent.Endpoint) agent.ModelClient {
	t.Helper()
	client, err := c.New(schema.Model{Name: testModel, API: string(c.API), MaxOutputTokens: 999}, e)
	if err != nil {
		t.Fatalf("New: %v", err)
	}
	return client
}

func (c Config) start(t *testing.T, respond func(Request) Reply) *fixture {
	t.Helper()
	f := &fixture{}
	f.server = NewServer(func(r Request) Reply {
		f.mu.Lock()
		f.received = append(f.received, r)
		f.mu.Unlock()
		return respond(r)
	})
	t.Cleanup(f.server.Close)
	f.ModelClient = c.connect(t, agent.Endpoint{BaseURL: f.server.URL, APIKey: testKey})
	return f
}

func (f *fixture) requests() []Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.received)
}

func always(r Reply) func(Request) Reply { return func(Request) Reply { return r } }

func question(text string) agent.Request {
	return agent.Request{
		System:          "Be brief.",
		Messages:        []agent.Message{{Role: agent.User, Text: text}},
		Tools:           []agent.Tool{{Name: "bash", Description: "Runs things.", Parameters: []byte(`{"type":"object"}`)}},
		MaxOutputTokens: 500,
	}
}

func (f *fixture) must(t *testing.T, req agent.Request) agent.Response {
	t.Helper()
	response, err := f.Complete(t.Context(), req)
	if err != nil {
		t.Fatalf("Complete: %v", err)
	}
	return response
}

func failure(t *testing.T, err error) *agent.Error {
	t.Helper()
	e, ok := errors.AsType[*agent.Error](err)
	if !ok {
		t.Fatalf("got the error %v, want an *agent.Error", err)
	}
	return e
}

func (c Config) conversation(t *testing.T) {
	want := Reply{Text: "Voilà, 世界.", Reasoning: "First look around.", Model: "test-model-2026", Calls: []agent.ToolCall{
		{ID: "first", Name: "bash", Arguments: `{"command":"ls \"a b\""}`},
		{ID: "second", Name: "bash", Arguments: `{"command":"pwd"}`},
	}}
	f := c.start(t, always(want))
	req := question("List the files.")
	var alive atomic.Bool
	req.Alive = func() { alive.Store(true) }
	got := f.must(t, req)
	m := got.Message
	if m.Role != agent.Assistant || m.Text != want.Text || m.Reasoning != want.Reasoning || !slices.Equal(m.Calls, want.Calls) {
		t.Errorf("got the message %+v, want %+v", m, want)
	}
	if got.Resolved != want.Model || got.Truncated || got.Malformed || !alive.Load() {
		t.Errorf("resolved %q, truncated %t, malformed %t, reported progress %t", got.Resolved, got.Truncated, got.Malformed, alive.Load())
	}
	if req.Alive = nil; !reflect.DeepEqual(req, question("List the files.")) {
		t.Errorf("the request was changed to %+v", req)
	}

	req.Messages = append(req.Messages, m, agent.Message{Role: agent.User, Results: []agent.ToolResult{
		{CallID: "first", Name: "bash", Content: "result one"}, {CallID: "second", Name: "bash", Content: "result two", IsError: true},
	}}, agent.Message{Role: agent.Assistant, Text: "a reply with no state"}, agent.Message{Role: agent.User, Text: "Go on."})
	f.must(t, req)
	sent := f.requests()[1]
	if sent.API != c.API || sent.Model != testModel || sent.Key != testKey || sent.MaxOutputTokens != 500 || sent.Step != 3 {
		t.Errorf("sent API %q, model %q, key %q, output limit %d, step %d", sent.API, sent.Model, sent.Key, sent.MaxOutputTokens, sent.Step)
	}
	for _, text := range []string{
		"Be brief.", "List the files.", "Runs things.", want.Reasoning, signature(want.Reasoning), "result one", "result two", "a reply with no state", "Go on.",
	} {
		if !bytes.Contains(sent.Body, []byte(text)) {
			t.Errorf("the second request lacks %q:\n%s", text, sent.Body)
		}
	}
	if n := bytes.Count(sent.Body, []byte(`"second"`)); n != 2 {
		t.Errorf("the second call is named %d times, want once in the call and once in its result:\n%s", n, sent.Body)
	}
}

func (c Config) usage(t *testing.T) {
	want := schema.Usage{Input: 11, CacheRead: 2000, Output: 70, Reasoning: schema.Some[int64](30)}
	if c.API != Gemini {
		want.CacheWrite = 300
	}
	if c.API == Messages || c.API == Responses {
		want.CacheWriteLong = 40000
	}
	got := c.start(t, always(Reply{Usage: schema.Some(want)})).must(t, question("Hello."))
	if got.Usage != schema.Some(want) {
		t.Errorf("got the usage %+v, want %+v", got.Usage, want)
	}
	if !bytes.Contains(got.RawUsage, []byte(":2000")) || !bytes.Contains(got.RawUsage, []byte(":30")) {
		t.Errorf("the raw usage %s lacks the provider's counts", got.RawUsage)
	}
}

func (c Config) truncated(t *testing.T) {
	cut := Reply{Truncated: true, Calls: []agent.ToolCall{{Name: "bash", Arguments: `{"command":"ec`}}}
	if got := c.start(t, always(cut)).must(t, question("Hello.")); !got.Truncated || !got.Usage.OK() {
		t.Errorf("truncated %t with the usage %v, want true with a usage", got.Truncated, got.Usage)
	}
}

func (c Config) faults(t *testing.T) {
	for fault, class := range map[Fault]agent.Class{
		RateLimited: agent.Transient, Overloaded: agent.Transient, ServerError: agent.Transient, ErrorBody: agent.Transient,
		ErrorEvent: agent.Transient, CutStream: agent.Transient, DroppedConnection: agent.Transient,
		OutOfQuota: agent.Quota, BadKey: agent.Credentials, TooLong: agent.ContextOverflow, BadRequest: agent.Invalid, Refused: agent.Refusal,
	} {
		t.Run(string(fault), func(t *testing.T) {
			f := c.start(t, always(Reply{Fault: fault, RetryAfter: 7}))
			got, err := f.Complete(t.Context(), question("Hello."))
			e := failure(t, err)
			if e.Class != class || e.Unbilled == fault.billed() {
				t.Errorf("got %v, unbilled %t; want the class %s, unbilled %t", e, e.Unbilled, class, !fault.billed())
			}
			if got.Usage.OK() != (fault == Refused) {
				t.Errorf("got the usage %v: it must be final or missing", got.Usage)
			}
			if fault == RateLimited && e.RetryAfter != 7*time.Second {
				t.Errorf("RetryAfter is %v, want 7s", e.RetryAfter)
			}
			if strings.Contains(fmt.Sprintf("%v %#v", err, e), testKey) {
				t.Errorf("the error holds the key: %v", err)
			}
			if n := len(f.requests()); n != 1 {
				t.Errorf("%d requests were sent, want 1", n)
			}
		})
	}
}

func (c Config) cancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := c.start(t, func(Request) Reply { cancel(); return Reply{Fault: Hang} })
	got, err := f.Complete(ctx, question("Hello."))
	if e := failure(t, err); e.Unbilled || got.Usage.OK() {
		t.Errorf("a request that the server took came back unbilled %t, with the usage %v", e.Unbilled, got.Usage)
	}
}

func (c Config) concurrent(t *testing.T) {
	f := c.start(t, func(r Request) Reply { return Reply{Text: fmt.Sprint("limit ", r.MaxOutputTokens)} })
	var wg sync.WaitGroup
	for i := range int64(16) {
		wg.Go(func() {
			req := question("Hello.")
			req.MaxOutputTokens = 100 + i
			if got, err := f.Complete(t.Context(), req); err != nil || got.Message.Text != fmt.Sprint("limit ", 100+i) {
				t.Errorf("request %d got %q, %v", i, got.Message.Text, err)
			}
		})
	}
	wg.Wait()
}
