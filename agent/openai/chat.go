package openai

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"strings"

	"github.com/openai/openai-go/v3/option"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

type chat struct {
	service
	limitKey string // the field that bounds a reply
}

// NewChat returns a client for a Chat Completions server. It sends nothing yet.
//
// The model's Effort is sent as the reasoning effort, and its Sampling as further
// fields of each request. When its Gateway is "openrouter", or the endpoint is
// OpenRouter's, fallback and context compression are turned off, requests are
// pinned to its Route or else its Upstream, and Anthropic's models are asked to
// cache, as its CachePolicy says: "", "long" or "off".
func NewChat(model schema.Model, endpoint agent.Endpoint) (agent.ModelClient, error) {
	s, err := newService(model, endpoint)
	if err != nil {
		return nil, err
	}
	c := &chat{service: s, limitKey: "max_tokens"}
	// OpenAI's reasoning models refuse the older name, and most other servers
	// silently ignore the newer one.
	if c.at(vendorHost) || c.at("azure.com") {
		c.limitKey = "max_completion_tokens"
	}
	c.settings["stream_options"] = wire.Object{"include_usage": true}

	var cachePolicies []string
	switch {
	case strings.EqualFold(model.Gateway, "openrouter") || c.at("openrouter.ai"):
		cachePolicies = c.useOpenRouter()
	case model.Route != "":
		return nil, errors.New(`route: only OpenRouter can pin a route; set gateway = "openrouter" if this is it`)
	case model.Effort != "":
		c.settings["reasoning_effort"] = model.Effort
	}
	if err := wire.Check(model, "openai-chat", cachePolicies...); err != nil {
		return nil, err
	}
	c.settings, err = wire.Settings(c.settings, model.Sampling,
		"model", "messages", "tools", "functions", "stream", "stream_options", "n", "best_of", "max_tokens", "max_completion_tokens",
		"n_predict", "models", "route", "fallbacks", "plugins", "transforms", "web_search_options", "cache_control", "provider.allow_fallbacks")
	if err != nil {
		return nil, err
	}
	return c, nil
}

// useOpenRouter pins the route, and returns the cache policies that it offers.
func (c *chat) useOpenRouter() []string {
	c.sdk.Options = append(c.sdk.Options, option.WithHeader("X-OpenRouter-Metadata", "enabled"))
	provider := wire.Object{"allow_fallbacks": false, "require_parameters": true}
	if route := cmp.Or(c.model.Route, c.model.Upstream); route != "" {
		provider["only"] = []string{route}
	}
	c.settings["provider"] = provider
	c.settings["plugins"] = []wire.Object{{"id": "context-compression", "enabled": false}}
	if c.model.Effort != "" {
		c.settings["reasoning"] = wire.Object{"effort": c.model.Effort}
	}
	if !strings.HasPrefix(c.model.Name, "anthropic/") {
		return nil
	}
	maps.Copy(c.settings, wire.CacheControl(c.model))
	return []string{wire.CacheOff, wire.CacheLong}
}

func (c *chat) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	body, err := c.body(req)
	if err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	ctx, call := c.conn.Begin(ctx, req)
	reply := &chatReply{chat: c, call: call}
	err = c.stream(ctx, call, "chat/completions", body, reply.read)
	// Some servers send no [DONE]. A finish and then a count leave nothing to come.
	if errors.Is(err, io.EOF) && reply.counted {
		err = nil
	} else if errors.Is(err, io.EOF) || (err == nil && reply.finish == "") {
		err = call.Fail(nil)
	}
	if err != nil && !reply.counted {
		return agent.Response{Resolved: reply.response.Resolved, Upstream: reply.response.Upstream}, err
	}
	if err == nil {
		err = reply.end(req)
	}
	return reply.response, err
}

func (c *chat) body(req agent.Request) (wire.Object, error) {
	limit, err := wire.MaxOutput(req, c.model)
	if err := cmp.Or(err, wire.FunctionsOnly(req.Tools)); err != nil {
		return nil, err
	}
	var messages, tools []any
	if req.System != "" {
		messages = append(messages, wire.Object{"role": "system", "content": req.System})
	}
	for _, m := range req.Messages {
		for _, r := range m.Results {
			messages = append(messages, wire.Object{"role": "tool", "tool_call_id": r.CallID, "content": r.Content})
		}
		switch {
		case len(m.State) > 0:
			messages = append(messages, m.State)
		case m.Role == agent.Assistant:
			messages = append(messages, assistantMessage(m, nil))
		case m.Text != "":
			messages = append(messages, wire.Object{"role": "user", "content": m.Text})
		}
	}
	for _, t := range req.Tools {
		function := wire.Object{"name": t.Name, "description": t.Description, "parameters": wire.Schema(t)}
		tools = append(tools, wire.Object{"type": "function", "function": function})
	}
	body := maps.Clone(c.settings)
	body["messages"], body[c.limitKey] = messages, limit
	if len(tools) > 0 {
		body["tools"] = tools
	}
	return body, nil
}

// assistantMessage writes a reply as it is sent back. The parts, if any, hold
// what the provider attached to each call.
func assistantMessage(m agent.Message, parts []*callParts) wire.Object {
	if len(m.Calls) == 0 {
		return wire.Object{"role": "assistant", "content": cmp.Or(m.Text, wire.Blank)}
	}
	var calls []wire.Object
	for i, c := range m.Calls {
		function := wire.Object{"name": c.Name, "arguments": string(wire.Arguments(c.Arguments))}
		calls = append(calls, wire.Object{"id": c.ID, "type": "function", "function": function})
		if parts != nil && wire.Present(parts[i].extra) {
			calls[i]["extra_content"] = parts[i].extra
		}
	}
	return wire.Object{"role": "assistant", "content": m.Text, "tool_calls": calls}
}
