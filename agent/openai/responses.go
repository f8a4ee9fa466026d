package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

type responder struct{ service }

// oSeries matches the reasoning models that came before GPT-5.
var oSeries = regexp.MustCompile(`(^|/)(o\d|codex-mini)\b`)

// NewResponses returns a client for the Responses API. It sends nothing yet.
//
// Nothing is stored at the provider: reasoning travels encrypted in each reply's
// State. The model's Effort is sent as the reasoning effort, and its Sampling as
// further fields of each request. Its CachePolicy is "", "long" or, from GPT-5.6
// on, "off".
//
// The native tools are "shell" and "apply_patch". The arguments of their calls
// are the API's action and operation objects, and the content of a shell result
// is the API's JSON list of outputs.
func NewResponses(model schema.Model, endpoint agent.Endpoint) (agent.ModelClient, error) {
	s, err := newService(wire.Responses, model, endpoint)
	if err := cmp.Or(err, wire.Check(model, wire.Responses, wire.CacheOff, wire.CacheLong)); err != nil {
		return nil, err
	}
	s.settings["store"] = false
	if model.Effort != "" {
		s.settings["reasoning"] = wire.Object{"effort": model.Effort}
		s.settings["include"] = []string{"reasoning.encrypted_content"}
	}
	older := wire.GenerationOf("gpt", model.Name).Before(5, 6) || oSeries.MatchString(model.Name)
	switch policy := model.CachePolicy; {
	case policy == wire.CacheOff && older:
		return nil, fmt.Errorf("cache_policy: only models from GPT-5.6 on can turn their cache off, and %s is older; leave it out", model.Name)
	case policy == wire.CacheOff:
		s.settings["prompt_cache_options"] = wire.Object{"mode": "explicit"}
	case policy == wire.CacheLong && older:
		s.settings["prompt_cache_retention"] = "24h"
	case policy == wire.CacheLong:
		s.settings["prompt_cache_options"] = wire.Object{"ttl": "12h"}
	}
	s.settings, err = wire.Settings(s.settings, model.Sampling,
		"model", "input", "instructions", "tools", "stream", "max_output_tokens", "previous_response_id", "conversation",
		"prompt", "background", "truncation", "context_management", "prompt_cache_options", "models")
	if err != nil {
		return nil, err
	}
	return &responder{s}, nil
}

func (c *responder) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	body, err := c.body(req)
	if err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	response, err := c.send(ctx, req, "/responses", body)
	// llama.cpp calls a reply completed even when the limit cut it off.
	limit, _ := wire.MaxOutput(req, c.model) // body has checked it
	if response.Usage.Or(schema.Usage{}).Output >= limit {
		response.Truncated = true
	}
	return response, err
}

func (c *responder) body(req agent.Request) (wire.Object, error) {
	limit, err := wire.MaxOutput(req, c.model)
	if err != nil {
		return nil, err
	}
	body := maps.Clone(c.settings)
	body["max_output_tokens"] = limit
	if req.System != "" {
		body["instructions"] = req.System
	}
	var tools []wire.Object
	native := map[string]string{}
	for _, t := range req.Tools {
		native[t.Name] = t.Native
		switch t.Native {
		case "":
			tools = append(tools, wire.Object{
				"type": "function", "name": t.Name, "description": t.Description, "parameters": wire.Schema(t), "strict": false,
			})
		case wire.ShellTool:
			tools = append(tools, wire.Object{"type": wire.ShellTool, "environment": wire.Object{"type": "local"}})
		case wire.PatchTool:
			tools = append(tools, wire.Object{"type": wire.PatchTool})
		default:
			return nil, fmt.Errorf("this API has no native tool %q", t.Native)
		}
	}
	if len(tools) > 0 {
		body["tools"] = tools
	}
	body["input"], err = input(req.Messages, native)
	return body, err
}

func input(messages []agent.Message, native map[string]string) ([]any, error) {
	var items []any
	var calls []agent.ToolCall
	for _, m := range messages {
		for _, r := range m.Results {
			items = append(items, resultItem(r, native[r.Name], calls))
		}
		calls = m.Calls
		if len(m.State) > 0 {
			var own []json.RawMessage
			if err := json.Unmarshal(m.State, &own); err != nil {
				return nil, fmt.Errorf("a message's state is from another API: %w", err)
			}
			for _, item := range own {
				items = append(items, item)
			}
			continue
		}
		if m.Text != "" || len(m.Calls)+len(m.Results) == 0 {
			items = append(items, wire.Object{"type": "message", "role": cmp.Or(m.Role, agent.User), "content": cmp.Or(m.Text, wire.Blank)})
		}
		for _, c := range m.Calls {
			items = append(items, wire.Object{"type": "function_call", "call_id": c.ID, "name": c.Name, "arguments": string(wire.Arguments(c.Arguments))})
		}
	}
	return items, nil
}

// resultItem answers one of the calls.
func resultItem(r agent.ToolResult, native string, calls []agent.ToolCall) wire.Object {
	switch native {
	case wire.PatchTool:
		status := "completed"
		if r.IsError {
			status = "failed"
		}
		return wire.Object{"type": "apply_patch_call_output", "call_id": r.CallID, "status": status, "output": r.Content}
	case wire.ShellTool:
		item := wire.Object{"type": "shell_call_output", "call_id": r.CallID, "output": json.RawMessage(r.Content)}
		if r.IsError {
			item["output"] = []wire.Object{{"stdout": "", "stderr": r.Content, "outcome": wire.Object{"type": "exit", "exit_code": 1}}}
		}
		var action struct {
			Limit *int64 `json:"max_output_length"`
		}
		i := slices.IndexFunc(calls, func(c agent.ToolCall) bool { return c.ID == r.CallID })
		if i >= 0 && json.Unmarshal([]byte(calls[i].Arguments), &action) == nil && action.Limit != nil {
			item["max_output_length"] = *action.Limit
		}
		return item
	}
	return wire.Object{"type": "function_call_output", "call_id": r.CallID, "output": r.Content}
}
