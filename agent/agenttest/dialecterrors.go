package agenttest

import (
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

func badRequest(message string) Verbatim {
	return Verbatim{Status: 400, Body: `{"error":{"type":"invalid_request_error","message":"` + message + `"}}`}
}

func tooMany(problem string) Verbatim {
	return Verbatim{Status: 429, Body: `{"error":{` + problem + `}}`}
}

// errorCases hold for every format, since a gateway passes any server's words on.
var errorCases = map[string]struct {
	answer Verbatim
	class  agent.Class
	billed bool   // it may have been
	says   string // to the user
}{
	"vLLM overflow":        {answer: badRequest("The prompt (length 9001) is longer than the maximum model length of 8192."), class: agent.ContextOverflow},
	"vLLM overflow, later": {answer: badRequest("You passed 9001 input tokens. However, the model's context length is only 8192 tokens."), class: agent.ContextOverflow},
	"SGLang overflow":      {answer: badRequest("The input (9001 tokens) is longer than the model's context length (8192 tokens)."), class: agent.ContextOverflow},
	"xAI overflow":         {answer: Verbatim{Status: 400, Body: `{"error":"This model's maximum prompt length is 8192 but the request contains 9001 tokens."}`}, class: agent.ContextOverflow},
	"Kimi overflow":        {answer: badRequest("Invalid request: Your request exceeded model token limit: 8192 (requested: 9001)"), class: agent.ContextOverflow},
	"Z.ai overflow":        {answer: Verbatim{Status: 400, Body: `{"error":{"code":"1261","message":"Prompt exceeds max length"}}`}, class: agent.ContextOverflow},
	"Qwen overflow":        {answer: badRequest("InternalError.Algo.InvalidParameter: Range of input length should be [1, 8192]"), class: agent.ContextOverflow},
	"MiniMax overflow":     {answer: badRequest("invalid params, context window exceeds limit (2013)"), class: agent.ContextOverflow},
	"Groq overflow":        {answer: badRequest("Please reduce the length of the messages or completion."), class: agent.ContextOverflow},
	"LiteLLM overflow":     {answer: Verbatim{Status: 500, Body: `{"detail":"ContextWindowExceededError: Hosted_vllmException"}`}, class: agent.ContextOverflow, billed: true},

	"OpenRouter's upstream's quota": {answer: tooMany(`"code":429,"message":"Provider returned error",
		"metadata":{"provider_name":"Alibaba","provider_error_code":"insufficient_quota"}`), class: agent.Transient},
	"our own key's quota, behind OpenRouter": {answer: tooMany(`"code":429,"message":"Provider returned error",
		"metadata":{"is_byok":true,"provider_error_code":"insufficient_quota"}`), class: agent.Quota},
	"Qwen's tokens a minute":   {answer: tooMany(`"code":"insufficient_quota","message":"Allocated quota exceeded, please increase your quota limit."`), class: agent.Transient},
	"Gemini's prepaid credit":  {answer: tooMany(`"code":429,"status":"RESOURCE_EXHAUSTED","message":"Your prepayment credits are depleted."`), class: agent.Quota},
	"LiteLLM's budget, as 429": {answer: tooMany(`"type":"budget_exceeded","code":"429","message":"Current cost: 5.1, Max budget: 5.0"`), class: agent.Quota},
	"LiteLLM's budget, as 400": {answer: badRequest("Budget has been exceeded! Current cost: 5.1, Max budget: 5.0"), class: agent.Quota},
	"Kimi's balance":           {answer: tooMany(`"type":"exceeded_current_quota_error","message":"Your account is suspended."`), class: agent.Quota},
	"Z.ai's balance":           {answer: tooMany(`"code":"1113","message":"Insufficient balance or no resource package."`), class: agent.Quota},
	"Gemini's spending cap":    {answer: tooMany(`"code":429,"status":"RESOURCE_EXHAUSTED","message":"Your project has exceeded its monthly spending cap."`), class: agent.Quota},
	"xAI's credit":             {answer: Verbatim{Status: 429, Body: `{"error":"Your team has either used all available credits or reached its monthly spending limit."}`}, class: agent.Quota},
	"Anthropic's contract":     {answer: tooMany(`"type":"rate_limit_error","details":{"error_code":"contract_spend_limit_reached"}`), class: agent.Quota},

	// OpenAI tells these apart by their code, and does not promise the type insufficient_quota.
	"OpenAI's credit, streamed": {answer: stream(`{"type":"error","error":{"code":"credit_balance_exhausted","message":"No."}}`), class: agent.Quota},
	"OpenAI's spend limit":      {answer: tooMany(`"code":"project_spend_limit_exceeded","message":"No."`), class: agent.Quota},
	"OpenAI's usage limit":      {answer: tooMany(`"code":"organization_usage_limit_exceeded","message":"No."`), class: agent.Quota},

	"a refusal behind OpenRouter": {answer: Verbatim{Status: 403, Body: `{"error":{"code":403,"message":"No.","metadata":{"error_type":"refusal"}}}`}, class: agent.Refusal},
	"that refusal, streamed":      {answer: stream(`{"error":{"code":403,"message":"No.","metadata":{"error_type":"refusal"}}}`), class: agent.Refusal, billed: true},
	"OpenAI's filter":             {answer: badRequest("Invalid prompt: we've limited access to this content for safety reasons."), class: agent.Refusal},
	"DeepSeek's filter":           {answer: badRequest("Content Exists Risk"), class: agent.Refusal},
	"Qwen's filter":               {answer: stream(`{"error":{"type":"data_inspection_failed","code":"data_inspection_failed","message":"No."}}`), class: agent.Refusal, billed: true},

	"Groq's failed tool call": {answer: Verbatim{Status: 400, Body: `{"error":{"type":"invalid_request_error","code":"tool_use_failed",
		"message":"Failed to call a function.","failed_generation":"<function=bash{"}}`}, class: agent.MalformedCall, billed: true},
	"Groq's failed tool call, streamed":   {answer: stream(`{"error":{"type":"invalid_request_error","code":"tool_use_failed","message":"No."}}`), class: agent.MalformedCall, billed: true},
	"llama.cpp's, which quotes the model": {answer: stream(`{"error":{"code":500,"message":"Failed to parse input at pos 9: grep insufficient_quota"}}`), class: agent.MalformedCall, billed: true},
	"Ollama's":                            {answer: Verbatim{Status: 500, Body: `{"error":{"message":"error parsing tool call: raw='{'"}}`}, class: agent.MalformedCall, billed: true},

	"a rate limit inside a stream":     {answer: stream(`{"error":{"code":429,"message":"Slow down."}}`), class: agent.Transient},
	"the same, by name":                {answer: stream(`{"type":"error","error":{"type":"rate_limit_error","message":"Slow down."}}`), class: agent.Transient},
	"the same, in place of a stream":   {answer: Verbatim{Body: `{"error":{"code":429,"message":"Slow down."}}`}, class: agent.Transient},
	"an overflow inside a stream":      {answer: stream(`{"type":"error","error":{"code":"context_length_exceeded"}}`), class: agent.ContextOverflow},
	"a server's fault inside a stream": {answer: stream(`{"error":{"code":502,"message":"The upstream hung up."}}`), class: agent.Transient, billed: true},
	"some other page":                  {answer: Verbatim{Body: `{"data":[]}`}, class: agent.Invalid, billed: true, says: "base_url"},

	"tools with reasoning": {answer: badRequest("Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. Please use /v1/responses instead."),
		class: agent.Invalid, says: `provider = "openai"`},
	"an effort":       {answer: badRequest("Thinking level is not supported for this model."), class: agent.Invalid, says: "remove effort"},
	"a cache option":  {answer: badRequest("Unknown parameter: 'prompt_cache_options'."), class: agent.Invalid, says: "change cache_policy"},
	"a temperature":   {answer: Verbatim{Status: 400, Body: `{"error":{"message":"Unsupported value.","param":"temperature"}}`}, class: agent.Invalid, says: "change sampling"},
	"an output limit": {answer: badRequest("max_tokens: 99000 > 64000, which is the most for this model"), class: agent.Invalid, says: "change max_output_tokens"},
	"a long reason":   {answer: badRequest(strings.Repeat("One more field is wrong. ", 100) + "The last."), class: agent.Invalid, says: "The last."},
	"an upstream's reason": {answer: Verbatim{Status: 400, Body: `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":"No such role."}}}`},
		class: agent.Invalid, says: "No such role."},
}

func (c Config) errors(t *testing.T) {
	for name, test := range errorCases {
		t.Run(name, func(t *testing.T) {
			_, err := c.play(t, schema.Model{}, test.answer).Complete(t.Context(), question("Hello."))
			if e := failure(t, err); e.Class != test.class || e.Unbilled == test.billed || !strings.Contains(e.Message, test.says) {
				t.Errorf("got %v, unbilled %t; want the class %s, unbilled %t, and %q", e, e.Unbilled, test.class, !test.billed, test.says)
			}
		})
	}
	// A stream may open before the request is let in. Only output shows that it was.
	opening := map[API][2]string{
		Chat:      {`{"choices":[{"delta":{"role":"assistant","content":""}}]}`, `{"choices":[{"delta":{"reasoning":"Hm"}}]}`},
		Responses: {`{"type":"response.created","response":{}}`, `{"type":"response.output_item.added","item":{"type":"reasoning"}}`},
		Messages:  {`{"type":"message_start","message":{"usage":{"input_tokens":9}}}`, `{"type":"content_block_start","content_block":{"type":"thinking"}}`},
		Gemini:    {`{"modelVersion":"m"}`, `{"candidates":[{"content":{"parts":[{"text":"Hm"}]}}]}`},
	}[c.API]
	limited := `{"type":"error","error":{"code":429,"type":"rate_limit_error"}}`
	if c.API == Responses {
		limited = `{"type":"response.failed","response":{"status":"failed","usage":null,"error":{"code":"rate_limit_exceeded"}}}`
	}
	for unbilled, answer := range map[bool]Verbatim{true: stream(opening[0], limited), false: stream(opening[0], opening[1], limited)} {
		_, err := c.play(t, schema.Model{}, answer).Complete(t.Context(), question("Hello."))
		if e := failure(t, err); e.Class != agent.Transient || e.Unbilled != unbilled {
			t.Errorf("%s: got %v, unbilled %t", answer.Events, e, e.Unbilled)
		}
	}
}

func (c Config) endings(t *testing.T) {
	for finish, want := range map[string]struct {
		class                agent.Class
		truncated, malformed bool
	}{
		"network_error":                 {class: agent.Transient},
		"a_word_of_next_year":           {class: agent.Transient},
		"model_context_window_exceeded": {class: agent.ContextOverflow},
		"sensitive":                     {class: agent.Refusal},
		"MAX_TOKENS":                    {truncated: true},
		"MALFORMED_FUNCTION_CALL":       {malformed: true},
		"eos":                           {},
	} {
		got, err := c.play(t, schema.Model{}, c.answer(sketch{finish: finish})).Complete(t.Context(), question("Hello."))
		if classOf(err) != want.class || got.Truncated != want.truncated || got.Malformed != want.malformed || !got.Usage.OK() {
			t.Errorf("%s: got %v, truncated %t, malformed %t, with the usage %v; want %+v", finish, err, got.Truncated, got.Malformed, got.Usage, want)
		}
	}
	// With no token written, the model cannot have chosen to say nothing.
	nothing := map[API]string{Chat: `"prompt_tokens":9,"completion_tokens":0`, Gemini: `"promptTokenCount":9`}[c.API]
	if nothing == "" {
		nothing = `"input_tokens":9,"output_tokens":0`
	}
	got, err := c.play(t, schema.Model{}, c.answer(sketch{silent: true, usage: nothing})).Complete(t.Context(), question("Hello."))
	if classOf(err) != agent.Transient || !got.Usage.OK() {
		t.Errorf("a reply of no tokens: got %v with the usage %v", err, got.Usage)
	}
}
