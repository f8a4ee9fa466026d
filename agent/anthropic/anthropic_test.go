package anthropic_test

import (
	"encoding/json"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/anthropic"
	"github.com/assay-eval/assay/agent/internal/wiretest"
	"github.com/assay-eval/assay/schema"
)

func stream(blocks []string, reason, usage string) []string {
	events := []string{`{"type":"message_start","message":{"model":"m","content":[],"usage":{"input_tokens":9,"output_tokens":1}}}`}
	for i, block := range blocks {
		index := string(rune('0' + i))
		events = append(events,
			`{"type":"content_block_start","index":`+index+`,"content_block":`+block+`}`, `{"type":"content_block_stop","index":`+index+`}`)
	}
	return append(events, `{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{`+usage+`}}`, `{"type":"message_stop"}`)
}

func TestRequestAndState(t *testing.T) {
	const (
		sealed  = `{"type":"redacted_thinking","data":"sealed"}`
		thought = `{"type":"thinking","thinking":"","signature":"s"}`
		use     = `{"type":"tool_use","id":"u","name":"bash","input":{"command":"ls"}}`
	)
	model := schema.Model{Effort: "high"}
	req := agent.Request{
		System: "Be brief.", Messages: []agent.Message{{Role: agent.User, Text: "hi"}},
		Tools: []agent.Tool{{Name: "bash", Native: "bash_20250124"}, {Name: "str_replace_based_edit_tool", Native: "text_editor_20250728"}},
	}
	first := wiretest.Play(t, anthropic.New, model, req, stream([]string{sealed, thought, `{"type":"text","text":"\n"}`, use}, "tool_use", `"output_tokens":5`)...)
	req.Messages = append(req.Messages, first.Message, agent.Message{Role: agent.User, Results: []agent.ToolResult{{CallID: "u", Content: "no", IsError: true}}})

	const fields = `"model":"m","max_tokens":100,"cache_control":{"type":"ephemeral"},"system":[{"type":"text","text":"Be brief."}],
		"thinking":{"type":"adaptive"},"output_config":{"effort":"high"},
		"tools":[{"type":"bash_20250124","name":"bash"},{"type":"text_editor_20250728","name":"str_replace_based_edit_tool"}]`
	wiretest.SameJSON(t, wiretest.Play(t, anthropic.New, model, req).Sent, `{"stream":true,`+fields+`,"messages":[
		{"role":"user","content":[{"type":"text","text":"hi"}]},
		{"role":"assistant","content":[`+sealed+","+thought+","+use+`]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"u","content":"no","is_error":true}]}]}`)

	// Every field survives the SDK's own types, so the API knows them all.
	var params sdk.MessageNewParams
	if err := json.Unmarshal([]byte(`{`+fields+`}`), &params); err != nil {
		t.Fatal(err)
	}
	again, _ := json.Marshal(params)
	wiretest.SameJSON(t, again, `{`+fields+`}`)
}

func TestWritesWithNoLifetimeTakeTheOneAskedFor(t *testing.T) {
	for policy, want := range map[string]schema.Usage{
		"": {Input: 3, CacheWrite: 70, Output: 5}, "long": {Input: 3, CacheWriteLong: 70, Output: 5},
	} {
		events := stream(nil, "end_turn", `"input_tokens":3,"cache_creation_input_tokens":70,"output_tokens":5`)
		got := wiretest.Play(t, anthropic.New, schema.Model{CachePolicy: policy}, agent.Request{}, events...)
		if got.Usage != schema.Some(want) {
			t.Errorf("%q: got %+v, %v; want %+v", policy, got.Usage, got.Err, want)
		}
		wiretest.SameJSON(t, got.Message.State, `[{"type":"text","text":"..."}]`)
	}
}

func TestEndings(t *testing.T) {
	for reason, want := range map[string]agent.Class{"model_context_window_exceeded": agent.ContextOverflow, "pause_turn": agent.Transient, "stop_sequence": ""} {
		got := wiretest.Play(t, anthropic.New, schema.Model{}, agent.Request{}, stream(nil, reason, `"output_tokens":5`)...)
		if got.Class() != want || got.Usage != schema.Some(schema.Usage{Input: 9, Output: 5}) {
			t.Errorf("%s: got %v with the usage %v", reason, got.Err, got.Usage)
		}
	}
	if got := wiretest.Play(t, anthropic.New, schema.Model{}, agent.Request{}, stream(nil, "end_turn", "")...); got.Usage.OK() {
		t.Errorf("with no final count: got the usage %v", got.Usage)
	}
	unfinished := stream(nil, "end_turn", `"output_tokens":5`)[:2]
	if got := wiretest.Play(t, anthropic.New, schema.Model{}, agent.Request{}, unfinished...); got.Class() != agent.Transient {
		t.Errorf("with no message_stop: got %v", got.Err)
	}
}
