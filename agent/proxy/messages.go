package proxy

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
)

// messages is Anthropic's Messages API.
var messages = format{
	api: wire.Messages, route: regexp.MustCompile(`^(/v1/messages)$`), root: "/v1",
	env: func(origin, key string) map[string]string {
		return map[string]string{"ANTHROPIC_BASE_URL": origin, "ANTHROPIC_API_KEY": key}
	},
	read:   readMessages,
	filler: "event: ping\ndata: {\"type\": \"ping\"}\n\n",
	problem: func(p problem) wire.Object {
		kind := map[int]string{
			http.StatusUnauthorized: "authentication_error", http.StatusPaymentRequired: "billing_error", http.StatusNotFound: "not_found_error",
		}[p.status]
		// Claude Code knows an overflow by these words alone.
		if words := "prompt is too long"; p.overflow && !strings.Contains(p.message, words) {
			p.message = words + ": " + p.message
		}
		return wire.Object{"type": "error", "error": wire.Object{"type": cmp.Or(kind, "invalid_request_error"), "message": p.message}}
	},
	errorEvent: func(problem string) string { return "event: error\ndata: " + problem + "\n\n" },
}

// messagesClientTool matches the types of tool that the agent runs itself.
var messagesClientTool = regexp.MustCompile(`^(|custom|(bash|computer|memory|text_editor)_\d+)$`)

func readMessages(r *request, _ *wire.Conn) {
	r.readModelAndStream()
	r.forbid("mcp_servers", "container", "fallbacks", "models", "plugins")
	r.allowOnly("service_tier", "auto", "standard_only")
	r.allowOnly("speed", "standard")
	r.allowOnly("inference_geo", "global")
	for _, edit := range r.body.get("context_management", "edits").list() {
		// The others, such as compaction, run the model again.
		if !strings.HasPrefix(edit.text("type"), "clear_") {
			r.refuse("context_management with edits other than clearing")
		}
	}

	r.limitOutput("max_tokens")
	limit := r.said.MaxOutputTokens
	if r.body.get("max_tokens").number() > float64(limit) && r.body.get("thinking", "budget_tokens").number() >= float64(limit) {
		r.fields.set(limit-1, "thinking", "budget_tokens") // it must be below the limit
	}

	r.noteCache(r.body)
	for _, tool := range r.body.get("tools").list() {
		kind := tool.text("type")
		if !messagesClientTool.MatchString(kind) {
			r.refuseTool(kind)
		}
		r.said.Tools = append(r.said.Tools, agent.Tool{
			Name: tool.text("name"), Description: tool.text("description"), Parameters: tool.get("input_schema").json(),
			Native: strings.TrimPrefix(kind, "custom"),
		})
	}
	r.said.System = r.blocks(r.body.get("system")).Text
	for _, m := range r.body.get("messages").list() {
		r.add(m.text("role"), r.blocks(m.get("content")))
	}
}

// blocks reads content in the Messages format.
func (r *request) blocks(content node) (m agent.Message) {
	for _, block := range content.list() {
		r.noteCache(block)
		switch block.text("type") {
		case "":
			m.Text = join(m.Text, block.text())
		case "thinking":
			m.Reasoning += block.text("thinking")
		case "tool_use":
			m.Calls = append(m.Calls, agent.ToolCall{ID: block.text("id"), Name: block.text("name"), Arguments: block.get("input").plain()})
		case "tool_result":
			m.Results = append(m.Results, agent.ToolResult{
				CallID: block.text("tool_use_id"), Content: r.blocks(block.get("content")).Text, IsError: block.get("is_error").on(),
			})
		case "image", "document":
			source := block.get("source")
			r.blocks(source.get("content")) // which may hold images
			m.Text = join(m.Text, r.attach(source.get("data").on() || source.get("content").on()))
		default:
			m.Text = join(m.Text, block.text("text"))
		}
	}
	return m
}

// noteCache notes a request for the one-hour cache, since not every server says
// which cache it wrote to.
func (r *request) noteCache(n node) {
	r.longCache = r.longCache || n.text("cache_control", "ttl") == "1h"
}
