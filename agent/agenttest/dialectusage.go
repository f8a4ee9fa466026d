package agenttest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// Each of these is a prompt of 1,000 tokens, and a reply of 20.
var (
	reads   = schema.Usage{Input: 400, CacheRead: 600, Output: 20}
	writes  = schema.Usage{Input: 700, CacheWrite: 300, Output: 20}
	both    = schema.Usage{Input: 100, CacheRead: 600, CacheWrite: 300, Output: 20}
	twoLife = schema.Usage{Input: 100, CacheRead: 600, CacheWrite: 100, CacheWriteLong: 200, Output: 20}
)

const (
	chatCounts      = `"prompt_tokens":1000,"completion_tokens":20,`
	responsesCounts = `"input_tokens":1000,"output_tokens":20,`
	passedOn        = `"cache_read_input_tokens":600,"cache_creation_input_tokens":300`
)

var usageCases = []struct {
	api         API
	name, usage string
	want        schema.Usage
	warning     schema.WarningCode
	about       string
}{
	{api: Chat, name: "Anthropic's names, within the prompt", usage: chatCounts + `"total_tokens":1020,` + passedOn, want: both},
	{api: Chat, name: "writes alone", usage: chatCounts + `"cache_creation_input_tokens":300`, want: writes},
	{api: Chat, name: "beside a prompt too small for them", usage: `"prompt_tokens":100,"completion_tokens":20,"total_tokens":120,` + passedOn, want: both},
	{api: Chat, name: "beside the prompt, by the total", usage: `"prompt_tokens":700,"completion_tokens":20,"total_tokens":1020,"cache_creation_input_tokens":300`, want: writes},
	{api: Chat, name: "reads within and writes beside", usage: `"prompt_tokens":700,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":600},` + passedOn, want: both},
	{api: Chat, name: "LiteLLM, which says each twice", usage: chatCounts + passedOn + `,"prompt_tokens_details":{"cached_tokens":600,"text_tokens":100,"cache_creation_tokens":300,` +
		`"cache_creation_token_details":{"ephemeral_5m_input_tokens":100,"ephemeral_1h_input_tokens":200}}`, want: twoLife},
	{api: Chat, name: "Qwen", usage: chatCounts + `"prompt_tokens_details":{"cached_tokens":600,"cache_creation_input_tokens":300,"cache_type":"ephemeral"}`, want: both},
	{api: Chat, name: "Qwen, nested", usage: chatCounts + `"prompt_tokens_details":{"cached_tokens":600,"cache_creation":{"cache_creation_input_tokens":300}}`, want: both},
	{api: Chat, name: "DeepSeek", usage: chatCounts + `"prompt_cache_hit_tokens":600,"prompt_cache_miss_tokens":400`, want: reads},
	{api: Chat, name: "Moonshot", usage: chatCounts + `"cached_tokens":600`, want: reads},
	{api: Chat, name: "Groq's timings", usage: chatCounts + `"queue_time":0.05,"prompt_tokens_details":{"cached_tokens":600,"audio_tokens":0}`, want: reads},
	{api: Chat, name: "no word of the cache", usage: chatCounts + `"prompt_tokens_details":null`,
		want: schema.Usage{Input: 1000, Output: 20, CacheUnknown: true}, warning: "cache_use_hidden"},
	{api: Chat, name: "a field that is not read", usage: chatCounts + `"cached_tokens":600,"more":{"warm_tokens":5}`, want: reads, warning: "unread_usage", about: "more.warm_tokens"},

	{api: Responses, name: "Anthropic's names", usage: responsesCounts + passedOn, want: both},
	{api: Responses, name: "a field that is not read", usage: responsesCounts + `"input_tokens_details":{"cached_tokens":600},"searches":2`, want: reads, warning: "unread_usage", about: "searches"},

	{api: Messages, name: "a compaction", usage: `"input_tokens":70,"output_tokens":15,` + passedOn + `,"iterations":[` +
		`{"type":"compaction","input_tokens":30,"output_tokens":5},{"type":"message","input_tokens":70,"output_tokens":15}]`, want: both},
	{api: Messages, name: "no word of the cache", usage: `"input_tokens":1000,"output_tokens":20`, want: schema.Usage{Input: 1000, Output: 20}, warning: "cache_use_hidden"},
	{api: Messages, name: "searches", usage: `"input_tokens":100,"output_tokens":20,` + passedOn + `,"server_tool_use":{"web_search_requests":1}`,
		want: both, warning: "unread_usage", about: "web_search_requests"},

	{api: Gemini, name: "details", usage: `"promptTokenCount":1000,"cachedContentTokenCount":600,"candidatesTokenCount":20,"totalTokenCount":1020,` +
		`"promptTokensDetails":[{"modality":"TEXT","tokenCount":1000}]`, want: schema.Usage{Input: 400, CacheRead: 600, Output: 20, Reasoning: schema.Some[int64](0)}},
	{api: Gemini, name: "a total that is not the sum", usage: `"promptTokenCount":1000,"candidatesTokenCount":20,"totalTokenCount":1500`,
		want: schema.Usage{Input: 1000, Output: 20, Reasoning: schema.Some[int64](0)}, warning: "unread_usage", about: "totalTokenCount"},
}

