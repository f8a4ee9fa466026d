package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/internal/version"
	"github.com/assay-eval/assay/schema"
)

const (
	maxErrorBody = 1 << 20
	maxReply     = 256 << 20
)

// Post is a request to an endpoint.
type Post struct {
	Root, Path string // Root, such as "/v1", may end the endpoint's address already; Path includes it
	Header     http.Header
	Body       []byte

	// Copy, if set, receives the bytes of the reply as they are read, or of a rejection.
	Copy io.Writer
}

// Call is one request that a server took, and its reply.
type Call struct {
	Header http.Header
	Body   io.ReadCloser

	conn    *Conn
	turn    int   // the messages in the request
	whole   bool  // the reply is one object, not a stream
	readErr error // what cut the reply short
}

// Complete sends the request that an adapter has built, and reads its reply.
func (c *Conn) Complete(ctx context.Context, model schema.Model, req agent.Request, post Post, body Object) (agent.Response, error) {
	var err error
	if post.Body, err = Encode(body); err != nil {
		return agent.Response{}, Unsendable(err)
	}
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Assay/" + strings.Trim(version.String(), "()")}}
	maps.Copy(header, post.Header)
	post.Header = header
	call, err := c.Send(ctx, req, post)
	if err != nil {
		return agent.Response{}, err
	}
	defer call.Body.Close()
	return call.Read(model, call.Body)
}

// Send posts a request, with the key. Anything but a reply is an [agent.Error], so
// no redirect is followed. The caller closes the Call's Body.
func (c *Conn) Send(ctx context.Context, req agent.Request, post Post) (*Call, error) {
	var dialling, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialling.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := c.request(ctx, post)
	if err != nil {
		return nil, Unsendable(err)
	}
	call := &Call{conn: c, turn: len(req.Messages)}
	res, err := c.next.RoundTrip(request) //nolint:bodyclose // closed as the Call's Body
	if err != nil {
		failure := &agent.Error{Class: agent.Transient, Message: err.Error(), Unbilled: dialling.Load() && !connected.Load()}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			failure.Class = agent.Invalid
		}
		return nil, call.finish(failure)
	}
	kind, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	call.Header, call.whole = res.Header, kind == "application/json"
	call.Body = &stream{ReadCloser: res.Body, alive: req.Alive, copy: post.Copy, err: &call.readErr}
	if res.StatusCode == http.StatusOK && kind != "text/html" {
		return call, nil
	}
	defer call.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(call.Body, maxErrorBody)) // what arrived is enough to class it
	rejection, _ := classify(res.StatusCode, res.Header, bytes.TrimSpace(body))
	return nil, call.finish(rejection)
}

func (c *Conn) request(ctx context.Context, post Post) (*http.Request, error) {
	// Only a path that starts with a slash is sure to leave the host as it is.
	if !strings.HasPrefix(post.Path, "/") {
		return nil, fmt.Errorf("%q is not a path", post.Path)
	}
	base := *c.Base
	base.Path, base.RawPath = strings.TrimSuffix(base.Path, post.Root), strings.TrimSuffix(base.RawPath, post.Root)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base.String()+post.Path, bytes.NewReader(post.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, post.Header)
	c.authorize(request.Header)
	return request, nil
}

// A stream reports progress. It sets a read error aside and ends plainly, so that
// a final event that arrived before the error is still read.
type stream struct {
	io.ReadCloser
	alive func()
	copy  io.Writer
	err   *error
	size  int
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if n > 0 && s.alive != nil {
		s.alive()
	}
	if s.copy != nil {
		_, _ = s.copy.Write(p[:n])
	}
	if s.size += n; s.size > maxReply {
		err = fmt.Errorf("the reply is longer than %d MiB", maxReply>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		*s.err, err = err, io.EOF
	}
	return n, err
}

// unfinished returns the error for a reply that did not reach its final event.
// The reader's own error may be nil.
func (c *Call) unfinished(err error) error {
	failure := &agent.Error{Class: agent.Transient, Message: "the stream ended before its final event"}
	if cause := cmp.Or(c.readErr, err); cause != nil {
		failure.Message = cause.Error()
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
