// Package anthropic adapts Anthropic's Messages API. It streams, and takes nothing
// from the environment.
package anthropic

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// apiVersion is the version of the API whose shapes this package writes and reads.
const apiVersion = "2026-10-21"

type client struct {
	model    schema.Model
	conn     *wire.Conn
	settings wire.Object // the fields that every request has
}

// New returns a client for the Messages API. It sends nothing yet.
//
// The model's Effort turns on adaptive thinking at that effort, or before Claude
// 4.6 gives thinking a share of the output limit. Its Sampling is sent as further
// fields of each request. Its CachePolicy is "" for the five-minute cache, "long"
// for the one-hour cache, or "off".
func New(model schema.Model, endpoint agent.Endpoint) (agent.ModelClient, error) {
	conn, err := wire.Connect(wire.Messages, endpoint)
	if err := cmp.Or(err, wire.Check(model, wire.Messages, wire.CacheOff, wire.CacheLong)); err != nil {
		return nil, err
	}
	model.API = wire.Messages
	settings := wire.CacheControl(model)
	settings["model"], settings["stream"] = model.Name, true
	maps.Copy(settings, conn.Pins(model))
	maps.Copy(settings, thinking(model))
	settings, err = wire.Settings(settings, model.Sampling,
		"model", "messages", "system", "tools", "stream", "max_tokens", "fallbacks", "cache_control", "context_management", "mcp_servers")
	if err != nil {
		return nil, err
	}
	return &client{model, conn, settings}, nil
}

func (c *client) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	body, err := c.body(req)
	if err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	post := wire.Post{Root: "/v1", Path: "/v1/messages", Header: http.Header{"Accept": {"application/json"}, "Anthropic-Version": {apiVersion}}}
	return c.conn.Complete(ctx, c.model, req, post, body)
}

func (c *client) body(req agent.Request) (wire.Object, error) {
	limit, err := wire.MaxOutput(req, c.model)
	if err != nil {
		return nil, err
	}
	var messages, tools []wire.Object
	for _, m := range req.Messages {
		messages = append(messages, wire.Object{"role": cmp.Or(m.Role, agent.User), "content": content(m)})
	}
	for _, t := range req.Tools {
		tool := wire.Object{"type": t.Native, "name": t.Name}
		if t.Native == "" {
			tool = wire.Object{"name": t.Name, "description": t.Description, "input_schema": wire.Schema(t)}
		}
		tools = append(tools, tool)
	}
	body := maps.Clone(c.settings)
	body["messages"], body["max_tokens"] = messages, limit
	if err := setBudget(body, c.model, limit); err != nil {
		return nil, err
	}
	if req.System != "" {
		body["system"] = []wire.Object{{"type": "text", "text": req.System}}
	}
	if len(tools) > 0 {
		body["tools"] = tools
	}
	return body, nil
}

func content(m agent.Message) any {
	if len(m.State) > 0 {
		return m.State
	}
	var blocks []wire.Object
	for _, r := range m.Results {
		blocks = append(blocks, wire.Object{"type": "tool_result", "tool_use_id": r.CallID, "content": r.Content, "is_error": r.IsError})
	}
	if strings.TrimSpace(m.Text) != "" {
		blocks = append(blocks, wire.Object{"type": "text", "text": m.Text})
	}
	for _, c := range m.Calls {
		blocks = append(blocks, wire.Object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": wire.Arguments(c.Arguments)})
	}
	if len(blocks) == 0 {
		blocks = append(blocks, wire.Object{"type": "text", "text": wire.Blank})
	}
	return blocks
}
