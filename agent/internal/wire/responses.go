package wire

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// OpenAI's native tools. Each one's name is its type.
const (
	ShellTool = "shell"
	PatchTool = "apply_patch"
)

type responses struct {
	*reply
	items []json.RawMessage
}

func (r *responses) event(data []byte) (last bool, err error) {
	if string(data) == "[DONE]" {
		return true, nil
	}
	var event struct {
		Type                  string
		Item, Response, Error json.RawMessage
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return false, err
	}
	r.begun = r.begun || present(event.Item) || strings.HasSuffix(event.Type, ".delta")
	switch status := strings.TrimPrefix(event.Type, "response."); {
	case event.Type == "error" || present(event.Error):
		r.problem = data
	case event.Type == "response.output_item.done": // only here is encrypted reasoning whole
		r.items = append(r.items, event.Item)
	case status == "completed" || status == "incomplete" || status == "failed":
		return true, r.end(event.Response, status)
	}
	return false, nil
}

func (r *responses) whole(data []byte) error { return r.end(data, "") }

// end reads the response object. The status is that of the event which held it.
func (r *responses) end(data []byte, status string) error {
	var final struct {
		Model, Status string
		ServiceTier   string `json:"service_tier"`
		Usage, Error  json.RawMessage
		Output        []json.RawMessage
		Incomplete    struct{ Reason string } `json:"incomplete_details"`
	}
	if err := json.Unmarshal(data, &final); err != nil {
		return err
	}
	if len(r.items) == 0 {
		r.items = final.Output
	}
	if present(final.Error) {
		r.problem = data
	}
	r.resolved, r.tier, r.usage = final.Model, final.ServiceTier, final.Usage
	r.finish = cmp.Or(final.Incomplete.Reason, final.Status, status)
	r.begun, r.complete = r.begun || len(r.items) > 0, r.finish != ""
	return nil
}

// outputItem is the part of any item that is read.
type outputItem struct {
	Type, Name        string
	CallID            string `json:"call_id"`
	Arguments, Input  arguments
	Action, Operation json.RawMessage
	Content, Summary  content
}

func (r *responses) message() (agent.Message, error) {
	m := agent.Message{Role: agent.Assistant}
	kept := 0 // reasoning is refused if nothing follows it
	for i, raw := range r.items {
		var item outputItem
		if err := json.Unmarshal(raw, &item); err != nil {
			return m, err
		}
		call := agent.ToolCall{ID: r.callID(item.CallID, m.Calls), Name: item.Name}
		switch item.Type {
		case "reasoning":
			m.Reasoning += item.Summary.text + item.Content.text
			continue
		case "message":
			m.Text, r.refusal = m.Text+item.Content.text, r.refusal+item.Content.refusal
		case "function_call":
			call.Arguments = string(item.Arguments)
		case "custom_tool_call":
			call.Arguments = string(item.Input)
		case "shell_call":
			call.Name, call.Arguments = ShellTool, string(item.Action)
		case "apply_patch_call":
			call.Name, call.Arguments = PatchTool, string(item.Operation)
		}
		if call.Name != "" {
			m.Calls, r.items[i] = append(m.Calls, call), sendable(raw, call)
		}
		kept = i + 1
	}
	var err error
	if kept > 0 {
		m.State, err = Encode(r.items[:kept])
	}
	return m, err
}

// sendable returns a call's item as the API takes it back: named as its result
// will name it, and with any arguments as a string that holds an object.
func sendable(item json.RawMessage, call agent.ToolCall) json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(item, &fields) // it has been read once
	fields["call_id"], _ = Encode(call.ID)
	if string(fields["type"]) == `"function_call"` {
		fields["arguments"], _ = Encode(string(Arguments(call.Arguments)))
	}
	item, _ = Encode(fields)
	return item
}

func (r *responses) count(c *counts) schema.Usage {
	return c.openAI("input_tokens", "output_tokens")
}
