package experiment_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// A question is a request in the smallest wire format that will do. It keeps the
// adapters out of these tests; the command's own use them.
type question struct {
	Model, Prompt string
	Step          int
}

type answer struct {
	Command, Text string
	Usage         schema.Usage
}

// provider is a model on a loopback port, with its own count of what it billed.
type provider struct {
	*httptest.Server

	mu     sync.Mutex
	billed schema.Usage
}

// solve makes the file and then submits, for one token of output each.
func solve(_ context.Context, q question) answer {
	if q.Step == 1 {
		return answer{Command: ": > done", Usage: schema.Usage{Output: 1}}
	}
	return answer{Text: "Done.", Usage: schema.Usage{Output: 1}}
}

// newProvider bills each answer, and then waits for sending, if that is set.
func newProvider(t testing.TB, respond func(context.Context, question) answer, sending func(context.Context)) *provider {
	p := &provider{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var q question
		if json.NewDecoder(r.Body).Decode(&q) != nil {
			return
		}
		a := respond(r.Context(), q)
		p.mu.Lock()
		p.billed = p.billed.Add(a.Usage)
		p.mu.Unlock()
		if sending != nil {
			sending(r.Context())
		}
		_ = json.NewEncoder(w).Encode(a)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *provider) usage() schema.Usage {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.billed
}

// cents returns the bill at the price of the model named cheap.
func (p *provider) cents() schema.USD { return schema.Nanos(p.usage().Output * 10_000_000) }

func (p *provider) at() string { return `base_url = "` + p.URL + `"` }

type plainClient struct{ model, url string }

func newPlainClient(m schema.Model, e agent.Endpoint) (agent.ModelClient, error) {
	return plainClient{m.Name, e.BaseURL}, nil
}

func (c plainClient) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	body, _ := json.Marshal(question{c.model, strings.TrimSpace(req.Messages[0].Text), len(req.Messages)/2 + 1})
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return agent.Response{}, err
	}
	res, err := http.DefaultClient.Do(post)
	if err != nil {
		return agent.Response{}, &agent.Error{Class: agent.Transient, Message: err.Error()}
	}
	defer res.Body.Close()
	var a answer
	if err := json.NewDecoder(res.Body).Decode(&a); err != nil {
		return agent.Response{}, &agent.Error{Class: agent.Transient, Message: err.Error()}
	}
	reply := agent.Message{Role: agent.Assistant, Text: a.Text}
	if a.Command != "" {
		arguments, _ := json.Marshal(map[string]string{"command": a.Command})
		reply.Calls = []agent.ToolCall{{ID: "call", Name: "bash", Arguments: string(arguments)}}
	}
	return agent.Response{Message: reply, Usage: schema.Some(a.Usage)}, nil
}
