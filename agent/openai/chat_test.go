package openai_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wiretest"
	"github.com/assay-eval/assay/agent/openai"
	"github.com/assay-eval/assay/schema"
)

const (
	stop    = `{"model":"m","error":null,"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}`
	counted = `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}`
)

func chat(t *testing.T, model schema.Model, events ...string) wiretest.Exchange {
	t.Helper()
	return wiretest.Play(t, openai.NewChat, model, agent.Request{}, events...)
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

func TestChatUsage(t *testing.T) {
	some := schema.Some[schema.Usage]
	for usage, want := range map[string]schema.Opt[schema.Usage]{
		`"prompt_tokens":100,"completion_tokens":7,"prompt_cache_hit_tokens":64,"prompt_cache_miss_tokens":36`: some(schema.Usage{Input: 36, CacheRead: 64, Output: 7}),
		`"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":null`:                               some(schema.Usage{Input: 100, Output: 7, CacheUnknown: true}),
		`"prompt_tokens":100,"completion_tokens":7,"total_tokens":157,"prompt_tokens_details":{"cached_tokens":0},"completion_tokens_details":{"reasoning_tokens":50}`: some(
			schema.Usage{Input: 100, Output: 57, Reasoning: schema.Some[int64](50)}),
		`"prompt_tokens":0,"completion_tokens":0`: {},
		`"prompt_tokens":100`:                     {},
		`"prompt_tokens":10,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":64}`: {},
	} {
		if got := chat(t, schema.Model{}, stop, `{"usage":{`+usage+`}}`, "[DONE]"); got.Err != nil || got.Usage != want {
			t.Errorf("%s: got %+v, %v; want %+v", usage, got.Usage, got.Err, want)
		}
	}
}

func TestGatewayChargeAddsUpstreamOnlyForOwnKeys(t *testing.T) {
	for cost, want := range map[string]schema.Opt[schema.USD]{
		`"cost":0.002,"is_byok":false,"cost_details":{"upstream_inference_cost":0.002}`: schema.Some(schema.Dollars(0.002)),
		`"cost":1e-4,"is_byok":true,"cost_details":{"upstream_inference_cost":0.002}`:   schema.Some(schema.Dollars(0.0021)),
		`"cost_in_usd_ticks":1421200`: schema.Some(schema.Dollars(0.00014212)),
		`"cost":0`:                    schema.Some(schema.USD{}),
		`"cost":1e-4,"is_byok":true`:  {},
		`"cost":{"total":3}`:          {},
		`"cost":null`:                 {},
	} {
		got := chat(t, schema.Model{}, stop, `{"usage":{"prompt_tokens":9,"completion_tokens":2,`+cost+`}}`)
		if got.Err != nil || got.Gateway != want || !got.Usage.OK() {
			t.Errorf("%s: got %v, %v; want %v", cost, got.Gateway, got.Err, want)
		}
	}
}

func TestChatEndings(t *testing.T) {
	for name, c := range map[string]struct {
		events []string
		class  agent.Class
		usage  bool
	}{
		"no DONE":                  {[]string{stop, counted}, "", true},
		"no usage":                 {[]string{stop, "[DONE]"}, "", false},
		"DONE with no finish":      {[]string{delta(`"content":"o"`), counted, "[DONE]"}, agent.Transient, false},
		"cut after a running sum":  {[]string{counted, stop}, agent.Transient, false},
		"out of resources":         {[]string{finish("insufficient_system_resource"), counted}, agent.Transient, true},
		"an error with its usage":  {[]string{`{"error":{"code":502},"usage":{"prompt_tokens":9,"completion_tokens":2}}`}, agent.Transient, true},
		"an error in a choice":     {[]string{`{"choices":[{"error":{"code":402},"finish_reason":"error"}]}`}, agent.Quota, false},
		"a refusal in words":       {[]string{delta(`"refusal":"No."`), finish("stop"), counted}, agent.Refusal, true},
		"an event that is no JSON": {[]string{`{"choi`}, agent.Transient, false},
	} {
		if got := chat(t, schema.Model{}, c.events...); got.Class() != c.class || got.Usage.OK() != c.usage {
			t.Errorf("%s: got %v with the usage %v", name, got.Err, got.Usage)
		}
	}
	if got := chat(t, schema.Model{}, finish("tool_calls"), counted); !got.Malformed {
		t.Error("a lost tool call would pass for a submission")
	}
}

func TestChatState(t *testing.T) {
	got := chat(t, schema.Model{},
		delta(`"reasoning_content":"th"`), delta(`"reasoning_content":"ink","content":null`),
		delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"bash","arguments":"{}"},"extra_content":{"sig":"s"}}]`),
		delta(`"tool_calls":[{"index":0,"id":"b","function":{"name":"bash","arguments":"{\"x"}}]`),
		delta(`"tool_calls":[{"index":0,"function":{"arguments":"y"}},{"index":1,"function":{"name":"ls"}}]`),
		finish("tool_calls"), counted)
	want := []agent.ToolCall{{ID: "a", Name: "bash", Arguments: "{}"}, {ID: "b", Name: "bash", Arguments: `{"xy`}, {ID: "call_1_2", Name: "ls"}}
	if !slices.Equal(got.Message.Calls, want) {
		t.Errorf("got %+v, want %+v", got.Message.Calls, want)
	}
	wiretest.SameJSON(t, got.Message.State, `{"role":"assistant","content":"","reasoning_content":"think","tool_calls":[
		{"id":"a","type":"function","function":{"name":"bash","arguments":"{}"},"extra_content":{"sig":"s"}},
		{"id":"b","type":"function","function":{"name":"bash","arguments":"{}"}},
		{"id":"call_1_2","type":"function","function":{"name":"ls","arguments":"{}"}}]}`)

	detail := func(fields string) string { return delta(`"reasoning_details":[{"index":0,` + fields + `}]`) }
	got = chat(t, schema.Model{},
		detail(`"type":"reasoning.text","text":"a","format":"f","signature":""`), detail(`"type":"reasoning.text","text":"b","format":null`),
		detail(`"type":"reasoning.text","signature":"s"`), detail(`"type":"reasoning.text","text":"c"`),
		detail(`"type":"reasoning.encrypted","data":"x"`), detail(`"type":"reasoning.encrypted","data":"y"`), stop, counted)
	wiretest.SameJSON(t, got.Message.State, `{"role":"assistant","content":"ok","reasoning_details":[
		{"index":0,"type":"reasoning.text","text":"ab","format":"f","signature":"s"},{"index":0,"type":"reasoning.text","text":"c"},
		{"index":0,"type":"reasoning.encrypted","data":"x"},{"index":0,"type":"reasoning.encrypted","data":"y"}]}`)
}

