package agenttest

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/schema"
)

// chatStream is a Chat reply made of these deltas.
func chatStream(deltas ...string) Verbatim {
	var events []string
	for _, d := range deltas {
		events = append(events, `{"choices":[{"delta":{`+d+`}}]}`)
	}
	return stream(append(events, `{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2}}`, "[DONE]")...)
}

// pieces is a delta with these parts of tool calls.
func pieces(functions ...string) string {
	return `"tool_calls":[{"index":0,"function":{` + strings.Join(functions, `}},{"index":0,"function":{`) + `}}]`
}

const (
	one, two         = `{"n":1}`, `{"n":2}`
	callOne, callTwo = `"name":"f","arguments":"{\"n\":1}"`, `"name":"f","arguments":"{\"n\":2}"`
)

var shapeCases = []struct {
	api             API
	name            string
	answer          Verbatim
	text, reasoning string
	calls           []string // each one's name and arguments
}{
	{api: Chat, name: "content as parts", answer: chatStream(`"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]`, `"content":"c"`), text: "abc"},
	{api: Chat, name: "reasoning as parts", answer: chatStream(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"x"}]}]`,
		`"content":[{"type":"reasoning","summary":[{"type":"summary_text","text":"y"}]},{"type":"text","text":"a"}]`), text: "a", reasoning: "xy"},
	{api: Chat, name: "arguments as an object", answer: chatStream(pieces(`"name":"f","arguments":{"n": 1}`)), calls: []string{"f" + one}},
	{api: Chat, name: "index 0 and no ID", answer: chatStream(pieces(callOne), pieces(callTwo), pieces(`"name":"g","arguments":"{}"`)), calls: []string{"f" + one, "f" + two, "g{}"}},
	{api: Chat, name: "the same, in one event", answer: chatStream(pieces(callOne, callTwo)), calls: []string{"f" + one, "f" + two}},
	{api: Chat, name: "the same, in fragments", answer: chatStream(pieces(`"name":"f","arguments":"{\"n\""`), pieces(`"arguments":":1}"`),
		pieces(`"name":"f","arguments":""`), pieces(`"arguments":"{\"n\":2}"`)), calls: []string{"f" + one, "f" + two}},
	{api: Chat, name: "no index", answer: chatStream(`"tool_calls":[{"function":{` + callOne + `}},{"function":{` + callTwo + `}}]`), calls: []string{"f" + one, "f" + two}},
	{api: Chat, name: "one ID for all", answer: chatStream(`"tool_calls":[{"index":0,"id":"c","function":{` + callOne + `}},{"index":1,"id":"c","function":{` + callTwo + `}}]`),
		calls: []string{"f" + one, "f" + two}},
	{api: Chat, name: "one call, named in every fragment", answer: chatStream(pieces(`"name":"f","arguments":"{\"n\""`), pieces(`"name":"f","arguments":":1}"`),
		pieces(`"name":"f","arguments":""`)), calls: []string{"f" + one}},
	{api: Chat, name: "broken arguments stay the model's", answer: chatStream(pieces(`"name":"f","arguments":"{\"n\":1}}"`)), calls: []string{"f" + one + "}"}},
	{api: Chat, name: "not streamed", answer: Verbatim{Body: `{"choices":[{"message":{"content":"a","tool_calls":[{"function":{` + callOne + `}},{"function":{` + callTwo +
		`}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":9,"completion_tokens":2}}`}, text: "a", calls: []string{"f" + one, "f" + two}},

	{api: Responses, name: "content as a string, arguments as an object, and no ID", answer: stream(`{"type":"response.completed","response":{"output":[` +
		`{"type":"message","content":"a"},{"type":"function_call","name":"f","arguments":{"n":1}},{"type":"function_call",` + callTwo + `}],` +
		`"usage":{"input_tokens":9,"output_tokens":2}}}`), text: "a", calls: []string{"f" + one, "f" + two}},
	{api: Messages, name: "input as a string, and no ID", answer: messagesStream("tool_use", `"output_tokens":2`,
		`{"type":"tool_use","name":"f","input":"{\"n\":1}"}`, `{"type":"tool_use","name":"f","input":{"n":2}}`), calls: []string{"f" + one, "f" + two}},
	{api: Gemini, name: "no ID", answer: stream(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","args":{"n":1}}},{"functionCall":{"name":"f","args":{"n":2}}}]},` +
		`"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":2}}`), calls: []string{"f" + one, "f" + two}},
}

func (c Config) shapes(t *testing.T) {
	for _, test := range shapeCases {
		if test.api != c.API {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			f := c.play(t, schema.Model{}, test.answer)
			m := f.must(t, question("Hello.")).Message
			f.must(t, followUp(m))
			sent := string(f.requests()[1].Body)
			var calls []string
			for _, call := range m.Calls {
				calls = append(calls, call.Name+call.Arguments)
				// Gemini pairs a result with its call by their order.
				if n := strings.Count(sent, `"`+call.ID+`"`); c.API != Gemini && n != 2 {
					t.Errorf("%q is named %d times, want once in its call and once in its result: %s", call.ID, n, sent)
				}
			}
			if m.Text != test.text || m.Reasoning != test.reasoning || !slices.Equal(calls, test.calls) {
				t.Errorf("got the text %q, the reasoning %q and the calls %q; want %q, %q and %q", m.Text, m.Reasoning, calls, test.text, test.reasoning, test.calls)
			}
			if strings.Contains(sent, `"arguments":{`) {
				t.Errorf("arguments went back as an object: %s", sent)
			}
		})
	}
}
