package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// chunk is one event of a stream, with what other servers add to OpenAI's.
type chunk struct {
	Model       string          `json:"model"`
	ServiceTier string          `json:"service_tier"`
	Usage       json.RawMessage `json:"usage"`
	Error       json.RawMessage `json:"error"`
	Choices     []struct {
		Delta        delta           `json:"delta"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`

	Provider string `json:"provider"`
	Router   struct {
		Endpoints struct {
			Available []struct {
				Provider string `json:"provider"`
				Selected bool   `json:"selected"`
			} `json:"available"`
		} `json:"endpoints"`
	} `json:"openrouter_metadata"`
}

type delta struct {
	Content          string        `json:"content"`
	Refusal          string        `json:"refusal"`
	ReasoningContent *string       `json:"reasoning_content"` // DeepSeek, llama.cpp
	Reasoning        string        `json:"reasoning"`         // OpenRouter, Ollama, vLLM
	ReasoningDetails []wire.Object `json:"reasoning_details"` // OpenRouter
	ToolCalls        []struct {
		Index    int    `json:"index"`
		ID       string `json:"id"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
		Extra json.RawMessage `json:"extra_content"` // Gemini's thought signature
	} `json:"tool_calls"`
}

type callParts struct {
	index     int
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
}

// A chatReply gathers a stream.
type chatReply struct {
	*chat
	call     *wire.Call
	response agent.Response

	text, refusal, reasoning, reasoningContent strings.Builder
	hasReasoningContent                        bool // even an empty one must go back
	details                                    []wire.Object
	calls                                      []*callParts

	finish, tier string
	counted      bool // the usage is final, not a running count
}

func (r *chatReply) read(data []byte) (done bool, err error) {
	if data = bytes.TrimSpace(data); len(data) == 0 || string(data) == "[DONE]" {
		return len(data) > 0, nil
	}
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return false, r.call.Fail(err)
	}
	r.response.Resolved, r.tier = cmp.Or(c.Model, r.response.Resolved), cmp.Or(c.ServiceTier, r.tier)
	r.response.Upstream = cmp.Or(c.Provider, r.response.Upstream)
	for _, e := range c.Router.Endpoints.Available {
		if e.Selected {
			r.response.Upstream = e.Provider
		}
	}
	for _, choice := range c.Choices {
		r.add(choice.Delta)
		r.finish = cmp.Or(choice.FinishReason, r.finish)
		if wire.Present(choice.Error) {
			c.Error = choice.Error
		}
	}
	if wire.Present(c.Usage) {
		r.count(c.Usage)
		r.counted = r.finish != "" || wire.Present(c.Error)
	}
	if wire.Present(c.Error) {
		return false, r.call.Event(slices.Concat([]byte(`{"error":`), c.Error, []byte("}")))
	}
	return false, nil
}

func (r *chatReply) add(d delta) {
	r.text.WriteString(d.Content)
	r.refusal.WriteString(d.Refusal)
	r.reasoning.WriteString(d.Reasoning)
	if d.ReasoningContent != nil {
		r.hasReasoningContent = true
		r.reasoningContent.WriteString(*d.ReasoningContent)
	}
	for _, detail := range d.ReasoningDetails {
		r.addDetail(detail)
	}
	for _, piece := range d.ToolCalls {
		var parts *callParts
		for _, c := range r.calls {
			// Some servers give every call index 0, and only a new id tells them apart.
			if c.index == piece.Index && (piece.ID == "" || c.id == "" || c.id == piece.ID) {
				parts = c
			}
		}
		if parts == nil {
			parts = &callParts{index: piece.Index}
			r.calls = append(r.calls, parts)
		}
		parts.id, parts.name = cmp.Or(parts.id, piece.ID), cmp.Or(parts.name, piece.Function.Name)
		parts.arguments.WriteString(piece.Function.Arguments)
		if wire.Present(piece.Extra) {
			parts.extra = piece.Extra
		}
	}
}

// addDetail joins the fragments of a block of reasoning, since its signature is
// of the whole. A signature ends its block, and encrypted blocks come whole.
func (r *chatReply) addDetail(d wire.Object) {
	str := func(v any) string { s, _ := v.(string); return s }
	num := func(v any) float64 { n, _ := v.(float64); return n }
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[str(d["type"])]
	var last wire.Object
	if len(r.details) > 0 {
		last = r.details[len(r.details)-1]
	}
	if field == "" || str(last["type"]) != str(d["type"]) || num(last["index"]) != num(d["index"]) || str(last["signature"]) != "" {
		r.details = append(r.details, d)
		return
	}
	d[field] = str(last[field]) + str(d[field])
	maps.DeleteFunc(d, func(_ string, v any) bool { return v == nil })
	maps.Copy(last, d)
}

// count puts a usage object into classes that do not overlap.
func (r *chatReply) count(raw json.RawMessage) {
	r.response.RawUsage, r.response.Usage = raw, schema.Opt[schema.Usage]{}
	var u sdk.CompletionUsage
	var more struct {
		CacheHit    schema.Opt[int64] `json:"prompt_cache_hit_tokens"` // DeepSeek
		Cost        json.RawMessage   `json:"cost"`
		OwnKey      bool              `json:"is_byok"`
		CostDetails struct {
			Upstream json.RawMessage `json:"upstream_inference_cost"`
		} `json:"cost_details"`
	}
	if u.UnmarshalJSON(raw) != nil || json.Unmarshal(raw, &more) != nil || !u.JSON.CompletionTokens.Valid() {
		return
	}
	details := u.PromptTokensDetails
	usage := schema.Usage{
		CacheRead: max(details.CachedTokens, more.CacheHit.Or(0)), CacheWrite: details.CacheWriteTokens,
		// Some servers leave reasoning out of the completion and in the total.
		Output:       max(u.CompletionTokens, u.TotalTokens-u.PromptTokens),
		CacheUnknown: !details.JSON.CachedTokens.Valid() && !more.CacheHit.OK(),
	}
	usage.Input = u.PromptTokens - usage.CacheRead - usage.CacheWrite
	if r.model.CachePolicy == wire.CacheLong {
		usage.CacheWrite, usage.CacheWriteLong = 0, usage.CacheWrite
	}
	if d := u.CompletionTokensDetails; d.JSON.ReasoningTokens.Valid() {
		usage.Reasoning = schema.Some(min(d.ReasoningTokens, usage.Output))
	}
	r.response.Usage, r.response.Gateway = wire.Counted(usage), dollars(more.Cost)
	if more.OwnKey { // the charge is then only the gateway's fee
		r.response.Gateway = schema.Sum(r.response.Gateway, dollars(more.CostDetails.Upstream))
	}
}

func dollars(raw json.RawMessage) schema.Opt[schema.USD] {
	amount, err := schema.ParseUSD(string(raw))
	if err != nil || amount.Nanos() < 0 {
		return schema.Opt[schema.USD]{}
	}
	return schema.Some(amount)
}

// end makes a message of a stream that finished.
func (r *chatReply) end(req agent.Request) error {
	switch {
	case slices.Contains([]string{"error", "abort", "aborted", "insufficient_system_resource"}, r.finish):
		return r.call.Stopped(agent.Transient, r.finish)
	case r.finish == "content_filter":
		return r.call.Stopped(agent.Refusal, r.finish)
	case r.refusal.Len() > 0:
		return r.call.Stopped(agent.Refusal, "a refusal: "+r.refusal.String())
	}
	m := agent.Message{Role: agent.Assistant, Text: r.text.String(), Reasoning: cmp.Or(r.reasoningContent.String(), r.reasoning.String())}
	for i, c := range r.calls {
		m.Calls = append(m.Calls, agent.ToolCall{ID: wire.CallID(c.id, req, i), Name: c.name, Arguments: c.arguments.String()})
	}
	state := assistantMessage(m, r.calls)
	if r.hasReasoningContent {
		state["reasoning_content"] = r.reasoningContent.String()
	}
	if len(r.details) > 0 {
		state["reasoning_details"] = r.details
	} else if r.reasoning.Len() > 0 {
		state["reasoning"] = r.reasoning.String()
	}
	m.State, _ = wire.Encode(state) // all of it was decoded from JSON
	r.response.Message = m
	r.response.Truncated = r.finish == "length"
	r.response.Malformed = r.finish == "tool_calls" && len(m.Calls) == 0
	return r.checkTier(r.call, r.tier)
}
