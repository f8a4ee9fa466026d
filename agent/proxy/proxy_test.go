package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/proxy"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

func TestACallIsForwardedAndPriced(t *testing.T) {
	eachForm(t, func(t *testing.T, api agenttest.API, ask call) {
		usage := schema.Usage{Input: 1000, CacheRead: 500, Output: 100, Reasoning: schema.Some[int64](40)}
		up := newProvider(t, func(agenttest.Request) agenttest.Reply {
			return agenttest.Reply{Text: "Hi", Reasoning: "Hm", Usage: schema.Some(usage)}
		})
		wall := spend.New(schema.Dollars(1))
		c := start(t, api, up.URL, proxy.Options{Meter: wall})
		const unknown = `"new_field":{"z":12345678901234567890,"a":"<\ud800>"}`
		ask.extra = unknown
		path, body := ask.in(api)
		req := c.request(t.Context(), path, body)
		req.Header.Set("X-New-Header", "kept")
		req.Header.Set("OpenAI-Project", "another")
		status, got := do(req)

		sent := up.requests()[0]
		if sent.Key != realKey || sent.MaxOutputTokens != 2000 || sent.Stream != ask.stream || !strings.Contains(string(sent.Body), unknown) {
			t.Errorf("the provider got the key %q and %s", sent.Key, sent.Body)
		}
		if h := fmt.Sprint(sent.Header); !strings.Contains(h, "kept") || strings.Contains(h, "another") || strings.Contains(h, c.key) {
			t.Errorf("the provider got the headers %s", h)
		}
		// A second server's first reply has the same ID.
		direct := client{t: t, api: api, origin: newProvider(t, func(agenttest.Request) agenttest.Reply {
			return agenttest.Reply{Text: "Hi", Reasoning: "Hm", Usage: schema.Some(usage)}
		}).URL}
		if _, want := direct.send(ask); status != http.StatusOK || got != want {
			t.Errorf("got %d %s\nwant what a direct call gets: %s", status, got, want)
		}
		// 1,000 × $10 + 500 × $1 + 100 × $100, for a million tokens.
		cost := schema.Nanos(20_500_000)
		calls := c.Calls()
		if len(calls) != 1 || calls[0].Usage != schema.Some(usage) || calls[0].List != schema.Some(cost) || calls[0].Step != 1 || len(calls[0].RawUsage) == 0 {
			t.Errorf("recorded %+v", calls)
		}
		if spent := wall.Totals().Spent; spent != cost {
			t.Errorf("the wall counts %v, want %v", spent, cost)
		}
	})
}

func wantStop(t *testing.T, err error, want schema.Stop) {
	t.Helper()
	if stop, ok := errors.AsType[*agent.StopError](err); !ok || stop.Stop != want {
		t.Errorf("the proxy ended with %v, want %s", err, want)
	}
}

func TestTheCallThatCrossesTheDollarLimitIsBilledAndWithheld(t *testing.T) {
	eachForm(t, func(t *testing.T, api agenttest.API, ask call) {
		up := newProvider(t, twoCents)
		c := start(t, api, up.URL, proxy.Options{Limits: schema.Limits{USD: schema.Some(cents(4))}})
		c.expect(ask, 200, "bash")
		c.expect(ask, 200, "bash") // spending exactly the limit goes on
		for range 2 {
			if body := c.expect(ask, 402, "No more calls"); strings.Contains(body, "bash") {
				t.Errorf("the action came through: %s", body)
			}
		}
		if calls := c.Calls(); len(calls) != 3 || len(up.Billed()) != 3 || calls[2].List != schema.Some(cents(2)) || calls[2].Step != 3 {
			t.Errorf("recorded %+v of %d billed calls", calls, len(up.Billed()))
		}
		wantStop(t, c.Err(), schema.StopDollarCap)
	})
}

func TestParallelCallsKeepToTheLimits(t *testing.T) {
	for stop, limits := range map[schema.Stop]schema.Limits{schema.StopStepCap: {Steps: 3}, schema.StopDollarCap: {USD: schema.Some(cents(5))}} {
		up := newProvider(t, twoCents)
		c := start(t, agenttest.Responses, up.URL, proxy.Options{Limits: limits, RefusalStatus: 400})
		var all sync.WaitGroup
		var refused atomic.Int64
		for range 40 {
			all.Go(func() {
				if status, _ := c.send(call{stream: true}); status == 400 {
					refused.Add(1)
				}
			})
		}
		all.Wait()
		want := map[schema.Stop]int64{schema.StopStepCap: 37, schema.StopDollarCap: 38}[stop]
		if len(up.Billed()) != 3 || refused.Load() != want {
			t.Errorf("%s: %d calls were billed and %d refused, want 3 and %d", stop, len(up.Billed()), refused.Load(), want)
		}
		wantStop(t, c.Err(), stop)
	}
}

