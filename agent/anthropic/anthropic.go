// Package anthropic adapts Anthropic's Messages API, through its official SDK.
// It streams, and takes nothing from the environment.
package anthropic

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

type client struct {
	model    schema.Model
	conn     *wire.Conn
	messages sdk.MessageService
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
	settings["model"] = model.Name
	maps.Copy(settings, conn.Pins(model))
	maps.Copy(settings, thinking(model))
	settings, err = wire.Settings(settings, model.Sampling,
		"model", "messages", "system", "tools", "stream", "max_tokens", "fallbacks", "cache_control", "context_management", "mcp_servers")
	if err != nil {
		return nil, err
	}
	// Unlike sdk.NewClient, a service alone reads no variable and no profile. It
	// adds /v1 itself, which users often write too.
	messages := sdk.NewMessageService(
		option.WithBaseURL(strings.TrimSuffix(conn.Base.String(), "/v1")), option.WithHTTPClient(conn.Client()),
		option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	)
	return &client{model, conn, messages, settings}, nil
}

func (c *client) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	body, err := c.body(req)
	if err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	ctx, call := c.conn.Begin(ctx, req)
	var res *http.Response
	stream := c.messages.NewStreaming(ctx, sdk.MessageNewParams{}, option.WithRequestBody("application/json", body), option.WithResponseInto(&res))
	defer stream.Close()
	if err := stream.Err(); err != nil {
		return agent.Response{}, call.Fail(err)
	}
	return call.Read(c.model, res.Body)
}

func (c *client) body(req agent.Request) ([]byte, error) {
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
	return wire.Encode(body)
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
