// Package wire is what the adapters and the proxy share: one guarded HTTP client,
// the reading of replies, usage and errors in four formats, and the merging of a
// user's request settings. It links no SDK.
//
// No SDK is ever given a key. The transport here adds it, to requests for the
// configured host alone, so no SDK can log it or send it anywhere else.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/assay-eval/assay/agent"
)

const (
	maxErrorBody = 1 << 20
	maxReply     = 256 << 20
)

// The APIs, named as in schema.Model.
const (
	Chat      = "openai-chat"
	Responses = "openai"
	Messages  = "anthropic"
	Gemini    = "gemini"
)

// The vendors' own hosts.
const (
	openAIHost    = "api.openai.com"
	anthropicHost = "api.anthropic.com"
)

var apis = map[string]struct {
	url                  string
	keyHeader, keyPrefix string
	format               func(*reply) format
}{
	Chat:      {"https://" + openAIHost + "/v1", "Authorization", "Bearer ", func(r *reply) format { return &chat{reply: r} }},
	Responses: {"https://" + openAIHost + "/v1", "Authorization", "Bearer ", func(r *reply) format { return &responses{reply: r} }},
	Messages:  {"https://" + anthropicHost, "X-Api-Key", "", func(r *reply) format { return &messages{reply: r} }},
	Gemini:    {"https://generativelanguage.googleapis.com", "X-Goog-Api-Key", "", func(r *reply) format { return &gemini{reply: r} }},
}

// Conn is a checked endpoint.
type Conn struct {
	Base *url.URL

	// The key is held in closures, where printing a client cannot reach it.
	authorize func(http.Header)
	redact    func(string) string
	next      http.RoundTripper

	warned sync.Map // the codes of the warnings given
}

// Connect checks an endpoint for one of the APIs. It sends nothing.
func Connect(name string, e agent.Endpoint) (*Conn, error) {
	api, known := apis[name]
	if !known {
		return nil, fmt.Errorf("there is no API named %q", name)
	}
	// The address is left out of these errors, since it may hold a secret.
	base, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(e.BaseURL), api.url), "/"))
	switch {
	case err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return nil, fmt.Errorf("base_url: it is not an address such as %s", api.url)
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("base_url: it may hold no password, query or fragment; give the key separately")
	}
	key := strings.TrimSpace(e.APIKey)
	switch {
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the API key holds a space or a character that no key has; copy it again")
	case key == "" && strings.TrimSpace(e.BaseURL) == "":
		return nil, fmt.Errorf("%s needs an API key", base.Host)
	}
	c := &Conn{Base: base, next: e.Transport}
	if c.next == nil {
		c.next = newTransport(base)
	}
	c.authorize = func(h http.Header) {
		if h.Del(api.keyHeader); key != "" {
			h.Set(api.keyHeader, api.keyPrefix+key)
		}
	}
	c.redact = func(s string) string {
		if key == "" {
			return s
		}
		return strings.ReplaceAll(s, key, "[key]")
	}
	return c, nil
}

func newTransport(base *url.URL) http.RoundTripper {
	t := &http.Transport{ForceAttemptHTTP2: true}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		t = standard.Clone()
	}
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 256, 256
	if base.Scheme == "http" {
		t.Proxy = nil // only a TLS tunnel hides the key from a proxy
		// llama.cpp closes a connection after a stream without saying so, which
		// fails the next request. Without TLS a new connection costs next to nothing.
		t.DisableKeepAlives = true
	}
	return t
}

// Redact removes the key from a server's words.
func (c *Conn) Redact(s string) string { return c.redact(s) }

// Client returns the HTTP client for an SDK. It serves only requests whose
// context comes from [Conn.Begin].
func (c *Conn) Client() *http.Client { return &http.Client{Transport: transport{c}} }

