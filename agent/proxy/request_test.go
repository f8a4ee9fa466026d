package proxy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/proxy"
)

func TestWhatTheProviderWouldDoItselfIsRefused(t *testing.T) {
	const elsewhere = `"https://example.invalid/answer"`
	for api, extras := range map[agenttest.API][]string{
		agenttest.Messages: {
			`"tools":[{"type":"web_search_20250305","name":"web_search"}]`,
			`"tools":[{"type":"bash_code_execution_20250825","name":"x"}]`,
			`"mcp_servers":[{"type":"url"}]`, `"speed":"fast"`, `"fallbacks":[{"model":"small"}]`,
			`"context_management":{"edits":[{"type":"compact_20260112"}]}`,
			`"messages":[{"role":"user","content":[{"type":"tool_result","content":[{"type":"document","source":{"type":"url","url":` + elsewhere + `}}]}]}]`,
			`"MAX_TOKENS":99999`,
		},
		agenttest.Responses: {
			`"tools":[{"type":"web_search"}]`, `"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]`,
			`"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`, `"tools":[{"type":"tool_search"}]`,
			`"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]`,
			`"input":[{"role":"user","content":[{"type":"input_file","file_url":` + elsewhere + `}]}]`,
			`"input":[{"type":"item_reference","id":"msg_1"}]`,
			`"previous_response_id":"resp_1"`, `"background":true`, `"service_tier":"priority"`,
		},
		agenttest.Chat: {
			`"web_search_options":{}`, `"plugins":[{"id":"web"}]`, `"tools":[{"type":"openrouter:web_search"}]`, `"models":["small"]`, `"n":2`, `"N":2`,
			`"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":` + elsewhere + `}}]}]`,
		},
		agenttest.Gemini: {
			`"tools":[{"functionDeclarations":[]},{"googleSearch":{}}]`, `"tools":{"url_context":{}}`, `"cached_content":"cachedContents/1"`,
			`"generation_config":{"candidate_count":2}`, `"model":"models/other"`,
			`"contents":[{"parts":[{"file_data":{"file_uri":` + elsewhere + `}}]}]`,
		},
	} {
		up := newProvider(t, twoCents)
		c := start(t, api, up.URL, proxy.Options{})
		for _, extra := range extras {
			c.expect(call{extra: extra}, 400, "does not serve")
		}
		path, _ := call{}.in(api)
		for _, body := range []string{"", "null", "[]", `{"model":`, strings.Repeat("[", 20_000)} {
			if status, told := do(c.request(t.Context(), path, body)); status != 400 || !strings.Contains(told, "JSON object") {
				t.Errorf("%s: %.20q got %d %s", api, body, status, told)
			}
		}
		if len(up.requests()) != 0 || len(c.Calls()) != 0 {
			t.Errorf("%s: %d requests were sent", api, len(up.requests()))
		}
		c.expect(call{}, 200, "")
	}
}

