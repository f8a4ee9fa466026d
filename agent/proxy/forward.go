package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
)

// A reply is a provider's answer, held whole.
type reply struct {
	contentType string
	body        []byte
}

// A forwarder is the agent.ModelClient of one request. It sends the agent's own
// bytes, and keeps the provider's.
type forwarder struct {
	conn   *wire.Conn
	redact bool
	req    *request
	reply  reply // of the try that was answered
}

func (f *forwarder) Complete(ctx context.Context, said agent.Request) (agent.Response, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	ctx, call := f.conn.Begin(ctx, said)
	var held bytes.Buffer
	call.Copy = &held
	address := strings.TrimSuffix(f.conn.Base.String(), f.req.format.root) + f.req.path
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(f.req.encoded))
	if err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	post.Header = f.req.header
	res, err := f.conn.Client().Do(post)
	if err != nil {
		return agent.Response{}, call.Fail(err)
	}
	defer res.Body.Close()
	response, err := call.Read(f.req.model, res.Body)
	if err != nil {
		return response, err
	}
	// The agent may expect what follows the final event, but need not wait long for it.
	defer time.AfterFunc(time.Second, hangUp).Stop()
	_, _ = io.Copy(io.Discard, res.Body) // the reply is already complete
	f.reply = reply{res.Header.Get("Content-Type"), held.Bytes()}
	if f.redact {
		f.reply.body = []byte(f.conn.Redact(held.String()))
	}
	if f.req.hideUsage {
		f.reply.body = withoutUsage(f.reply.body)
	}
	return response, nil
}

var noChoices = regexp.MustCompile(`"choices":\s*\[\s*\]`)

// withoutUsage removes from a Chat stream the event that holds only its usage. A
// client that has not asked for it may take every event to have a choice.
func withoutUsage(stream []byte) []byte {
	at := bytes.LastIndex(stream, []byte(`"choices"`))
	if at < 0 || !noChoices.Match(stream[at:]) {
		return stream
	}
	_, rest, _ := bytes.Cut(stream[at:], []byte("\n"))
	return append(stream[:bytes.LastIndexByte(stream[:at], '\n')+1], bytes.TrimLeft(rest, "\r\n")...)
}