// Call is one request and what the transport saw of it.
type Call struct {
	// Copy, if set, receives the bytes of the reply as they are read, or of a rejection.
	Copy io.Writer

	conn  *Conn
	alive func()
	turn  int // the messages in the request

	begun, answered     bool
	whole               bool // the reply is one object, not a stream
	dialling, connected atomic.Bool
	rejection           *agent.Error
	transportErr        error
}

type callKey struct{}

// Begin returns the context in which to make one request.
func (c *Conn) Begin(ctx context.Context, req agent.Request) (context.Context, *Call) {
	call := &Call{conn: c, alive: req.Alive, turn: len(req.Messages)}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { call.dialling.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { call.connected.Store(true) },
	})
	return context.WithValue(ctx, callKey{}, call), call
}

type transport struct{ *Conn }

// RoundTrip turns anything but a reply into an error, so that no redirect is
// followed and every SDK's failures are classed alike.
func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	call, _ := req.Context().Value(callKey{}).(*Call)
	if call == nil || call.begun || req.URL.Scheme != t.Base.Scheme || req.URL.Host != t.Base.Host {
		return nil, errors.New("the SDK made a request that it was not asked for")
	}
	call.begun = true
	req = req.Clone(req.Context())
	t.authorize(req.Header)
	res, err := t.next.RoundTrip(req)
	if err != nil {
		call.transportErr = err
		return nil, err
	}
	kind, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	res.Body, call.whole = &stream{ReadCloser: res.Body, call: call}, kind == "application/json"
	if res.StatusCode == http.StatusOK && kind != "text/html" {
		call.answered = true
		return res, nil
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody)) // what arrived is enough to class it
	rejection, _ := classify(res.StatusCode, res.Header, bytes.TrimSpace(body))
	call.rejection = call.finish(rejection)
	return nil, call.rejection
}

// A stream reports progress. It keeps a read error for [Call.Fail] and shows the
// SDK a plain end, because one SDK prints such errors to the standard logger.
type stream struct {
	io.ReadCloser
	call *Call
	size int
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if n > 0 && s.call.alive != nil {
		s.call.alive()
	}
	if s.call.Copy != nil {
		_, _ = s.call.Copy.Write(p[:n])
	}
	if s.size += n; s.size > maxReply {
		err = fmt.Errorf("the reply is longer than %d MiB", maxReply>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.call.transportErr, err = err, io.EOF
	}
	return n, err
}

// Answered reports whether the server took the request and began a reply.
func (c *Call) Answered() bool { return c.answered }

// Fail returns the error for a request that did not reach its final event. The
// SDK's own error may be nil.
func (c *Call) Fail(err error) error {
	if c.rejection != nil {
		return c.rejection
	}
	failure := &agent.Error{Class: agent.Transient, Message: "the stream ended before its final event"}
	if cause := cmp.Or(c.transportErr, err); cause != nil {
		failure.Message = cause.Error()
	}
	failure.Unbilled = !c.begun || (c.dialling.Load() && !c.connected.Load())
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](c.transportErr)
	if !c.begun || untrusted {
		failure.Class = agent.Invalid
	}
	return c.finish(failure)
}

// finish makes a provider's words safe to store and print. Those of a rejected
// request are all that its sender has to go on, so they get more room, and advice.
func (c *Call) finish(e *agent.Error) *agent.Error {
	if e.Class != agent.Invalid || e.Status == 0 {
		e.Message = c.clean(e.Message, 600)
	} else {
		e.Message = c.clean(e.Message, 8000) + adviceFor(e.Status, e.Message)
	}
	return e
}

func (c *Call) clean(words string, longest int) string {
	printable := strings.FieldsFunc(c.conn.redact(words), func(r rune) bool { return r <= ' ' || (r >= 0x7f && r <= 0x9f) })
	if words = strings.Join(printable, " "); len(words) > longest {
		words = words[:longest] + "..."
	}
	return strings.ToValidUTF8(words, "")
}

// Unsendable returns the error for a request that could not be put into words.
func Unsendable(err error) error {
	return &agent.Error{Class: agent.Invalid, Unbilled: true, Message: err.Error()}
}
