// Package wiretest plays hand-written streams to an adapter, and keeps the
// request that it sent.
package wiretest

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/schema"
)

// Constructor is an adapter's.
type Constructor func(schema.Model, agent.Endpoint) (agent.ModelClient, error)

// Exchange is one request and what came of it.
type Exchange struct {
	agent.Response
	Err  error
	Sent []byte
}

// Play sends a request to a loopback server that answers with these events, each
// a line of JSON. An empty model name or conversation is filled in.
func Play(t *testing.T, connect Constructor, model schema.Model, req agent.Request, events ...string) Exchange {
	t.Helper()
	sent := make(chan []byte, 1)
	server := agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		sent <- r.Body
		return agenttest.Reply{Verbatim: &agenttest.Verbatim{Events: append([]string{}, events...)}}
	})
	defer server.Close()
	if model.MaxOutputTokens = 100; model.Name == "" {
		model.Name = "m"
	}
	if req.Messages == nil {
		req.Messages = []agent.Message{{Role: agent.User, Text: "hi"}}
	}
	client, err := connect(model, agent.Endpoint{BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	var e Exchange
	e.Response, e.Err = client.Complete(t.Context(), req)
	select {
	case e.Sent = <-sent:
	default:
	}
	return e
}

// Class returns the class of the exchange's error, or "" if it has none.
func (e Exchange) Class() agent.Class {
	if e.Err == nil {
		return ""
	}
	return e.Err.(*agent.Error).Class //nolint:errorlint // adapters return it bare, and a test should fail if not
}

// SameJSON fails the test unless the two hold the same value.
func SameJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	var g, w any
	if err := json.Unmarshal([]byte(want), &w); err != nil {
		t.Fatalf("the expected value: %v", err)
	}
	if err := json.Unmarshal(got, &g); err != nil {
		t.Fatalf("%v in %s", err, got)
	}
	if diff := cmp.Diff(w, g); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
