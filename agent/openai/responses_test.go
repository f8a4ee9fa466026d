package openai_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/openai/openai-go/v3/responses"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wiretest"
	"github.com/assay-eval/assay/agent/openai"
	"github.com/assay-eval/assay/schema"
)

func itemDone(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }

func ended(status, fields string) string {
	return `{"type":"response.` + status + `","response":{"model":"m","status":"` + status + `",` + fields + `}}`
}

const tokens = `"usage":{"input_tokens":9,"output_tokens":2}`

func TestResponsesNativeTools(t *testing.T) {
	const (
		thought = `{"type":"reasoning","id":"r","summary":[],"encrypted_content":"sealed"}`
		shell   = `{"type":"shell_call","call_id":"s","action":{"commands":["ls"],"max_output_length":50}}`
		patch   = `{"type":"apply_patch_call","call_id":"p","status":"completed","operation":{"type":"delete_file","path":"a"}}`
		outputs = `[{"stdout":"a","stderr":"","outcome":{"type":"exit","exit_code":0}}]`
	)
	model := schema.Model{Effort: "high", CachePolicy: "long"}
	req := agent.Request{
		System: "Be brief.", Messages: []agent.Message{{Role: agent.User, Text: "hi"}},
		Tools: []agent.Tool{{Name: "shell", Native: "shell"}, {Name: "apply_patch", Native: "apply_patch"}, {Name: "f", Description: "d"}},
	}
	first := wiretest.Play(t, openai.NewResponses, model, req, itemDone(thought), itemDone(shell), itemDone(patch), itemDone(thought), ended("completed", tokens))
	want := []agent.ToolCall{
		{ID: "s", Name: "shell", Arguments: `{"commands":["ls"],"max_output_length":50}`},
		{ID: "p", Name: "apply_patch", Arguments: `{"type":"delete_file","path":"a"}`},
	}
	if !slices.Equal(first.Message.Calls, want) {
		t.Fatalf("got %+v, %v; want %+v", first.Message.Calls, first.Err, want)
	}

	req.Messages = append(req.Messages, first.Message, agent.Message{Role: agent.User, Results: []agent.ToolResult{
		{CallID: "s", Name: "shell", Content: outputs}, {CallID: "p", Name: "apply_patch", Content: "no such file", IsError: true},
	}})
	const fields = `"model":"m","store":false,"instructions":"Be brief.","max_output_tokens":100,"reasoning":{"effort":"high"},
		"include":["reasoning.encrypted_content"],"prompt_cache_options":{"ttl":"12h"},
		"tools":[{"type":"shell","environment":{"type":"local"}},{"type":"apply_patch"},
			{"type":"function","name":"f","description":"d","strict":false,"parameters":{"type":"object","properties":{}}}]`
	const results = `{"type":"shell_call_output","call_id":"s","max_output_length":50,"output":` + outputs + `},
		{"type":"apply_patch_call_output","call_id":"p","status":"failed","output":"no such file"}`
	wiretest.SameJSON(t, wiretest.Play(t, openai.NewResponses, model, req).Sent,
		`{"stream":true,`+fields+`,"input":[{"type":"message","role":"user","content":"hi"},`+thought+","+shell+","+patch+","+results+`]}`)

	// Every field survives the SDK's own types, so the API knows them all.
	known := `{` + fields + `,"input":[` + results + `]}`
	var params responses.ResponseNewParams
	if err := json.Unmarshal([]byte(known), &params); err != nil {
		t.Fatal(err)
	}
	again, _ := json.Marshal(params)
	wiretest.SameJSON(t, again, known)
}

func TestResponsesEndings(t *testing.T) {
	for name, c := range map[string]struct {
		event            string
		class            agent.Class
		usage, truncated bool
	}{
		"failed and billed":    {ended("failed", tokens+`,"error":{"code":"server_error","message":"oops"}`), agent.Transient, true, false},
		"failed with no error": {ended("failed", `"usage":null,"error":null`), agent.Transient, false, false},
		"policy":               {ended("failed", `"error":{"code":"bio_policy","message":"no"}`), agent.Refusal, false, false},
		"overflow mid-stream":  {`{"type":"error","error":{"code":"context_length_exceeded"}}`, agent.ContextOverflow, false, false},
		"steered":              {ended("incomplete", tokens+`,"incomplete_details":{"reason":"steered"}`), agent.Transient, true, false},
		"silently at limit":    {ended("completed", `"usage":{"input_tokens":9,"output_tokens":100}`), "", true, true},
		"refusal in words":     {ended("completed", tokens+`,"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]`), agent.Refusal, true, false},
		"the tier asked for":   {ended("completed", tokens+`,"service_tier":"default"`), "", true, false},
		"a dearer tier":        {ended("completed", tokens+`,"service_tier":"priority"`), agent.Mismatch, true, false},
	} {
		got := wiretest.Play(t, openai.NewResponses, schema.Model{Sampling: []byte(`{"service_tier":"default"}`)}, agent.Request{}, c.event)
		if got.Class() != c.class || got.Usage.OK() != c.usage || got.Truncated != c.truncated {
			t.Errorf("%s: got %v with the usage %v, truncated %t", name, got.Err, got.Usage, got.Truncated)
		}
	}
}
