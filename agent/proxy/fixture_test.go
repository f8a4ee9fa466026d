package proxy_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/proxy"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

const realKey = "sk-the-real-key-0123456789"

var apis = []agenttest.API{agenttest.Messages, agenttest.Responses, agenttest.Chat, agenttest.Gemini}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prices lists "big" at $10 and $100 for a million input and output tokens, and
// "small" at a tenth of that.
func prices(t testing.TB) *pricing.Sheet {
	rates := func(input int64) pricing.Listing {
		usd := func(tenths int64) schema.USD { return schema.Nanos(input * tenths * 1e8) }
		return pricing.Listing{Rates: schema.Rates{Input: usd(10), Output: usd(100), CacheRead: schema.Some(usd(1))}}
	}
	sheet, err := pricing.New(pricing.Contents{Date: "2026-01-01", Models: map[string]pricing.Listing{"big": rates(10), "small": rates(1)}})
	must(t, err)
	return sheet
}

// twoCents is a reply that runs a command, and costs that much from "big".
func twoCents(agenttest.Request) agenttest.Reply {
	reply := agenttest.Bash("touch acted")
	reply.Usage = schema.Some(schema.Usage{Input: 1000, Output: 100})
	return reply
}

func cents(n int64) schema.USD { return schema.Nanos(n * 1e7) }

// A provider is a loopback server that keeps what it was sent.
type provider struct {
	*agenttest.Server
	mu   sync.Mutex
	seen []agenttest.Request
}

func newProvider(t testing.TB, respond func(agenttest.Request) agenttest.Reply) *provider {
	p := new(provider)
	p.Server = agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		p.mu.Lock()
		p.seen = append(p.seen, r)
		p.mu.Unlock()
		return respond(r)
	})
	t.Cleanup(p.Close)
	return p
}

func (p *provider) requests() []agenttest.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen
}

// A client is an agent's view of a proxy.
type client struct {
	*proxy.Proxy
	t      testing.TB
	api    agenttest.API
	origin string
	key    string
}

// options fills in what a test has left out.
func options(t testing.TB, api agenttest.API, url string, opts proxy.Options) proxy.Options {
	opts.Model = schema.Model{Name: "big", API: string(api), MaxOutputTokens: cmp.Or(opts.Model.MaxOutputTokens, 2000)}
	opts.Endpoint, opts.Prices = agent.Endpoint{BaseURL: url, APIKey: realKey}, prices(t)
	opts.Retry.Backoff = time.Millisecond
	return opts
}

func start(t testing.TB, api agenttest.API, url string, opts proxy.Options) client {
	p, err := proxy.New(t.Context(), options(t, api, url, opts))
	must(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p.Serve(l)
	t.Cleanup(func() { must(t, p.Close()) })
	return client{p, t, api, "http://" + l.Addr().String(), p.Key()}
}

// A call is a request of one user message. Its extra members replace the usual ones.
type call struct {
	model  string // "big" by default
	stream bool
	extra  string
}

func (c call) in(api agenttest.API) (path, body string) {
	model := cmp.Or(c.model, "big")
	members := fmt.Sprintf(`"model":%q,"stream":%t,`, model, c.stream)
	const hello = `[{"role":"user","content":"Hello."}]`
	switch api {
	case agenttest.Messages:
		path, members = "/v1/messages?beta=true", members+`"max_tokens":32000,"messages":`+hello
	case agenttest.Responses:
		path, members = "/v1/responses", members+`"input":`+hello
	case agenttest.Chat:
		path, members = "/v1/chat/completions", members+`"messages":`+hello
	case agenttest.Gemini:
		path, members = "/v1beta/models/"+model+":generateContent", `"contents":[{"role":"user","parts":[{"text":"Hello."}]}]`
		if c.stream {
			path = "/v1beta/models/" + model + ":streamGenerateContent?alt=sse"
		}
	}
	return path, "{" + strings.TrimSuffix(members+","+c.extra, ",") + "}"
}

func (c client) request(ctx context.Context, path, body string) *http.Request {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.origin+path, strings.NewReader(body))
	must(c.t, err)
	switch c.api {
	case agenttest.Messages:
		req.Header.Set("X-Api-Key", c.key)
	case agenttest.Gemini:
		req.Header.Set("X-Goog-Api-Key", c.key)
	default:
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	return req
}

// do returns the status and the body, or 0 and what went wrong.
func do(req *http.Request) (int, string) {
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return 0, string(body) + err.Error()
	}
	return res.StatusCode, string(body)
}

func (c client) send(ask call) (int, string) {
	path, body := ask.in(c.api)
	return do(c.request(c.t.Context(), path, body))
}

// expect checks a call's status, and that its body holds a text.
func (c client) expect(ask call, status int, text string) string {
	c.t.Helper()
	got, body := c.send(ask)
	if got != status || !strings.Contains(body, text) {
		c.t.Errorf("%+v got %d %s\nwant %d with %q", ask, got, body, status, text)
	}
	return body
}

// eachForm runs a test for each API, streamed and not.
func eachForm(t *testing.T, test func(t *testing.T, api agenttest.API, ask call)) {
	for _, api := range apis {
		for _, stream := range []bool{true, false} {
			t.Run(fmt.Sprint(api, "/stream=", stream), func(t *testing.T) { test(t, api, call{stream: stream}) })
		}
	}
}
