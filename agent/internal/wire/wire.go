// Package wire is what the adapters share beneath their SDKs: one guarded HTTP
// client, the classing of errors, and the merging of a user's request settings.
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
	"sync/atomic"

	"github.com/assay-eval/assay/agent"
)

const (
	maxErrorBody = 1 << 20
	maxStream    = 256 << 20
)

// Conn is a checked endpoint.
type Conn struct {
	Base *url.URL

	// The key is held in closures, where printing a client cannot reach it.
	authorize func(http.Header)
	redact    func(string) string
	next      http.RoundTripper
}

// Auth is how an API takes its key.
type Auth struct{ Header, Prefix string }

// New checks an endpoint. It sends nothing.
func New(e agent.Endpoint, defaultURL string, auth Auth) (*Conn, error) {
	// The address is left out of these errors, since it may hold a secret.
	base, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(e.BaseURL), defaultURL), "/"))
	switch {
	case err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https"):
		return nil, fmt.Errorf("base_url: it is not an address such as %s", defaultURL)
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
		if h.Del(auth.Header); key != "" {
			h.Set(auth.Header, auth.Prefix+key)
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

// Client returns the HTTP client for an SDK. It serves only requests whose
// context comes from [Conn.Begin].
func (c *Conn) Client() *http.Client { return &http.Client{Transport: transport{c}} }

// Call is one request and what the transport saw of it.
type Call struct {
	// Copy, if set, receives the reply's bytes as the SDK reads them.
	Copy io.Writer

	conn  *Conn
	alive func()

	begun               bool
	dialling, connected atomic.Bool
	rejection           *agent.Error
	transportErr        error
}

type callKey struct{}

// Begin returns the context in which to make one request.
func (c *Conn) Begin(ctx context.Context, req agent.Request) (context.Context, *Call) {
	call := &Call{conn: c, alive: req.Alive}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { call.dialling.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { call.connected.Store(true) },
	})
	return context.WithValue(ctx, callKey{}, call), call
}

type transport struct{ *Conn }

// RoundTrip turns anything but a stream into an error, so that no redirect is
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
	if res.StatusCode == http.StatusOK && kind != "application/json" && kind != "text/html" {
		res.Body = &stream{ReadCloser: res.Body, call: call}
		return res, nil
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody)) // what arrived is enough to class it
	call.rejection = call.finish(classify(res.StatusCode, res.Header, bytes.TrimSpace(body)))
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
	if s.size += n; s.size > maxStream {
		err = fmt.Errorf("the reply is longer than %d MiB", maxStream>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.call.transportErr, err = err, io.EOF
	}
	return n, err
}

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

// Event returns the error that an event inside a stream reports.
func (c *Call) Event(data []byte) error { return c.finish(classify(http.StatusOK, nil, data)) }

// Stopped returns the error for a reply that ended badly.
func (c *Call) Stopped(class agent.Class, reason string) error {
	return c.finish(&agent.Error{Class: class, Message: "the reply ended with " + reason})
}

// finish makes a provider's words safe to store and print.
func (c *Call) finish(e *agent.Error) *agent.Error {
	const longest = 600
	printable := strings.FieldsFunc(c.conn.redact(e.Message), func(r rune) bool { return r <= ' ' || (r >= 0x7f && r <= 0x9f) })
	if e.Message = strings.Join(printable, " "); len(e.Message) > longest {
		e.Message = e.Message[:longest] + "..."
	}
	e.Message = strings.ToValidUTF8(e.Message, "")
	return e
}

// Unsendable returns the error for a request that could not be put into words.
func Unsendable(err error) error {
	return &agent.Error{Class: agent.Invalid, Unbilled: true, Message: err.Error()}
}
