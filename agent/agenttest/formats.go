package agenttest

import (
	"encoding/json"
	"fmt"
	"maps"
)

// with returns a copy of an object that has these fields too.
func with(o, fields object) object {
	o = maps.Clone(o)
	maps.Copy(o, fields)
	return o
}

// parsed returns a call's arguments for a format that holds them as an object.
func parsed(arguments string) json.RawMessage {
	if !json.Valid([]byte(arguments)) {
		arguments = "{}"
	}
	return json.RawMessage(arguments)
}

func (t *turn) chat() (r rendering) {
	head := object{"id": t.id("chatcmpl-"), "object": "chat.completion.chunk", "created": 1, "model": t.Model}
	message := object{"role": "assistant", "content": nil}
	chunk := func(delta object, finish any) {
		choice := object{"index": 0, "delta": delta, "finish_reason": finish}
		r.opening = append(r.opening, event{data: with(head, object{"choices": []object{choice}, "usage": nil})})
	}
	chunk(object{"role": "assistant", "content": nil}, nil)
	for _, s := range halves(t.Reasoning) {
		chunk(object{"reasoning": s, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": s}}}, nil)
	}
	if t.Reasoning != "" {
		chunk(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": signature(t.Reasoning)}}}, nil)
		message["reasoning"] = t.Reasoning
		message["reasoning_details"] = []object{{"type": "reasoning.text", "index": 0, "text": t.Reasoning, "signature": signature(t.Reasoning)}}
	}
	for _, s := range halves(t.Text) {
		chunk(object{"content": s}, nil)
		message["content"] = t.Text
	}
	var calls []object
	for i, c := range t.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
		message["tool_calls"] = calls
		chunk(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": ""}}}}, nil)
		for _, s := range halves(c.Arguments) {
			chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": s}}}}, nil)
		}
	}
	finish := t.ending("stop", "tool_calls", "length", "content_filter")
	chunk(object{}, finish)

	u := t.usage
	usage := t.withReasoning(object{
		"prompt_tokens": u.Prompt(), "completion_tokens": u.Output, "total_tokens": u.Total(),
		"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite + u.CacheWriteLong},
	}, "completion_tokens_details", "reasoning_tokens")
	if t.Cost.OK() {
		usage["cost"] = t.Cost
	}
	if t.req.wantsUsage {
		r.closing = []event{{data: with(head, object{"choices": []object{}, "usage": usage})}}
	}
	r.closing = append(r.closing, event{data: "[DONE]"})
	r.whole = with(head, object{"object": "chat.completion", "choices": []object{{"index": 0, "message": message, "finish_reason": finish}}, "usage": usage})
	return r
}

// named returns an event whose data repeats its name.
func named(name string, fields object) event {
	fields["type"] = name
	return event{name, fields}
}

func (t *turn) responses() (r rendering) {
	items := []object{}
	if t.Reasoning != "" {
		items = append(items, object{
			"type": "reasoning", "summary": []object{{"type": "summary_text", "text": t.Reasoning}}, "encrypted_content": signature(t.Reasoning),
		})
	}
	if t.Text != "" {
		part := object{"type": "output_text", "text": t.Text, "annotations": []object{}}
		items = append(items, object{"type": "message", "role": "assistant", "status": "completed", "phase": "commentary", "content": []object{part}})
	}
	for _, c := range t.Calls {
		item := object{"type": "function_call", "name": c.Name, "arguments": c.Arguments}
		if field := map[string]string{"shell": "action", "apply_patch": "operation"}[c.Name]; field != "" {
			item = object{"type": c.Name + "_call", field: json.RawMessage(c.Arguments)}
		}
		item["call_id"], item["status"] = c.ID, "completed"
		items = append(items, item)
	}
	head := object{"id": t.id("resp_"), "object": "response", "created_at": 1, "model": t.Model, "error": nil}
	r.opening = []event{named("response.created", object{"response": with(head, object{"status": "in_progress", "output": []object{}, "usage": nil})})}
	for i, item := range items {
		item["id"] = fmt.Sprintf("item_%d_%d", t.req.Step, i)
		r.opening = append(r.opening,
			named("response.output_item.added", object{"output_index": i, "item": object{"type": item["type"], "id": item["id"]}}),
			named("response.output_item.done", object{"output_index": i, "item": item}))
	}

	u := t.usage
	r.whole = with(head, object{"status": "completed", "output": items, "usage": t.withReasoning(object{
		"input_tokens": u.Prompt(), "output_tokens": u.Output, "total_tokens": u.Total(),
		"input_tokens_details": object{
			"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite + u.CacheWriteLong,
			"cache_write_tokens_details": object{"ttl_30m_tokens": u.CacheWrite, "ttl_12h_tokens": u.CacheWriteLong},
		},
	}, "output_tokens_details", "reasoning_tokens")})
	if reason := t.ending("", "", "max_output_tokens", "content_filter"); reason != "" {
		r.whole["status"], r.whole["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	r.closing = []event{named(fmt.Sprint("response.", r.whole["status"]), object{"response": r.whole})}
	return r
}

func (t *turn) messages() (r rendering) {
	u := t.usage
	head := object{"id": t.id("msg_"), "type": "message", "role": "assistant", "model": t.Model}
	usage := object{
		"input_tokens": u.Input, "output_tokens": 1,
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite + u.CacheWriteLong,
		"cache_creation": object{"ephemeral_5m_input_tokens": u.CacheWrite, "ephemeral_1h_input_tokens": u.CacheWriteLong},
	}
	r.opening = []event{named("message_start", object{"message": with(head, object{"content": []object{}, "usage": usage})}), named("ping", object{})}

	content := []object{}
	// A block starts with these fields empty, and its deltas fill them.
	block := func(whole, empty object, kind, field, text string, more ...object) {
		index := len(content)
		content = append(content, whole)
		r.opening = append(r.opening, named("content_block_start", object{"index": index, "content_block": with(whole, empty)}))
		var deltas []object
		for _, s := range halves(text) {
			deltas = append(deltas, object{"type": kind, field: s})
		}
		for _, delta := range append(deltas, more...) {
			r.opening = append(r.opening, named("content_block_delta", object{"index": index, "delta": delta}))
		}
		r.opening = append(r.opening, named("content_block_stop", object{"index": index}))
	}
	if signed := signature(t.Reasoning); t.Reasoning != "" {
		block(object{"type": "thinking", "thinking": t.Reasoning, "signature": signed}, object{"thinking": "", "signature": ""},
			"thinking_delta", "thinking", t.Reasoning, object{"type": "signature_delta", "signature": signed})
	}
	if t.Text != "" {
		block(object{"type": "text", "text": t.Text}, object{"text": ""}, "text_delta", "text", t.Text)
	}
	for _, c := range t.Calls {
		block(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": parsed(c.Arguments)}, object{"input": object{}},
			"input_json_delta", "partial_json", c.Arguments)
	}
	stop := object{"stop_reason": t.ending("end_turn", "tool_use", "max_tokens", "refusal"), "stop_sequence": nil}
	output := t.withReasoning(object{"output_tokens": u.Output}, "output_tokens_details", "thinking_tokens")
	r.closing = []event{named("message_delta", object{"delta": stop, "usage": output}), named("message_stop", object{})}
	r.whole = with(with(head, stop), object{"content": content, "usage": with(usage, output)})
	return r
}

func (t *turn) gemini() (r rendering) {
	parts := []object{}
	if t.Reasoning != "" {
		parts = append(parts, object{"text": t.Reasoning, "thought": true})
	}
	for _, s := range halves(t.Text) {
		parts = append(parts, object{"text": s})
	}
	for _, c := range t.Calls {
		parts = append(parts, object{"functionCall": object{"id": c.ID, "name": c.Name, "args": parsed(c.Arguments)}})
	}
	if t.Reasoning != "" {
		parts[len(parts)-1]["thoughtSignature"] = signature(t.Reasoning)
	}
	u, thoughts := t.usage, t.usage.Reasoning.Or(0)
	chunk := func(candidate, usage object, parts ...object) object {
		return object{
			"responseId": t.id("r"), "modelVersion": t.Model,
			"candidates":    []object{with(candidate, object{"content": object{"role": "model", "parts": parts}})},
			"usageMetadata": with(usage, object{"promptTokenCount": u.Prompt()}),
		}
	}
	for _, part := range parts {
		r.opening = append(r.opening, event{data: chunk(object{}, object{}, part)})
	}
	finish := object{"finishReason": t.ending("STOP", "STOP", "MAX_TOKENS", "SAFETY")}
	usage := object{
		"cachedContentTokenCount": u.CacheRead, "candidatesTokenCount": u.Output - thoughts, "thoughtsTokenCount": thoughts, "totalTokenCount": u.Total(),
	}
	r.closing, r.whole = []event{{data: chunk(finish, usage, object{"text": ""})}}, chunk(finish, usage, parts...)
	return r
}
