package proxy

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
)

// chat and responses are OpenAI's Chat Completions and Responses APIs.
var (
	chat = format{
		api: wire.Chat, route: regexp.MustCompile(`^(?:/v1)?(/chat/completions)$`),
		env: openAIEnv, read: readChat, filler: ":\n\n", problem: openAIProblem,
		errorEvent: func(problem string) string { return "data: " + problem + "\n\n" },
	}
	responses = format{
		api: wire.Responses, route: regexp.MustCompile(`^(?:/v1)?(/responses)$`),
		env: openAIEnv, read: readResponses, filler: ":\n\n", problem: openAIProblem,
		// Codex reads a failed response, and the SDKs an error at the top of an event.
		errorEvent: func(problem string) string {
			members := strings.TrimPrefix(problem, "{")
			return "event: response.failed\n" + `data: {"type":"response.failed","response":{"status":"failed",` + members + "," + members + "\n\n"
		},
	}
)

func openAIEnv(origin, key string) map[string]string {
	return map[string]string{"OPENAI_BASE_URL": origin + "/v1", "OPENAI_API_BASE": origin + "/v1", "OPENAI_API_KEY": key}
}

// openAIProblem uses the codes that clients do not retry.
func openAIProblem(p problem) wire.Object {
	code := "invalid_prompt"
	switch {
	case p.overflow:
		code = "context_length_exceeded"
	case p.final:
		code = "insufficient_quota"
	case p.status == http.StatusUnauthorized:
		code = "invalid_api_key"
	case p.status == http.StatusNotFound:
		code = "unknown_url"
	}
	return wire.Object{"error": wire.Object{"type": "invalid_request_error", "code": code, "message": p.message}}
}

// readOpenAI does what the two formats share.
func readOpenAI(r *request) {
	r.readModelAndStream()
	// Gateways and other vendors search the web, or change the model, by these.
	r.forbid("models", "route", "fallbacks", "plugins", "web_search_options", "search_parameters", "enable_search")
	r.allowOnly("service_tier", "auto", "default")
	r.noteCache(r.body)
	r.longCache = r.longCache || r.body.text("prompt_cache_options", "ttl") == "12h"
}

func readChat(r *request, conn *wire.Conn) {
	readOpenAI(r)
	r.forbid("prediction", "audio")
	r.allowOnly("n", "1")
	r.allowOnly("best_of", "1")
	r.allowOnly("modalities", "text")
	// OpenAI refuses a request that has both names of the limit.
	r.limitOutput(wire.ChatLimit(conn.AtOpenAI() && !r.body.get("max_tokens").on()))
	if r.stream {
		r.hideUsage = !r.body.get("stream_options", "include_usage").on()
		r.fields.set(true, "stream_options", "include_usage")
	}
	for _, tool := range r.body.get("tools").list() {
		kind := cmp.Or(tool.text("type"), "function")
		if kind != "function" && kind != "custom" {
			r.refuseTool(kind)
		}
		r.addFunction(tool.get(kind))
	}
	for _, function := range r.body.get("functions").list() {
		r.addFunction(function)
	}
	for _, m := range r.body.get("messages").list() {
		r.add(m.text("role"), r.chatMessage(m))
	}
}

func (r *request) addFunction(f node) {
	r.said.Tools = append(r.said.Tools, agent.Tool{Name: f.text("name"), Description: f.text("description"), Parameters: f.get("parameters").json()})
}

func (r *request) chatMessage(m node) agent.Message {
	text := r.parts(m.get("content"))
	if m.text("role") == "tool" {
		return agent.Message{Results: []agent.ToolResult{{CallID: m.text("tool_call_id"), Name: m.text("name"), Content: text}}}
	}
	message := agent.Message{Text: text, Reasoning: cmp.Or(m.text("reasoning_content"), m.text("reasoning"))}
	for _, c := range m.get("tool_calls").list() {
		message.Calls = append(message.Calls, agent.ToolCall{
			ID: c.text("id"), Name: cmp.Or(c.text("function", "name"), c.text("custom", "name")),
			Arguments: cmp.Or(c.get("function", "arguments").plain(), c.text("custom", "input")),
		})
	}
	return message
}

// parts reads content in either of OpenAI's formats.
func (r *request) parts(content node) (text string) {
	for _, part := range content.list() {
		r.noteCache(part)
		switch kind := part.text("type"); kind {
		case "image_url", "video_url", "audio_url":
			text = join(text, r.attach(strings.HasPrefix(cmp.Or(part.text(kind, "url"), part.text(kind)), "data:")))
		case "input_image", "computer_screenshot":
			text = join(text, r.attach(strings.HasPrefix(part.text("image_url"), "data:")))
		case "file", "input_file":
			data := cmp.Or(part.text("file_data"), part.text("file", "file_data"))
			text = join(text, r.attach(data != "" && !strings.Contains(data, "://") && !part.get("file_url").on()))
		case "input_audio":
			r.refuse("audio, which has prices of its own")
		case "":
			text = join(text, part.plain())
		default:
			text = join(text, part.text("text"))
		}
	}
	return text
}

func readResponses(r *request, _ *wire.Conn) {
	readOpenAI(r)
	// With these the prompt, or the reply, would not pass through here.
	r.forbid("previous_response_id", "conversation", "prompt", "background", "context_management")
	r.limitOutput("max_output_tokens")
	r.responsesTools(r.body.get("tools"))
	r.said.System = r.parts(r.body.get("instructions"))
	for _, item := range r.body.get("input").list() {
		r.responsesTools(item.get("tools")) // Codex sends its tools as an item
		r.responsesItem(item)
	}
}

func (r *request) responsesTools(tools node) {
	for _, tool := range tools.list() {
		switch kind := tool.text("type"); {
		case kind == "namespace":
			r.responsesTools(tool.get("tools"))
		case kind == "function", kind == "custom":
			r.addFunction(tool)
		case slices.Contains([]string{"apply_patch", "local_shell", "computer", "computer_use_preview"}, kind),
			kind == "shell" && cmp.Or(tool.text("environment", "type"), "local") == "local",
			kind == "tool_search" && tool.text("execution") == "client":
			r.said.Tools = append(r.said.Tools, agent.Tool{Name: kind, Native: kind})
		default:
			r.refuseTool(kind)
		}
	}
}

func (r *request) responsesItem(item node) {
	switch kind := item.text("type"); {
	case item.text() != "":
		r.add("user", agent.Message{Text: item.text()})
	case item.get("content").on() && item.get("role").on():
		r.add(item.text("role"), agent.Message{Text: r.parts(item.get("content"))})
	case kind == "item_reference", kind == "" && item.get("id").on():
		r.refuse("references to stored items: send the whole conversation, with store = false")
	case kind == "reasoning":
		r.add("assistant", agent.Message{Reasoning: r.parts(item.get("summary"))})
	case strings.HasSuffix(kind, "_call"):
		arguments := cmp.Or(item.get("arguments").plain(), item.text("input"), item.get("action").plain(), item.get("operation").plain())
		call := agent.ToolCall{ID: item.text("call_id"), Name: cmp.Or(item.text("name"), strings.TrimSuffix(kind, "_call")), Arguments: arguments}
		r.add("assistant", agent.Message{Calls: []agent.ToolCall{call}})
	case strings.HasSuffix(kind, "_output"):
		r.add("user", agent.Message{Results: []agent.ToolResult{{CallID: item.text("call_id"), Content: r.parts(item.get("output"))}}})
	}
}
