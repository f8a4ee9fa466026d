package wire

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// chatChunk is a reply or one event of it, with what other servers add to OpenAI's.
type chatChunk struct {
	Object, Model string
	ServiceTier   string `json:"service_tier"`
	Usage, Error  json.RawMessage
	Choices       []struct {
		Delta, Message chatDelta
		FinishReason   string `json:"finish_reason"`
		NativeReason   string `json:"native_finish_reason"` // OpenRouter's upstream's
		Error          json.RawMessage
		Usage          json.RawMessage // Moonshot
	}
	Groq struct{ Usage json.RawMessage } `json:"x_groq"`

	Provider string
	Router   struct {
		Endpoints struct {
			Available []struct {
				Provider string
				Selected bool
			}
		}
	} `json:"openrouter_metadata"`
}

type chatDelta struct {
	Content          content
	Refusal          string
	ReasoningContent *string     `json:"reasoning_content"` // DeepSeek, llama.cpp
	Reasoning        string      // OpenRouter, Ollama, vLLM
	ReasoningDetails []Object    `json:"reasoning_details"` // OpenRouter
	ToolCalls        []callPiece `json:"tool_calls"`
}

type callPiece struct {
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments arguments
	}
	Extra json.RawMessage `json:"extra_content"` // Gemini's thought signature
}

// callParts gathers the pieces of a call, or of several that nothing tells apart.
type callParts struct {
	index, namings int
	id, name       string
	arguments      strings.Builder
	extra          json.RawMessage
}

type chat struct {
	*reply

	text, reasoning, reasoningContent, reasoningParts strings.Builder
	hasReasoningContent                               bool // even an empty one must go back
	details                                           []Object
	calls                                             []*callParts

	running json.RawMessage // the latest usage
}

func (r *chat) whole(data []byte) error {
	_, err := r.event(data)
	r.complete = r.finish != ""
	return err
}

func (r *chat) event(data []byte) (last bool, err error) {
	if string(data) == "[DONE]" {
		if r.complete = r.finish != ""; r.complete {
			r.usage = r.running
		}
		return true, nil
	}
	var c chatChunk
	if err := json.Unmarshal(data, &c); err != nil {
		return false, err
	}
	r.resolved, r.tier, r.upstream = cmp.Or(c.Model, r.resolved), cmp.Or(c.ServiceTier, r.tier), cmp.Or(c.Provider, r.upstream)
	for _, e := range c.Router.Endpoints.Available {
		if e.Selected {
			r.upstream = e.Provider
		}
	}
	if present(c.Error) || c.Object == "error" {
		r.problem = data
	}
	usage := firstPresent(c.Usage, c.Groq.Usage)
	for _, choice := range c.Choices {
		for i := range choice.Message.ToolCalls {
			choice.Message.ToolCalls[i].Index = i
		}
		r.add(choice.Delta)
		r.add(choice.Message)
		r.finish, usage = cmp.Or(finishOf(choice.FinishReason, choice.NativeReason), r.finish), firstPresent(usage, choice.Usage)
		if present(choice.Error) {
			r.problem = slices.Concat([]byte(`{"error":`), choice.Error, []byte("}"))
		}
	}
	if usage != nil {
		r.running = usage
	}
	// Some servers send no [DONE]. A finish and then a count leave nothing to come.
	if usage != nil && (r.finish != "" || r.problem != nil) {
		r.usage, r.complete = usage, true
	}
	return false, nil
}

// finishOf prefers the upstream's reason where the gateway's hides whose fault it was.
func finishOf(reason, native string) string {
	if lower := strings.ToLower(native); reason != "" && (endings[lower] == unreadable || strings.Contains(lower, "error")) {
		return native
	}
	return reason
}

func (r *chat) add(d chatDelta) {
	r.text.WriteString(d.Content.text)
	r.reasoningParts.WriteString(d.Content.reasoning)
	r.reasoning.WriteString(d.Reasoning)
	r.refusal += d.Refusal + d.Content.refusal
	if d.ReasoningContent != nil {
		r.hasReasoningContent = true
		r.reasoningContent.WriteString(*d.ReasoningContent)
	}
	for _, detail := range d.ReasoningDetails {
		r.addDetail(detail)
	}
	for _, piece := range d.ToolCalls {
		r.addPiece(piece)
	}
	r.begun = r.text.Len()+r.reasoning.Len()+r.reasoningContent.Len()+r.reasoningParts.Len()+len(r.refusal)+len(r.details)+len(r.calls) > 0
}

func (r *chat) addPiece(piece callPiece) {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	var parts *callParts
	for _, c := range r.calls {
		// Some servers give every call index 0, and some give none.
		if c.index == piece.Index && agree(c.id, piece.ID) {
			parts = c
		}
	}
	if parts == nil || (piece.ID == "" && !agree(parts.name, piece.Function.Name)) {
		parts = &callParts{index: piece.Index}
		r.calls = append(r.calls, parts)
	}
	if piece.Function.Name != "" {
		parts.namings++
	}
	parts.id, parts.name = cmp.Or(parts.id, piece.ID), cmp.Or(parts.name, piece.Function.Name)
	parts.arguments.WriteString(string(piece.Function.Arguments))
	parts.extra = firstPresent(parts.extra, piece.Extra)
}

// addDetail joins the fragments of a block of reasoning, since its signature is
// of the whole. A signature ends its block, and encrypted blocks come whole.
func (r *chat) addDetail(d Object) {
	str := func(v any) string { s, _ := v.(string); return s }
	num := func(v any) float64 { n, _ := v.(float64); return n }
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[str(d["type"])]
	var last Object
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

func (r *chat) message() (agent.Message, error) {
	m := agent.Message{Role: agent.Assistant, Text: r.text.String(), Reasoning: cmp.Or(r.reasoningContent.String(), r.reasoning.String(), r.reasoningParts.String())}
	extras := map[int]json.RawMessage{}
	for _, c := range r.calls {
		each := []string{c.arguments.String()}
		if c.id == "" || c.namings > 1 {
			each = separate(each[0])
		}
		extras[len(m.Calls)] = c.extra
		for _, one := range each {
			m.Calls = append(m.Calls, agent.ToolCall{ID: r.callID(c.id, m.Calls), Name: c.name, Arguments: one})
		}
	}
	state := ChatMessage(m, extras)
	if r.hasReasoningContent {
		state["reasoning_content"] = r.reasoningContent.String()
	}
	if len(r.details) > 0 {
		state["reasoning_details"] = r.details
	} else if r.reasoning.Len() > 0 {
		state["reasoning"] = r.reasoning.String()
	}
	var err error
	m.State, err = Encode(state)
	return m, err
}

// ChatMessage writes a reply as a Chat server takes it back. The extras are what
// the server attached to the calls, by their index.
func ChatMessage(m agent.Message, extras map[int]json.RawMessage) Object {
	if len(m.Calls) == 0 {
		return Object{"role": "assistant", "content": cmp.Or(m.Text, Blank)}
	}
	var calls []Object
	for i, c := range m.Calls {
		function := Object{"name": c.Name, "arguments": string(Arguments(c.Arguments))}
		calls = append(calls, Object{"id": c.ID, "type": "function", "function": function})
		if extras[i] != nil {
			calls[i]["extra_content"] = extras[i]
		}
	}
	return Object{"role": "assistant", "content": m.Text, "tool_calls": calls}
}

func (r *chat) count(c *counts) schema.Usage {
	return c.openAI("prompt_tokens", "completion_tokens")
}
