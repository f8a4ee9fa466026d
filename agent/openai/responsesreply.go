package openai

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/openai/openai-go/v3/responses"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// A responsesReply gathers a stream.
type responsesReply struct {
	*responder
	call     *wire.Call
	response agent.Response
	items    []json.RawMessage
}

func (r *responsesReply) read(data []byte) (done bool, err error) {
	if data = bytes.TrimSpace(data); len(data) == 0 || string(data) == "[DONE]" {
		return false, nil
	}
	var event struct {
		Type                  string
		Item, Response, Error json.RawMessage
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return false, r.call.Fail(err)
	}
	switch {
	case event.Type == "error" || wire.Present(event.Error):
		return false, r.call.Event(data)
	case event.Type == "response.output_item.done": // only here is encrypted reasoning whole
		r.items = append(r.items, event.Item)
	case event.Type == "response.completed" || event.Type == "response.incomplete" || event.Type == "response.failed":
		return true, r.end(event.Type, event.Response)
	}
	return false, nil
}

func (r *responsesReply) end(kind string, raw json.RawMessage) error {
	var final responses.Response
	if err := final.UnmarshalJSON(raw); err != nil {
		return r.call.Fail(err)
	}
	r.response.Resolved = final.Model
	r.count(final.Usage)
	switch reason := final.IncompleteDetails.Reason; {
	case kind == "response.failed" && final.JSON.Error.Valid():
		return r.call.Event([]byte(`{"error":` + final.Error.RawJSON() + "}"))
	case reason == "max_output_tokens":
		r.response.Truncated = true
	case reason == "content_filter":
		return r.call.Stopped(agent.Refusal, reason)
	case kind != "response.completed" || (final.Status != "" && final.Status != responses.ResponseStatusCompleted):
		return r.call.Stopped(agent.Transient, cmp.Or(reason, string(final.Status), kind))
	}
	if len(r.items) == 0 {
		for _, item := range final.Output {
			r.items = append(r.items, json.RawMessage(item.RawJSON()))
		}
	}
	return cmp.Or(r.message(), r.checkTier(r.call, string(final.ServiceTier)))
}

// count puts a usage object into classes that do not overlap.
func (r *responsesReply) count(u responses.ResponseUsage) {
	if !u.JSON.OutputTokens.Valid() {
		return
	}
	in := u.InputTokensDetails
	usage := schema.Usage{
		Input: u.InputTokens - in.CachedTokens - in.CacheWriteTokens, CacheRead: in.CachedTokens, Output: u.OutputTokens,
		CacheWriteLong: in.CacheWriteTokensDetails.Ttl12hTokens, CacheUnknown: !in.JSON.CachedTokens.Valid(),
	}
	if !in.JSON.CacheWriteTokensDetails.Valid() && r.model.CachePolicy == wire.CacheLong {
		usage.CacheWriteLong = in.CacheWriteTokens
	}
	usage.CacheWrite = in.CacheWriteTokens - usage.CacheWriteLong
	if out := u.OutputTokensDetails; out.JSON.ReasoningTokens.Valid() {
		usage.Reasoning = schema.Some(min(out.ReasoningTokens, usage.Output))
	}
	r.response.Usage, r.response.RawUsage = wire.Counted(usage), json.RawMessage(u.RawJSON())
}

// outputItem is the part of any item that the loop reads.
type outputItem struct {
	Type, Name        string
	CallID            string `json:"call_id"`
	Arguments         string
	Action, Operation json.RawMessage
	Content, Summary  []struct{ Text, Refusal string }
}

func (r *responsesReply) message() error {
	m := agent.Message{Role: agent.Assistant}
	kept := 0 // reasoning is refused if nothing follows it
	for i, raw := range r.items {
		var item outputItem
		if err := json.Unmarshal(raw, &item); err != nil {
			return r.call.Fail(err)
		}
		switch item.Type {
		case "reasoning":
			for _, part := range append(item.Summary, item.Content...) {
				m.Reasoning += part.Text
			}
			continue
		case "message":
			for _, part := range item.Content {
				if m.Text += part.Text; part.Refusal != "" {
					return r.call.Stopped(agent.Refusal, "a refusal: "+part.Refusal)
				}
			}
		case "function_call":
			m.Calls = append(m.Calls, agent.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
			r.items[i] = withValidArguments(raw, item.Arguments)
		case "shell_call":
			m.Calls = append(m.Calls, agent.ToolCall{ID: item.CallID, Name: shellTool, Arguments: string(item.Action)})
		case "apply_patch_call":
			m.Calls = append(m.Calls, agent.ToolCall{ID: item.CallID, Name: patchTool, Arguments: string(item.Operation)})
		}
		kept = i + 1
	}
	if kept > 0 {
		m.State, _ = wire.Encode(r.items[:kept]) // all of it was decoded from JSON
	}
	r.response.Message = m
	return nil
}

func withValidArguments(item json.RawMessage, arguments string) json.RawMessage {
	var fields wire.Object
	valid := string(wire.Arguments(arguments))
	if valid == arguments || json.Unmarshal(item, &fields) != nil {
		return item
	}
	fields["arguments"] = valid
	item, _ = wire.Encode(fields) // all of it was decoded from JSON
	return item
}
