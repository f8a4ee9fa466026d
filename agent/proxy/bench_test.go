package proxy_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/proxy"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// BenchmarkLastByte times from the provider's last byte to the agent's, directly
// and through the proxy by turns, and reports medians. The request has 100 kB and
// the reply 8 kB of content. The wall is in memory, so no journal is synced.
func BenchmarkLastByte(b *testing.B) {
	words := strings.Repeat("word ", 800)
	source := newProvider(b, func(agenttest.Request) agenttest.Reply {
		return agenttest.Reply{Text: words, Calls: []agent.ToolCall{{Name: "bash", Arguments: `{"command":"` + words + `"}`}}}
	})
	for _, api := range apis {
		for form, stream := range map[string]bool{"stream": true, "whole": false} {
			b.Run(string(api)+"/"+form, func(b *testing.B) {
				ask := call{stream: stream, extra: `"stream_options":{"include_usage":true},"padding":"` + strings.Repeat(words, 25) + `"`}
				_, reply := client{t: b, api: api, origin: source.URL}.send(ask)
				var sent atomic.Pointer[time.Time]
				up := httptest.NewServer(replay(reply, stream, &sent))
				defer up.Close()
				direct := client{t: b, api: api, origin: up.URL}
				proxied := start(b, api, up.URL, proxy.Options{Meter: spend.New(schema.Dollars(1e6))})
				var ms [2][]float64
				for b.Loop() {
					for i, c := range []client{direct, proxied} {
						status, got := c.send(ask)
						if ms[i] = append(ms[i], time.Since(*sent.Load()).Seconds()*1000); status != http.StatusOK || got != reply {
							b.Fatal(status, got)
						}
					}
				}
				median := func(x []float64) float64 { return slices.Sorted(slices.Values(x))[len(x)/2] }
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(median(ms[0]), "direct-ms")
				b.ReportMetric(median(ms[1])-median(ms[0]), "added-ms")
			})
		}
	}
}

// replay answers every request with a reply, and notes when it sends the end of it.
// A stream's last two events come after a pause, as a model takes its time.
func replay(reply string, stream bool, sent *atomic.Pointer[time.Time]) http.HandlerFunc {
	kind, early := "application/json", ""
	if stream {
		events := strings.SplitAfter(strings.TrimSpace(reply), "\n\n")
		kind, early = "text/event-stream", strings.Join(events[:max(len(events)-2, 0)], "")
	}
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", kind)
		_, _ = io.WriteString(w, early)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(5 * time.Millisecond)
		sent.Store(new(time.Now()))
		_, _ = io.WriteString(w, reply[len(early):])
	}
}
