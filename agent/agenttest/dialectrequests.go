package agenttest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// fields holds the JSON that a request must have at each path, or "" for none.
type fields map[string]string

// requestCases are sent with an output limit of 10,000 tokens and one tool. A case
// with words of refusal must be refused with them, and nothing sent.
var requestCases = []struct {
	api      API
	model    schema.Model
	atVendor bool
	want     fields
	refusal  string
}{
	// Claude thinks adaptively from 4.6 on. Before, it takes a budget of at least 1,024
	// tokens and below the limit, and only Opus 4.5 takes an effort too.
	{api: Messages, model: schema.Model{Name: "claude-haiku-4-5", Effort: "high"}, want: fields{"thinking": `{"budget_tokens":8000,"type":"enabled"}`, "output_config": ""}},
	{api: Messages, model: schema.Model{Name: "claude-opus-4-5-20251101", Effort: "low"}, want: fields{"thinking": `{"budget_tokens":2000,"type":"enabled"}`, "output_config.effort": `"low"`}},
	{api: Messages, model: schema.Model{Name: "us.anthropic.claude-opus-4-20250514-v1:0", Effort: "medium"}, want: fields{"thinking.budget_tokens": "5000", "output_config": ""}},
	{api: Messages, model: schema.Model{Name: "claude-3-7-sonnet-latest", Effort: "low", Sampling: []byte(`{"thinking":{"budget_tokens":3000}}`)}, want: fields{"thinking.budget_tokens": "3000"}},
	{api: Messages, model: schema.Model{Name: "claude-haiku-4-5"}, want: fields{"thinking": ""}},
	{api: Messages, model: schema.Model{Name: "claude-haiku-4-5", Effort: "hihg"}, refusal: "effort:"},
	{api: Messages, model: schema.Model{Name: "claude-sonnet-4-6", Effort: "high"}, want: fields{"thinking": `{"type":"adaptive"}`, "output_config.effort": `"high"`}},
	{api: Messages, model: schema.Model{Name: "claude-opus-5", Effort: "max"}, atVendor: true, want: fields{"thinking": `{"type":"adaptive"}`, "service_tier": `"standard_only"`}},
	{api: Messages, model: schema.Model{Name: "claude-mythos-preview", Effort: "low"}, want: fields{"thinking": `{"type":"adaptive"}`}},

	// Gemini takes a level from 3 on. Before, Google's own table gives each effort a budget.
	{api: Gemini, model: schema.Model{Name: "gemini-2.5-pro", Effort: "high"}, want: fields{"generationConfig.thinkingConfig": `{"includeThoughts":true,"thinkingBudget":24576}`}},
	{api: Gemini, model: schema.Model{Name: "gemini-2.5-flash", Effort: "none"}, want: fields{"generationConfig.thinkingConfig": `{"includeThoughts":false,"thinkingBudget":0}`}},
	{api: Gemini, model: schema.Model{Name: "gemini-2.5-flash", Effort: "xhigh"}, refusal: "effort:"},
	{api: Gemini, model: schema.Model{Name: "gemini-3.1-pro-preview", Effort: "low"}, want: fields{"generationConfig.thinkingConfig": `{"includeThoughts":true,"thinkingLevel":"LOW"}`}},

	// Gemini's tier is a field of the request, not of its generationConfig, and is never "auto".
	{api: Gemini, model: schema.Model{Name: "gemini-3-flash", Sampling: []byte(`{"service_tier":"flex"}`)}, want: fields{"serviceTier": `"flex"`, "generationConfig": `{"maxOutputTokens":10000}`}},
	{api: Gemini, model: schema.Model{Name: "gemini-3-pro", Sampling: []byte(`{"service_tier":"auto"}`)}, want: fields{"serviceTier": "", "generationConfig": `{"maxOutputTokens":10000}`}},

	// OpenAI's Chat API takes no tools with reasoning from GPT-5.4 on, and from 5.6 on
	// reasoning is the default. A gateway may translate, so there the request goes out.
	{api: Chat, model: schema.Model{Name: "gpt-5.4-mini", Effort: "low"}, atVendor: true, refusal: `provider = "openai"`},
	{api: Chat, model: schema.Model{Name: "gpt-5.6-luna"}, atVendor: true, refusal: `provider = "openai"`},
	{api: Chat, model: schema.Model{Name: "gpt-6-sol", Effort: "high"}, atVendor: true, refusal: `provider = "openai"`},
	{api: Chat, model: schema.Model{Name: "gpt-5.6-luna", Effort: "none"}, atVendor: true, want: fields{"reasoning_effort": `"none"`}},
	{api: Chat, model: schema.Model{Name: "gpt-5.4"}, atVendor: true, want: fields{"max_completion_tokens": "10000", "max_tokens": "", "service_tier": `"default"`}},
	{api: Chat, model: schema.Model{Name: "gpt-5-2025-08-07", Effort: "low"}, atVendor: true, want: fields{"reasoning_effort": `"low"`}},
	{api: Chat, model: schema.Model{Name: "openai/gpt-5.4", Effort: "low", Gateway: "openrouter"}, want: fields{"reasoning.effort": `"low"`}},

	// Cache options came with GPT-5.6. Before, there is only a longer retention.
	{api: Responses, model: schema.Model{Name: "gpt-5.5", CachePolicy: "long"}, want: fields{"prompt_cache_retention": `"24h"`, "prompt_cache_options": ""}},
	{api: Responses, model: schema.Model{Name: "gpt-4.1", CachePolicy: "long"}, want: fields{"prompt_cache_retention": `"24h"`, "prompt_cache_options": ""}},
	{api: Responses, model: schema.Model{Name: "gpt-5-mini", CachePolicy: "off"}, refusal: "cache_policy:"},
	{api: Responses, model: schema.Model{Name: "o4-mini", CachePolicy: "off"}, refusal: "cache_policy:"},
	{api: Responses, model: schema.Model{Name: "gpt-5.6-sol", CachePolicy: "long"}, want: fields{"prompt_cache_options.ttl": `"12h"`, "prompt_cache_retention": ""}},
	{api: Responses, model: schema.Model{Name: "gpt-6-astra", CachePolicy: "off"}, want: fields{"prompt_cache_options.mode": `"explicit"`}},
}