func TestChatRequests(t *testing.T) {
	const common = `"stream":true,"stream_options":{"include_usage":true},"max_tokens":100,"messages":[{"role":"user","content":"hi"}]`
	plain := chat(t, schema.Model{Effort: "low", Sampling: []byte(`{"temperature":0}`)}, stop, counted)
	wiretest.SameJSON(t, plain.Sent, `{"model":"m","reasoning_effort":"low","temperature":0,`+common+`}`)

	routed := chat(t, schema.Model{Name: "anthropic/m", Gateway: "openrouter", Route: "google-vertex", Effort: "low", CachePolicy: "long"}, stop,
		`{"openrouter_metadata":{"endpoints":{"available":[{"provider":"Google","selected":true},{"provider":"Other"}]}},`+
			`"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":0,"cache_write_tokens":8}}}`)
	wiretest.SameJSON(t, routed.Sent, `{"model":"anthropic/m","reasoning":{"effort":"low"},"cache_control":{"type":"ephemeral","ttl":"1h"},
		"provider":{"allow_fallbacks":false,"require_parameters":true,"only":["google-vertex"]},
		"plugins":[{"id":"context-compression","enabled":false}],`+common+`}`)
	if routed.Upstream != "Google" || routed.Usage != schema.Some(schema.Usage{Input: 1, CacheWriteLong: 8, Output: 2}) {
		t.Errorf("served by %q, with the usage %+v", routed.Upstream, routed.Usage)
	}
}

func TestSettingsThatWouldMislabelARow(t *testing.T) {
	for want, model := range map[string]schema.Model{
		"sampling.n:":          {Name: "m", Sampling: []byte(`{"n":4}`)},
		"sampling.max_tokens:": {Name: "m", Sampling: []byte(`{"max_tokens":99999}`)},
		"sampling.models:":     {Name: "m", Sampling: []byte(`{"models":["other"]}`)},
		"cache_policy:":        {Name: "m", CachePolicy: "off"},
		"route:":               {Name: "m", Route: "r"},
		"this adapter's":       {Name: "m", API: "gemini"},
		"model:":               {},
	} {
		if _, err := openai.NewChat(model, agent.Endpoint{BaseURL: "http://127.0.0.1"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