func TestSixteenAgentsStayUnderOneWall(t *testing.T) {
	// Every reply is as long as it may be: 10 × $10 + 2,000 × $100 is $0.2001.
	up := newProvider(t, func(r agenttest.Request) agenttest.Reply {
		return agenttest.Reply{Delay: 2 * time.Millisecond, Usage: schema.Some(schema.Usage{Input: 10, Output: r.MaxOutputTokens})}
	})
	wall := spend.New(schema.Dollars(10))
	var all sync.WaitGroup
	var recorded atomic.Int64
	for i := range 16 {
		c := start(t, apis[i%4], up.URL, proxy.Options{Meter: wall})
		all.Go(func() {
			for status := 200; status == 200; {
				status, _ = c.send(call{stream: i < 8})
			}
			if recorded.Add(int64(len(c.Calls()))); !errors.Is(c.Err(), spend.ErrWall) {
				t.Errorf("an agent was stopped by %v", c.Err())
			}
		})
	}
	all.Wait()
	// 49 calls cost $9.8049, and a 50th would pass the wall.
	if billed := len(up.Billed()); billed != 49 || recorded.Load() != 49 || wall.Totals().Spent != schema.Nanos(9_804_900_000) {
		t.Errorf("%d calls were billed and %d recorded, and the wall counts %v", billed, recorded.Load(), wall.Totals().Spent)
	}
}

func TestAnAgentThatHangsUpIsStillBilled(t *testing.T) {
	eachForm(t, func(t *testing.T, api agenttest.API, ask call) {
		ctx, hangUp := context.WithCancel(t.Context())
		up := newProvider(t, func(r agenttest.Request) agenttest.Reply {
			hangUp()
			reply := twoCents(r)
			reply.Delay = 30 * time.Millisecond
			return reply
		})
		wall := spend.New(schema.Dollars(1))
		c := start(t, api, up.URL, proxy.Options{Meter: wall})
		path, body := ask.in(api)
		if status, _ := do(c.request(ctx, path, body)); status != 0 {
			t.Fatalf("the client did not hang up, and got %d", status)
		}
		must(t, c.Close())
		if calls := c.Calls(); len(calls) != 1 || calls[0].Fault != "" || wall.Totals().Spent != cents(2) {
			t.Errorf("recorded %+v, and the wall counts %v", calls, wall.Totals().Spent)
		}
	})
}

func TestProviderFaultsAreRetriedUnseen(t *testing.T) {
	faults := []agenttest.Fault{
		agenttest.RateLimited, agenttest.Overloaded, agenttest.ServerError, agenttest.ErrorBody,
		agenttest.ErrorEvent, agenttest.CutStream, agenttest.DroppedConnection,
	}
	eachForm(t, func(t *testing.T, api agenttest.API, ask call) {
		up := newProvider(t, func(r agenttest.Request) agenttest.Reply {
			if r.Number <= len(faults) {
				return agenttest.Reply{Text: "@@@@", Fault: faults[r.Number-1]}
			}
			return twoCents(r)
		})
		c := start(t, api, up.URL, proxy.Options{Limits: schema.Limits{Steps: 1, USD: schema.Some(cents(2))}})
		if body := c.expect(ask, 200, "bash"); strings.Contains(body, "@@") {
			t.Errorf("part of a failed try came through: %s", body)
		}
		calls := c.Calls()
		if len(calls) != 8 || calls[7].Step != 1 || c.Err() != nil {
			t.Fatalf("recorded %+v, and ended with %v", calls, c.Err())
		}
		for i, c := range calls[:7] {
			if c.Fault != "transient" || c.Unsettled.IsZero() != (i < 2) {
				t.Errorf("%s was recorded as %+v", faults[i], c)
			}
		}
	})
}

