package gemini_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/gemini"
	"github.com/assay-eval/assay/agent/internal/wiretest"
	"github.com/assay-eval/assay/schema"
)

const tokens = `"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"toolUsePromptTokenCount":5,"candidatesTokenCount":7,"thoughtsTokenCount":20}`

func ended(reason, parts string) string {
	return `{"candidates":[{"finishReason":"` + reason + `","content":{"parts":[` + parts + `]}}],` + tokens + `}`
}

func TestRequestAndState(t *testing.T) {
	const parts = `{"functionCall":{"name":"f","args":{"n":9007199254740993}},"thoughtSignature":"c2ln"},{"text":"","thoughtSignature":"bW9yZQ=="}`
	model := schema.Model{Effort: "high", Sampling: []byte(`{"temperature":0.5}`)}
	req := agent.Request{System: "Be brief.", Messages: []agent.Message{{Role: agent.User, Text: "hi"}}, Tools: []agent.Tool{{Name: "f", Description: "d"}}}
	first := wiretest.Play(t, gemini.New, model, req, ended("STOP", parts+`,{"text": ""}`))
	want := schema.Usage{Input: 45, CacheRead: 60, Output: 27, Reasoning: schema.Some[int64](20)}
	if first.Err != nil || first.Usage != schema.Some(want) || string(first.Message.State) != "["+parts+"]" {
		t.Fatalf("got %+v, the state %s and %v", first.Usage, first.Message.State, first.Err)
	}

	result := agent.ToolResult{CallID: first.Message.Calls[0].ID, Name: "f", Content: "ok"}
	req.Messages = append(req.Messages, first.Message, agent.Message{Role: agent.User, Results: []agent.ToolResult{result}})
	wiretest.SameJSON(t, wiretest.Play(t, gemini.New, model, req).Sent, `{
		"systemInstruction":{"parts":[{"text":"Be brief."}]},
		"generationConfig":{"maxOutputTokens":100,"temperature":0.5,"thinkingConfig":{"thinkingLevel":"HIGH","includeThoughts":true}},
		"tools":[{"functionDeclarations":[{"name":"f","description":"d","parametersJsonSchema":{"type":"object","properties":{}}}]}],
		"contents":[{"role":"user","parts":[{"text":"hi"}]},{"role":"model","parts":[`+parts+`]},
			{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"output":"ok"}}}]}]}`)
}

func TestEndings(t *testing.T) {
	for event, want := range map[string]agent.Class{
		ended("MALFORMED_FUNCTION_CALL", ""):                         "",
		ended("RECITATION", ""):                                      agent.Refusal,
		ended("MISSING_THOUGHT_SIGNATURE", ""):                       agent.Invalid,
		ended("OTHER", ""):                                           agent.Transient,
		`{"promptFeedback":{"blockReason":"SAFETY"},` + tokens + `}`: agent.Refusal,
	} {
		got := wiretest.Play(t, gemini.New, schema.Model{}, agent.Request{}, event)
		if got.Class() != want || !got.Usage.OK() || got.Malformed != (want == "") {
			t.Errorf("%s: got %v with the usage %v, malformed %t", event, got.Err, got.Usage, got.Malformed)
		}
	}
}

func TestAnotherProvidersToolIsNotSent(t *testing.T) {
	got := wiretest.Play(t, gemini.New, schema.Model{}, agent.Request{Tools: []agent.Tool{{Name: "shell", Native: "shell"}}})
	if got.Class() != agent.Invalid || got.Sent != nil {
		t.Errorf("got %v after sending %s", got.Err, got.Sent)
	}
}

func TestAReplyIsReadPastCommentsAndOddFields(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	reply := ended("STOP", `{"text":"`+long+`"}`)
	for name, first := range map[string]string{
		"a comment that keeps the connection open": ": waiting",
		"a field of another type":                  `data: {"candidates":[{"index":"0"}]}`,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, first+"\n\ndata: "+reply+"\n\n")
		}))
		defer server.Close()
		client, err := gemini.New(schema.Model{Name: "m"}, agent.Endpoint{BaseURL: server.URL})
		if err != nil {
			t.Fatal(err)
		}
		got, err := client.Complete(t.Context(), agent.Request{MaxOutputTokens: 100})
		if err != nil || got.Message.Text != long || !got.Usage.OK() {
			t.Errorf("%s: got %d bytes of text, the usage %v and %v", name, len(got.Message.Text), got.Usage, err)
		}
	}
}
