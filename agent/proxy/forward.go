package proxy

import (
	"bytes"
	"context"
	"io"
	"regexp"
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
	var held bytes.Buffer
	call, err := f.conn.Send(ctx, said, wire.Post{Root: f.req.format.root, Path: f.req.path, Header: f.req.header, Body: f.req.encoded, Copy: &held})
	if err != nil {
		return agent.Response{}, err
	}
	defer call.Body.Close()
	response, err := call.Read(f.req.model, call.Body)
	if err != nil {
		return response, err
	}
	// The agent may expect what follows the final event, but need not wait long for it.
	defer time.AfterFunc(time.Second, hangUp).Stop()
	_, _ = io.Copy(io.Discard, call.Body) // the reply is already complete
	f.reply = reply{call.Header.Get("Content-Type"), held.Bytes()}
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