func TestFailuresAreClassed(t *testing.T) {
	eachForm(t, func(t *testing.T, api agenttest.API, ask call) {
		for class, reply := range map[agent.Class]agenttest.Reply{
			agent.Credentials: {Fault: agenttest.BadKey}, agent.Quota: {Fault: agenttest.OutOfQuota}, agent.Refusal: {Fault: agenttest.Refused},
			agent.Transient: {Fault: agenttest.Overloaded}, agent.Mismatch: {Model: "small"},
		} {
			up := newProvider(t, func(agenttest.Request) agenttest.Reply { return reply })
			c := start(t, api, up.URL, proxy.Options{Retry: agent.Retry{Tries: 1}})
			told := c.expect(ask, 402, "No more calls") + c.expect(ask, 402, "No more calls")
			if e, ok := errors.AsType[*agent.Error](c.Err()); !ok || e.Class != class || len(up.requests()) != 1 {
				t.Errorf("after %d requests the proxy ended with %v, want %s", len(up.requests()), c.Err(), class)
			}
			if all := fmt.Sprint(told, c.Err(), c.Calls()); strings.Contains(all, realKey) {
				t.Errorf("the key shows in %s", all)
			}
		}
	})
}

func TestAnAgentMayAnswerAnOverflow(t *testing.T) {
	eachForm(t, func(t *testing.T, api agenttest.API, ask call) {
		up := newProvider(t, func(r agenttest.Request) agenttest.Reply {
			return agenttest.Reply{Fault: []agenttest.Fault{agenttest.TooLong, agenttest.BadRequest, ""}[r.Number-1]}
		})
		c := start(t, api, up.URL, proxy.Options{Limits: schema.Limits{Steps: 1}})
		c.expect(ask, 400, map[agenttest.API]string{
			agenttest.Messages: "prompt is too long", agenttest.Gemini: "input token count",
			agenttest.Chat: "context_length_exceeded", agenttest.Responses: "context_length_exceeded",
		}[api])
		c.expect(ask, 400, "No such parameter")
		c.expect(ask, 200, "")
	})
}

func TestAnEchoedKeyIsRemoved(t *testing.T) {
	for _, status := range []int{200, 400} {
		up := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			key := r.Header.Get("Authorization")
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("X-Echo", key)
			if w.WriteHeader(status); status == 400 {
				fmt.Fprintf(w, `{"error":{"message":%q}}`, key)
				return
			}
			fmt.Fprintf(w, `{"debug":%q,"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`, key)
		}))
		defer up.Close()
		c := start(t, agenttest.Chat, up.URL, proxy.Options{})
		path, body := call{}.in(c.api)
		w := httptest.NewRecorder()
		c.ServeHTTP(w, c.request(t.Context(), path, body))
		if all := fmt.Sprint(w.Header(), w.Body); w.Code != status || strings.Contains(all, realKey) || !strings.Contains(all, "Bearer [key]") {
			t.Errorf("got %d %s", w.Code, all)
		}
	}
}

// A recorder is a meter that keeps what is settled.
type recorder struct{ calls []schema.Call }

func (r *recorder) Reserve(context.Context, schema.USD) (spend.Settle, error) {
	return func(c schema.Call, _ schema.USD) error {
		r.calls = append(r.calls, c)
		return nil
	}, nil
}

func TestASideCallIsPricedByItsOwnModel(t *testing.T) {
	eachForm(t, func(t *testing.T, api agenttest.API, ask call) {
		up, meter := newProvider(t, twoCents), new(recorder)
		c := start(t, api, up.URL, proxy.Options{Meter: meter})
		c.expect(ask, 200, "")
		ask.model = "unlisted"
		c.expect(ask, 400, "has no price")
		ask.model = "small"
		c.expect(ask, 200, "")
		calls := c.Calls()
		if len(up.requests()) != 2 || calls[0].Model != "" || calls[1].Model != "small" || calls[1].List != schema.Some(schema.Nanos(2e6)) {
			t.Errorf("recorded %+v", calls)
		}
		if diff := cmp.Diff(fmt.Sprint(calls), fmt.Sprint(meter.calls)); diff != "" {
			t.Errorf("the meter got other records: %s", diff)
		}
	})
}

