package interop

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/anthropic"
	"github.com/assay-eval/assay/agent/openai"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// The server must be otherwise idle, and started with
// --alias local --api-key local-key --jinja --metrics and a context of at most
// 32,768 tokens.
const (
	alias = "local"
	key   = "local-key"
)

type constructor func(schema.Model, agent.Endpoint) (agent.ModelClient, error)

func TestLlamaCpp(t *testing.T) {
	url := os.Getenv("ASSAY_LLAMACPP_URL")
	if url == "" {
		t.Skip("ASSAY_LLAMACPP_URL is not set")
	}
	for api, connect := range map[string]constructor{"openai-chat": openai.NewChat, "openai": openai.NewResponses, "anthropic": anthropic.New} {
		t.Run(api, func(t *testing.T) {
			c := caller(t, connect, agent.Endpoint{BaseURL: url + "/v1", APIKey: key})
			converse(t, url, c)

			_, _, err := c.Call(t.Context(), opening(strings.Repeat("1 2 3 4 ", 10_000)))
			wantClass(t, err, agent.ContextOverflow)
			_, _, err = caller(t, connect, agent.Endpoint{BaseURL: url + "/v1", APIKey: "wrong"}).Call(t.Context(), opening("Hello."))
			wantClass(t, err, agent.Credentials)
		})
	}
}

type coveredBy struct{ t *testing.T }

func (m coveredBy) Reserve(_ context.Context, worst schema.USD) (spend.Settle, error) {
	return func(_ schema.Call, charge schema.USD) error {
		if worst.Less(charge) {
			m.t.Errorf("a call reserved %v and cost %v", worst, charge)
		}
		return nil
	}, nil
}

func caller(t *testing.T, connect constructor, e agent.Endpoint) agent.Caller {
	model := schema.Model{Name: alias, MaxOutputTokens: 256}
	client, err := connect(model, e)
	if err != nil {
		t.Fatal(err)
	}
	rate := schema.Dollars(1)
	prices, err := pricing.New(pricing.Contents{Date: "2026-01-01", Models: map[string]pricing.Listing{
		alias: {Rates: schema.Rates{Input: rate, Output: rate, CacheRead: schema.Some(rate)}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return agent.Caller{Client: client, Model: model, Prices: prices, Meter: coveredBy{t}, Retry: agent.Retry{Tries: 1}}
}

func opening(text string) agent.Request {
	return agent.Request{
		System:   "Use the tool.",
		Messages: []agent.Message{{Role: agent.User, Text: text}},
		Tools: []agent.Tool{{
			Name: "bash", Description: "Run a command.",
			Parameters: []byte(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
		}},
	}
}

func converse(t *testing.T, url string, c agent.Caller) {
	fresh, output := counters(t, url)
	req := opening("List the files.")
	var total schema.Usage
	var toolCalls int
	for range 12 {
		reply, _, err := c.Call(t.Context(), req)
		if err != nil {
			t.Fatalf("after %d messages: %v", len(req.Messages), err)
		}
		if len(reply.Warnings) > 0 {
			t.Errorf("the server's usage is not all read: %v", reply.Warnings)
		}
		total, toolCalls = total.Add(reply.Usage.Or(schema.Usage{})), toolCalls+len(reply.Message.Calls)
		answer := agent.Message{Role: agent.User, Text: "Go on."}
		for _, call := range reply.Message.Calls {
			answer.Text, answer.Results = "", append(answer.Results, agent.ToolResult{CallID: call.ID, Name: call.Name, Content: "a.txt"})
		}
		req.Messages = append(req.Messages, reply.Message, answer)
	}
	freshAfter, outputAfter := counters(t, url)
	t.Logf("%d tool calls; usage %+v", toolCalls, total)
	if total.Input != freshAfter-fresh || total.Output != outputAfter-output || total.CacheRead == 0 || toolCalls == 0 {
		t.Errorf("the server counted %d fresh and %d output tokens", freshAfter-fresh, outputAfter-output)
	}

	// A reply of one token is cut off, unless that token ends it.
	req.MaxOutputTokens = 1
	for range 20 {
		if reply, _, err := c.Call(t.Context(), req); err != nil || reply.Truncated {
			wantClass(t, err, "")
			return
		}
	}
	t.Error("no reply was cut off by a limit of one token")
}

// counters returns the server's own totals of fresh prompt and output tokens.
func counters(t *testing.T, url string) (fresh, output int64) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+key)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	page, _ := io.ReadAll(res.Body)
	read := func(name string) int64 {
		m := regexp.MustCompile(`(?m)^llamacpp:` + name + ` (\S+)`).FindSubmatch(page)
		if m == nil {
			t.Fatalf("the server reports no %s: start it with --metrics", name)
		}
		n, _ := strconv.ParseFloat(string(m[1]), 64)
		return int64(n)
	}
	return read("prompt_tokens_total"), read("tokens_predicted_total")
}

func wantClass(t *testing.T, err error, want agent.Class) {
	t.Helper()
	if e, ok := errors.AsType[*agent.Error](err); (ok && e.Class != want) || (!ok && (err != nil || want != "")) {
		t.Errorf("got %v, want the class %q", err, want)
	}
}
