package interop

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/anthropic"
	"github.com/assay-eval/assay/agent/gemini"
	"github.com/assay-eval/assay/agent/openai"
	"github.com/assay-eval/assay/agent/proxy"
	"github.com/assay-eval/assay/schema"
)

var constructors = map[string]constructor{"openai-chat": openai.NewChat, "openai": openai.NewResponses, "anthropic": anthropic.New, "gemini": gemini.New}

// behindProxy returns a proxy, its address, and a caller that reaches the upstream
// through it and an adapter. The proxy sends a keep-alive every millisecond.
func behindProxy(t *testing.T, api string, upstream agent.Endpoint, limits schema.Limits) (*proxy.Proxy, string, agent.Caller) {
	direct := caller(t, constructors[api], upstream)
	direct.Model.API = api
	p, err := proxy.New(t.Context(), proxy.Options{
		Model: direct.Model, Endpoint: upstream, Prices: direct.Prices, Meter: direct.Meter, Retry: direct.Retry,
		Limits: limits, KeepAlive: time.Millisecond,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p.Serve(l)
	origin := "http://" + l.Addr().String()
	return p, origin, caller(t, constructors[api], agent.Endpoint{BaseURL: origin, APIKey: p.Key()})
}

func TestAdaptersSkipKeepAlivesAndSeeALateRefusal(t *testing.T) {
	server := agenttest.NewServer(func(agenttest.Request) agenttest.Reply {
		return agenttest.Reply{Text: "Hello.", Delay: 20 * time.Millisecond, Usage: schema.Some(schema.Usage{Input: 9, Output: 1})}
	})
	defer server.Close()
	for api := range constructors {
		// Each call costs ten millionths of a dollar, so the second crosses the limit.
		_, _, c := behindProxy(t, api, agent.Endpoint{BaseURL: server.URL}, schema.Limits{USD: schema.Some(schema.Nanos(15_000))})
		if reply, _, err := c.Call(t.Context(), opening("Hi.")); err != nil || reply.Message.Text != "Hello." {
			t.Errorf("%s: got %+v, %v", api, reply.Message, err)
		}
		if reply, _, err := c.Call(t.Context(), opening("Hi.")); err == nil || !strings.Contains(err.Error(), "No more calls") {
			t.Errorf("%s: over the limit, got %+v, %v", api, reply.Message, err)
		}
	}
}

func TestLlamaCppBehindTheProxy(t *testing.T) {
	url := os.Getenv("ASSAY_LLAMACPP_URL")
	if url == "" {
		t.Skip("ASSAY_LLAMACPP_URL is not set")
	}
	// These have no stream and no output limit.
	for api, whole := range map[string]struct{ path, field string }{
		"openai-chat": {"/v1/chat/completions", "messages"}, "openai": {"/v1/responses", "input"}, "anthropic": {"/v1/messages", "messages"},
	} {
		t.Run(api, func(t *testing.T) {
			p, origin, c := behindProxy(t, api, agent.Endpoint{BaseURL: url + "/v1", APIKey: key}, schema.Limits{})
			fresh, output := counters(t, url)
			converse(t, url, c)
			for range 3 {
				body := fmt.Sprintf(`{"model":%q,%q:[{"role":"user","content":"Say something."}]}`, alias, whole.field)
				req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, origin+whole.path, strings.NewReader(body))
				req.Header.Set("Authorization", "Bearer "+p.Key())
				res, err := http.DefaultClient.Do(req)
				if err != nil {
					t.Fatal(err)
				}
				_, _ = io.Copy(io.Discard, res.Body)
				_ = res.Body.Close()
			}
			var total schema.Usage
			for _, call := range p.Calls() {
				if total = total.Add(call.Usage.Or(schema.Usage{})); call.Fault != "" {
					t.Errorf("a call failed: %+v", call)
				}
			}
			freshAfter, outputAfter := counters(t, url)
			t.Logf("the proxy counted %+v in %d calls", total, len(p.Calls()))
			if total.Input != freshAfter-fresh || total.Output != outputAfter-output || total.CacheRead == 0 || len(p.Calls()) < 16 {
				t.Errorf("the server counted %d fresh and %d output tokens", freshAfter-fresh, outputAfter-output)
			}
		})
	}
}