func TestOnlyThisAttemptsModelCallsAreServed(t *testing.T) {
	up := newProvider(t, twoCents)
	for _, api := range apis {
		c, other := start(t, api, up.URL, proxy.Options{}), start(t, api, up.URL, proxy.Options{})
		_, body := call{}.in(api)
		for _, path := range []string{
			"/v1/alpha/search", "/v1/messages/batches", "/v1/messages/count_tokens", "/v1/files", "/v1/responses/compact", "/v1/embeddings",
			"/v1beta/models/big:countTokens", "/v1beta/models/big:batchGenerateContent", "/v1beta/models/../big:generateContent",
		} {
			if status, _ := do(c.request(t.Context(), path, body)); status != 404 {
				t.Errorf("%s: %s got %d", api, path, status)
			}
		}
		for _, c.key = range []string{other.key, realKey, ""} {
			c.expect(call{}, 401, "")
		}
	}
	if n := len(up.requests()); n != 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestPauseWaitsForACallAndRefusesTheNext(t *testing.T) {
	sent := make(chan bool, 2)
	up := newProvider(t, func(agenttest.Request) agenttest.Reply {
		sent <- true
		return agenttest.Reply{Delay: 30 * time.Millisecond}
	})
	c := start(t, agenttest.Chat, up.URL, proxy.Options{})
	var first sync.WaitGroup
	first.Go(func() { c.expect(call{}, 200, "Done") })
	defer first.Wait()
	<-sent
	if c.Pause(); len(c.Calls()) != 1 {
		t.Error("Pause returned before the call was settled")
	}
	c.expect(call{}, 402, "No more calls")
	c.Resume()
	c.expect(call{}, 200, "Done")
	if len(up.requests()) != 2 || c.Err() != nil {
		t.Errorf("%d requests were sent, and the proxy ended with %v", len(up.requests()), c.Err())
	}
}

func TestAWaitingAgentIsKeptAlive(t *testing.T) {
	eachForm(t, func(t *testing.T, api agenttest.API, ask call) {
		heard := make(chan bool)
		up := newProvider(t, func(r agenttest.Request) agenttest.Reply {
			<-heard
			return twoCents(r)
		})
		c := start(t, api, up.URL, proxy.Options{KeepAlive: time.Millisecond, Limits: schema.Limits{USD: schema.Some(cents(3))}})
		for _, within := range []bool{true, false} {
			path, body := ask.in(api)
			res, err := http.DefaultClient.Do(c.request(t.Context(), path, body))
			must(t, err)
			heard <- true
			got, err := io.ReadAll(res.Body)
			must(t, res.Body.Close())
			// A late refusal is an event in a stream, and otherwise a broken connection.
			refused := ask.stream && strings.Contains(string(got), "No more calls") || !ask.stream && err != nil
			if strings.Contains(string(got), "bash") != within || refused == within {
				t.Errorf("within the limit: %t; got %q (%v)", within, got, err)
			}
		}
	})
}

func TestAStepDecidesWhatTheAgentGets(t *testing.T) {
	up := newProvider(t, twoCents)
	no := errors.New("over budget")
	type attempt = func(context.Context) (agent.Exchange, error)
	for name, step := range map[string]func(context.Context, attempt) error{
		"before": func(context.Context, attempt) error { return no },
		"after":  func(ctx context.Context, call attempt) error { _, _ = call(ctx); return no },
		"never":  func(context.Context, attempt) error { return nil },
	} {
		body := start(t, agenttest.Chat, up.URL, proxy.Options{Step: step}).expect(call{}, 402, "No more calls")
		if strings.Contains(body, "bash") || strings.Contains(body, "budget") {
			t.Errorf("%s: got %s", name, body)
		}
	}
	if n := len(up.requests()); n != 1 {
		t.Errorf("%d requests were sent, want 1", n)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*proxy.Options){
		"MaxOutputTokens":  func(o *proxy.Options) { o.Model.MaxOutputTokens = 0 },
		"cannot serve":     func(o *proxy.Options) { o.Model.API = "scripted" },
		"has no model":     func(o *proxy.Options) { o.Model.Name = "unlisted" },
		"sampling":         func(o *proxy.Options) { o.Model.Sampling = []byte(`{"temperature":0}`) },
		"route":            func(o *proxy.Options) { o.Model.Route = "somewhere" },
		"without prices":   func(o *proxy.Options) { o.Prices, o.Meter = nil, new(recorder) },
		"needs prices":     func(o *proxy.Options) { o.Prices, o.Limits.USD = nil, schema.Some(cents(1)) },
		"RefusalStatus":    func(o *proxy.Options) { o.RefusalStatus = 200 },
		"needs an API key": func(o *proxy.Options) { o.Endpoint = agent.Endpoint{} },
	} {
		opts := options(t, agenttest.Chat, "http://127.0.0.1:1", proxy.Options{}) // New sends nothing
		spoil(&opts)
		if _, err := proxy.New(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