func (c Config) requests(t *testing.T) {
	for _, test := range requestCases {
		if test.api != c.API {
			continue
		}
		t.Run(test.model.Label()+test.model.CachePolicy, func(t *testing.T) {
			f, err := c.serve(t, test.model, test.atVendor, always(Reply{}))
			if req := question("Hello."); err == nil {
				req.MaxOutputTokens = 10_000
				_, err = f.Complete(t.Context(), req)
			}
			sent := f.requests()
			if refuses := test.refusal != ""; refuses != (err != nil) || refuses != (len(sent) == 0) || !strings.Contains(fmt.Sprint(err), test.refusal) {
				t.Fatalf("got %v after %d requests, want the refusal %q", err, len(sent), test.refusal)
			}
			for path, want := range test.want {
				if got := member(sent[0].Body, path); got != want {
					t.Errorf("%s is %q, want %q", path, got, want)
				}
			}
		})
	}
	switch c.API {
	case Chat:
		t.Run("NameOfTheLimit", c.nameOfTheLimit)
		t.Run("ReasoningAfterACutOffReply", c.reasoningAfterCutOff)
	case Messages:
		t.Run("BlankTextBetweenThoughts", c.blankTextBetweenThoughts)
	}
}

// On OpenRouter some models list only the newer name, and others only the older.
func (c Config) nameOfTheLimit(t *testing.T) {
	noProvider := Verbatim{Status: 404, Body: `{"error":{"message":"No endpoints found that can handle the requested parameters.","code":404}}`}
	for _, test := range []struct {
		gateway, takes string
		rejection      Verbatim
	}{
		{"openrouter", "max_tokens", noProvider},
		{"openrouter", "max_completion_tokens", noProvider},
		{"", "max_completion_tokens", Verbatim{Status: 400, Body: `{"error":{"code":"unsupported_parameter","param":"max_tokens",
			"message":"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`}},
		{"openrouter", "neither", noProvider},
	} {
		f, err := c.serve(t, schema.Model{Gateway: test.gateway}, false, func(r Request) Reply {
			if member(r.Body, test.takes) != "500" || strings.Count(string(r.Body), `_tokens":`) > 1 {
				return Reply{Verbatim: &test.rejection}
			}
			return Reply{}
		})
		if err != nil {
			t.Fatal(err)
		}
		if test.takes == "neither" {
			if _, err := f.Complete(t.Context(), question("Hello.")); classOf(err) != agent.Invalid || !strings.Contains(err.Error(), "upstream") {
				t.Errorf("when another setting is at fault: got %v", err)
			}
			continue
		}
		for range 3 {
			f.must(t, question("Hello."))
		}
		if n := len(f.requests()); n > 4 {
			t.Errorf("three calls to a server that takes %s made %d requests", test.takes, n)
		}
	}
}

// DeepSeek wants reasoning_content in every reply sent back, while other servers
// refuse a field that they do not know.
func (c Config) reasoningAfterCutOff(t *testing.T) {
	for field, want := range map[string]string{"reasoning_content": `"First"`, "reasoning": ""} {
		f := c.play(t, schema.Model{}, stream(`{"choices":[{"delta":{"`+field+`":"First"},"finish_reason":"length"}],"usage":{"prompt_tokens":9,"completion_tokens":500}}`))
		cut := f.must(t, question("Hello.")).Message
		f.must(t, followUp(agent.Message{Role: agent.Assistant, Text: cut.Text, Reasoning: cut.Reasoning}))
		var sent struct{ Messages []json.RawMessage }
		if json.Unmarshal(f.requests()[1].Body, &sent) != nil || len(sent.Messages) != 4 || member(sent.Messages[2], "reasoning_content") != want {
			t.Errorf("after a reply with %s, the client sent %s", field, sent.Messages)
		}
	}
}

// Anthropic refuses a turn whose thoughts have moved, and refuses empty text.
func (c Config) blankTextBetweenThoughts(t *testing.T) {
	const (
		thought = `{"signature":"s","thinking":"t","type":"thinking"}`
		use     = `{"id":"u","input":{},"name":"bash","type":"tool_use"}`
	)
	text := func(s string) string { return `{"text":"` + s + `","type":"text"}` }
	f := c.play(t, schema.Model{}, messagesStream("tool_use", `"output_tokens":9`, thought, text(`\n\n`), thought, text(""), thought, text(""), use))
	f.must(t, followUp(f.must(t, question("Hello.")).Message))
	want := strings.Join([]string{thought, text(`\n\n`), thought, text(" "), thought, use}, ",")
	if got := member(f.requests()[1].Body, "messages"); !strings.Contains(got, "["+want+"]") {
		t.Errorf("sent %s, want the turn [%s]", got, want)
	}
}
