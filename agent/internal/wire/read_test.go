package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/schema"
)

func TestAnyReplyReadsTheSameStreamedOrWhole(t *testing.T) {
	replies := make(chan agenttest.Reply, 1)
	server := agenttest.NewServer(func(agenttest.Request) agenttest.Reply { return <-replies })
	defer server.Close()
	routes := map[string][2]string{
		Chat: {"/chat/completions", "/chat/completions"}, Responses: {"/responses", "/responses"},
		Messages: {"/v1/messages", "/v1/messages"}, Gemini: {"/models/m:generateContent", "/models/m:streamGenerateContent"},
	}
	rapid.Check(t, func(rt *rapid.T) {
		api := rapid.SampledFrom([]string{Chat, Responses, Messages, Gemini}).Draw(rt, "api")
		count := func(name string) int64 { return rapid.Int64Range(1, 1e7).Draw(rt, name) }
		usage := schema.Usage{Input: count("input"), CacheRead: count("read"), Output: count("output"), Reasoning: schema.Some[int64](1)}
		if api != Gemini {
			usage.CacheWrite = count("write")
		}
		want := agenttest.Reply{Text: "." + rapid.String().Draw(rt, "text"), Reasoning: rapid.String().Draw(rt, "reasoning"), Usage: schema.Some(usage)}
		for i, command := range rapid.SliceOfN(rapid.String(), 0, 3).Draw(rt, "commands") {
			want.Calls = append(want.Calls, agenttest.Bash(command).Calls...)
			want.Calls[i].ID = fmt.Sprint("c", i)
		}
		for streamed, path := range routes[api] {
			replies <- want
			got, err := post(t, api, server.URL, path, fmt.Sprintf(`{"model":"m","stream":%t,"stream_options":{"include_usage":true}}`, streamed == 1))
			m := got.Message
			if err != nil || got.Usage != want.Usage || got.Resolved != "m" || len(got.Warnings) > 0 ||
				m.Text != want.Text || m.Reasoning != want.Reasoning || !slices.Equal(m.Calls, want.Calls) {
				rt.Fatalf("streamed %d: got %+v, %v; want %+v", streamed, got, err, want)
			}
		}
	})
}

func post(t *testing.T, api, url, path, body string) (agent.Response, error) {
	conn, err := Connect(api, agent.Endpoint{BaseURL: url})
	if err != nil {
		t.Fatal(err)
	}
	call, err := conn.Send(t.Context(), agent.Request{}, Post{Path: path, Body: []byte(body)})
	if err != nil {
		return agent.Response{}, err
	}
	defer call.Body.Close()
	return call.Read(schema.Model{API: api}, call.Body)
}

func read(api, body string, whole bool) (agent.Response, error) {
	conn, _ := Connect(api, agent.Endpoint{BaseURL: "http://127.0.0.1"}) // nothing is sent
	return (&Call{conn: conn, whole: whole}).Read(schema.Model{API: api}, strings.NewReader(body))
}

func TestEventsAsServersFrameThem(t *testing.T) {
	const last = `{"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"STOP"}],` + "\n" + `"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":2}}`
	for name, body := range map[string]string{
		"comments, CRLF and two lines of data": ": waiting\r\n\r\nid: 1\r\ndata: " + strings.Replace(last, "\n", "\r\ndata:", 1) + "\r\n\r\n",
		"no blank line at the end":             "data: " + strings.Replace(last, "\n", "", 1),
	} {
		if got, err := read(Gemini, body, false); err != nil || got.Message.Text != "a" || !got.Usage.OK() {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	_, err := read(Gemini, "data: {}\n\n{\n  \"error\": {\n    \"code\": 429, \"message\": \"Your prepayment credits are depleted.\"\n  }\n}\n", false)
	if !strings.Contains(fmt.Sprint(err), "(quota") {
		t.Errorf("an error that stands bare in a stream: got %v", err)
	}
}

func TestACountThatCannotBeTrueIsNoUsage(t *testing.T) {
	for _, count := range []string{"-1", "1.5", "1e300", `"7"`, "null", "true"} {
		got, err := read(Chat, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":`+count+`}}`, true)
		if err != nil || got.Usage.OK() {
			t.Errorf("%s: got %v, %v", count, got.Usage, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"status":"completed","output":[null,{"type":"function_call","name":"f"}],"usage":{"input_tokens":1,"output_tokens":1}}`)
	f.Add(`{"stop_reason":"tool_use","content":[null,{"type":"tool_use"}],"usage":{"output_tokens":1,"iterations":[{"type":"compaction"}]}}`)
	f.Add(`{"choices":[{"delta":{"content":[null,{}],"reasoning_details":[null,null],"tool_calls":[null]},"finish_reason":"stop"}],"usage":[]}`)
	f.Add(`{"candidates":[{"content":{"parts":[null]},"finishReason":"STOP"}],"usageMetadata":7}`)
	f.Fuzz(func(t *testing.T, body string) {
		for api := range apis {
			for whole, framed := range map[bool]string{true: body, false: "data: " + body + "\n\n"} {
				got, _ := read(api, framed, whole)
				if u, ok := got.Usage.Get(); ok && min(u.Input, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Output) < 0 {
					t.Errorf("%s: the usage is %+v", api, u)
				}
			}
		}
	})
}
