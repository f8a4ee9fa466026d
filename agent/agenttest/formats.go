package agenttest

import (
	"encoding/json"
	"fmt"
)

func (t *turn) chatEvents() (events []event, final int) {
	chunk := func(delta object, finish any) {
		choice := object{"index": 0, "delta": delta, "finish_reason": finish}
		events = append(events, event{data: object{"object": "chat.completion.chunk", "model": t.Model, "choices": []object{choice}, "usage": nil}})
	}
	chunk(object{"role": "assistant", "content": nil}, nil)
	for _, s := range halves(t.Reasoning) {
		chunk(object{"reasoning": s, "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": s}}}, nil)
	}
	if t.Reasoning != "" {
		chunk(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": signature(t.Reasoning)}}}, nil)
	}
	for _, s := range halves(t.Text) {
		chunk(object{"content": s}, nil)
	}
	for i, c := range t.Calls {
		chunk(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": ""}}}}, nil)
		for _, s := range halves(c.Arguments) {
			chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": s}}}}, nil)
		}
	}
	chunk(object{}, t.ending("stop", "tool_calls", "length", "content_filter"))

	u := t.usage
	usage := t.withReasoning(object{
		"prompt_tokens": u.Prompt(), "completion_tokens": u.Output, "total_tokens": u.Total(),
		"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite + u.CacheWriteLong},
	}, "completion_tokens_details", "reasoning_tokens")
	if t.Cost.OK() {
		usage["cost"] = t.Cost
	}
	return append(events, event{data: object{"model": t.Model, "choices": []object{}, "usage": usage}}, event{data: "[DONE]"}), len(events)
}

// named returns an event whose data repeats its name.
func named(name string, fields object) event {
	fields["type"] = name
	return event{name, fields}
}

func (t *turn) responsesEvents() (events []event, final int) {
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
	events = []event{named("response.created", object{"response": object{"model": t.Model, "status": "in_progress", "usage": nil}})}
	for i, item := range items {
		item["id"] = fmt.Sprintf("item_%d_%d", t.req.Step, i)
		events = append(events,
			named("response.output_item.added", object{"output_index": i, "item": object{"type": item["type"], "id": item["id"]}}),
			named("response.output_item.done", object{"output_index": i, "item": item}))
	}

	u := t.usage
	response := object{"model": t.Model, "status": "completed", "error": nil, "output": items, "usage": t.withReasoning(object{
		"input_tokens": u.Prompt(), "output_tokens": u.Output, "total_tokens": u.Total(),
		"input_tokens_details": object{
			"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite + u.CacheWriteLong,
			"cache_write_tokens_details": object{"ttl_30m_tokens": u.CacheWrite, "ttl_12h_tokens": u.CacheWriteLong},
		},
	}, "output_tokens_details", "reasoning_tokens")}
	if reason := t.ending("", "", "max_output_tokens", "content_filter"); reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	return append(events, named(fmt.Sprint("response.", response["status"]), object{"response": response})), len(events)
}

func (t *turn) messagesEvents() (events []event, final int) {
	u := t.usage
	events = []event{named("message_start", object{"message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": t.Model, "content": []object{},
		"usage": object{
			"input_tokens": u.Input, "output_tokens": 1,
			"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite + u.CacheWriteLong,
			"cache_creation": object{"ephemeral_5m_input_tokens": u.CacheWrite, "ephemeral_1h_input_tokens": u.CacheWriteLong},
		},
	}}), named("ping", object{})}

	index := 0
	block := func(start object, kind, field, text string, more ...object) {
		events = append(events, named("content_block_start", object{"index": index, "content_block": start}))
		var deltas []object
		for _, s := range halves(text) {
			deltas = append(deltas, object{"type": kind, field: s})
		}
		for _, delta := range append(deltas, more...) {
			events = append(events, named("content_block_delta", object{"index": index, "delta": delta}))
		}
		events = append(events, named("content_block_stop", object{"index": index}))
		index++
	}
	if t.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", t.Reasoning,
			object{"type": "signature_delta", "signature": signature(t.Reasoning)})
	}
	if t.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", t.Text)
	}
	for _, c := range t.Calls {
		block(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}}, "input_json_delta", "partial_json", c.Arguments)
	}
	return append(events,
		named("message_delta", object{
			"delta": object{"stop_reason": t.ending("end_turn", "tool_use", "max_tokens", "refusal")},
			"usage": t.withReasoning(object{"output_tokens": u.Output}, "output_tokens_details", "thinking_tokens"),
		}),
		named("message_stop", object{}),
	), len(events)
}

func (t *turn) geminiEvents() (events []event, final int) {
	var parts []object
	if t.Reasoning != "" {
		parts = append(parts, object{"text": t.Reasoning, "thought": true})
	}
	for _, s := range halves(t.Text) {
		parts = append(parts, object{"text": s})
	}
	for _, c := range t.Calls {
		if !json.Valid([]byte(c.Arguments)) {
			c.Arguments = "{}"
		}
		parts = append(parts, object{"functionCall": object{"id": c.ID, "name": c.Name, "args": json.RawMessage(c.Arguments)}})
	}
	if t.Reasoning != "" {
		parts[len(parts)-1]["thoughtSignature"] = signature(t.Reasoning)
	}
	u, thoughts := t.usage, t.usage.Reasoning.Or(0)
	chunk := func(part, candidate, usage object) event {
		candidate["content"] = object{"role": "model", "parts": []object{part}}
		usage["promptTokenCount"] = u.Prompt()
		return event{data: object{"modelVersion": t.Model, "candidates": []object{candidate}, "usageMetadata": usage}}
	}
	for _, part := range parts {
		events = append(events, chunk(part, object{}, object{}))
	}
	return append(events, chunk(object{"text": ""}, object{"finishReason": t.ending("STOP", "STOP", "MAX_TOKENS", "SAFETY")}, object{
		"cachedContentTokenCount": u.CacheRead, "candidatesTokenCount": u.Output - thoughts, "thoughtsTokenCount": thoughts, "totalTokenCount": u.Total(),
	})), len(events)
}