func TestAHugeRequestIsRefused(t *testing.T) {
	c := start(t, agenttest.Chat, newProvider(t, twoCents).URL, proxy.Options{})
	w := httptest.NewRecorder()
	c.ServeHTTP(w, c.request(t.Context(), "/v1/chat/completions", strings.Repeat(" ", 32<<20+1)))
	if w.Code != 400 || !strings.Contains(w.Body.String(), "32 MiB") {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}

func TestWhatIsSent(t *testing.T) {
	for _, c := range []struct {
		api         agenttest.API
		extra, want string // an empty want is the extra, unchanged
	}{
		{agenttest.Messages, `"max_tokens":500`, ""},
		{agenttest.Messages, `"thinking":{"budget_tokens":31999,"type":"enabled"}`, `"thinking":{"budget_tokens":1999,"type":"enabled"}`},
		{agenttest.Messages, `"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]}`, ""},
		{agenttest.Messages, `"tools":[{"type":"bash_20250124","name":"bash"},{"name":"web_search","input_schema":{"type":"object"}}]`, ""},
		{agenttest.Responses, `"max_output_tokens":null`, `"max_output_tokens":2000`},
		{agenttest.Responses, `"tools":[{"type":"custom","name":"exec"},{"type":"shell"},{"type":"tool_search","execution":"client"}]`, ""},
		{agenttest.Responses, `"previous_response_id":null`, ""},
		{agenttest.Chat, `"max_tokens":-1`, `"max_tokens":2000`},
		{agenttest.Chat, `"max_completion_tokens":700`, `"max_completion_tokens":700,"max_tokens":700`},
		{agenttest.Chat, `"n_predict":9000`, `"n_predict":2000`},
		{agenttest.Chat, `"n":1`, ""},
		{agenttest.Chat, `"stream":true,"stream_options":{"x":1}`, `"stream_options":{"include_usage":true,"x":1}`},
		{agenttest.Gemini, `"generation_config":{"max_output_tokens":9000,"topK":3}`, `"generationConfig":{"maxOutputTokens":2000,"topK":3}}`},
		{agenttest.Gemini, `"generationConfig":{"maxOutputTokens":9}`, ""},
	} {
		up := newProvider(t, twoCents)
		start(t, c.api, up.URL, proxy.Options{}).expect(call{extra: c.extra}, 200, "")
		if c.want == "" {
			c.want = c.extra
		}
		for _, sent := range up.requests() {
			if !strings.Contains(string(sent.Body), c.want) {
				t.Errorf("%s was sent as %s\nwant %s", c.extra, sent.Body, c.want)
			}
		}
	}
}

// exchanges returns options under which each exchange is kept.
func exchanges(into *[]agent.Exchange) proxy.Options {
	return proxy.Options{Step: func(ctx context.Context, call func(context.Context) (agent.Exchange, error)) error {
		ex, err := call(ctx)
		*into = append(*into, ex)
		return err
	}}
}

func TestAStepSeesWhatWasSaid(t *testing.T) {
	const function = `"name":"bash","description":"Run.","parameters":{"type":"object"}`
	for api, extra := range map[agenttest.API]string{
		agenttest.Messages: `"system":[{"type":"text","text":"Be brief."}],"tools":[{"name":"bash","description":"Run.","input_schema":{"type":"object"}}],
			"messages":[{"role":"user","content":"List."},{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"bash","input":{"command":"ls"}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"a.txt"}]}]},{"role":"system","content":"Go on."}]`,
		agenttest.Responses: `"input":[{"type":"additional_tools","role":"developer","tools":[{"type":"function",` + function + `}]},
			{"role":"developer","content":"Be brief."},{"type":"message","role":"user","content":[{"type":"input_text","text":"List."}]},
			{"type":"function_call","call_id":"c1","name":"bash","arguments":"{\"command\":\"ls\"}"},
			{"type":"function_call_output","call_id":"c1","output":"a.txt"},{"role":"user","content":"Go on."}]`,
		agenttest.Chat: `"tools":[{"type":"function","function":{` + function + `}}],"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"List."},
			{"role":"assistant","content":null,"tool_calls":[{"id":"c1","type":"function","function":{"name":"bash","arguments":"{\"command\":\"ls\"}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"a.txt"},{"role":"user","content":[{"type":"text","text":"Go on."}]}]`,
		// Gemini's agents make up the IDs that the provider leaves out.
		agenttest.Gemini: `"systemInstruction":{"parts":[{"text":"Be brief."}]},"tools":[{"functionDeclarations":[{` + function + `}]}],
			"contents":[{"role":"user","parts":[{"text":"List."}]},{"role":"model","parts":[{"functionCall":{"id":"c1","name":"bash","args":{"command":"ls"}}}]},
			{"role":"user","parts":[{"functionResponse":{"id":"made-up","name":"bash","response":{"output":"a.txt"}}}]},{"role":"user","parts":[{"text":"Go on."}]}]`,
	} {
		ls := agent.ToolCall{ID: "c1", Name: "bash", Arguments: `{"command":"ls"}`}
		up := newProvider(t, func(agenttest.Request) agenttest.Reply {
			return agenttest.Reply{Text: "Looking.", Calls: []agent.ToolCall{ls}}
		})
		var seen []agent.Exchange
		c := start(t, api, up.URL, exchanges(&seen))
		c.expect(call{stream: true}, 200, "")
		c.expect(call{extra: extra}, 200, "")

		reply := seen[0].Reply.Message
		if reply.Text != "Looking." || len(reply.Calls) != 1 || reply.Calls[0].Arguments != ls.Arguments {
			t.Fatalf("%s: the reply was read as %+v", api, reply)
		}
		result := agent.ToolResult{CallID: reply.Calls[0].ID, Content: "a.txt"}
		if api == agenttest.Gemini {
			result.Name = "bash"
		}
		want := agent.Request{
			System: "Be brief.", Tools: []agent.Tool{{Name: "bash", Description: "Run.", Parameters: json.RawMessage(`{"type":"object"}`)}},
			Messages: []agent.Message{
				{Role: agent.User, Text: "List."}, {Role: agent.Assistant, Calls: []agent.ToolCall{ls}},
				{Role: agent.User, Results: []agent.ToolResult{result}}, {Role: agent.User, Text: "Go on."},
			},
			MaxOutputTokens: 2000, MaxPromptTokens: seen[1].Request.MaxPromptTokens,
		}
		if diff := cmp.Diff(want, seen[1].Request); diff != "" {
			t.Errorf("%s: %s", api, diff)
		}
	}
}

// Whatever an agent puts in the fields that the proxy reads, a request that is sent
// has an output limit, and a bound of at least a token for each byte.
func TestAnyRequestHasAWorstCase(t *testing.T) {
	names := rapid.SampledFrom(strings.Fields(`max_tokens maxTokens max_completion_tokens max_output_tokens generationConfig generation_config
		maxOutputTokens thinking budget_tokens tools type content parts source system stream_options`))
	var value func(t *rapid.T, depth int) string
	members := func(t *rapid.T, depth int) (all []string) {
		for range rapid.IntRange(1, 3).Draw(t, "members") {
			all = append(all, fmt.Sprintf("%q:%s", names.Draw(t, "name"), value(t, depth)))
		}
		return all
	}
	value = func(t *rapid.T, depth int) string {
		switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
		case depth > 0 && kind == 0:
			return "{" + strings.Join(members(t, depth-1), ",") + "}"
		case depth > 0 && kind == 1:
			return "[" + value(t, depth-1) + "]"
		}
		return rapid.SampledFrom(strings.Fields(`null true 0 -1 0.5 7 1e9 "9000" "" "custom" [] {}`)).Draw(t, "leaf")
	}
	up := newProvider(t, twoCents)
	var seen []agent.Exchange
	var clients []client
	for _, api := range apis {
		clients = append(clients, start(t, api, up.URL, exchanges(&seen)))
	}
	rapid.Check(t, func(t *rapid.T) {
		c, before := clients[rapid.IntRange(0, 3).Draw(t, "api")], len(up.requests())
		status, told := c.send(call{extra: strings.Join(members(t, 2), ",")})
		if status != 200 && status != 400 {
			t.Fatalf("got %d %s", status, told)
		}
		for _, sent := range up.requests()[before:] {
			bound := seen[len(seen)-1].Request
			if sent.MaxOutputTokens < 1 || sent.MaxOutputTokens > bound.MaxOutputTokens || bound.MaxOutputTokens > 2000 || bound.MaxPromptTokens < int64(len(sent.Body)) {
				t.Fatalf("sent %s within %d and %d tokens", sent.Body, bound.MaxPromptTokens, bound.MaxOutputTokens)
			}
		}
	})
}