func (c Config) usages(t *testing.T) {
	for _, test := range usageCases {
		if test.api != c.API {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			f := c.play(t, schema.Model{}, c.answer(sketch{usage: test.usage}))
			var codes, wantCodes []schema.WarningCode
			for range 3 {
				got := f.must(t, followUp(agent.Message{Role: agent.Assistant, Text: "Hm."}))
				if got.Usage != schema.Some(test.want) {
					t.Fatalf("got the usage %+v, want %+v", got.Usage, test.want)
				}
				for _, w := range got.Warnings {
					if codes = append(codes, w.Code); !strings.Contains(w.Text, test.about) {
						t.Errorf("the warning %q does not name %s", w, test.about)
					}
				}
			}
			if test.warning != "" {
				wantCodes = append(wantCodes, test.warning)
			}
			if !slices.Equal(codes, wantCodes) {
				t.Errorf("three calls warned of %v, want %v", codes, wantCodes)
			}
		})
	}
	if c.API != Chat {
		return
	}
	const usage = `"usage":{` + chatCounts + `"cached_tokens":600}`
	for place, last := range map[string]string{
		"Moonshot's choice": `{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop",` + usage + `}]}`,
		"x_groq":            `{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],"x_groq":{` + usage + `}}`,
	} {
		if got := c.play(t, schema.Model{}, stream(last, "[DONE]")).must(t, question("Hello.")); got.Usage != schema.Some(reads) {
			t.Errorf("in %s: got the usage %+v", place, got.Usage)
		}
	}
}

// tiers checks, behind a base_url, that a reply was served at the prices asked for.
func (c Config) tiers(t *testing.T) {
	for _, test := range []struct {
		asked, served string
		class         agent.Class
	}{
		{"", "default", ""}, {"", "standard", ""}, {"", "on_demand", ""},
		{"", "priority", agent.Mismatch}, {"", "flex", agent.Mismatch},
		{"flex", "flex", ""}, {"fast", "priority", ""}, {"auto", "priority", ""},
		{"priority", "default", agent.Mismatch}, // OpenAI falls back so under load
	} {
		var model schema.Model
		if test.asked != "" {
			model.Sampling = fmt.Appendf(nil, `{"service_tier":%q}`, test.asked)
		}
		got, err := c.play(t, model, c.answer(sketch{tier: test.served})).Complete(t.Context(), question("Hello."))
		if classOf(err) != test.class || !got.Usage.OK() {
			t.Errorf("asked for %q and served %q: got %v with the usage %v, want the class %q", test.asked, test.served, err, got.Usage, test.class)
		}
	}
}
