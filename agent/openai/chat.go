package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

type chat struct {
	service

	// What the server has shown of itself.
	newerLimit       atomic.Bool // it takes max_completion_tokens, not max_tokens
	reasoningContent atomic.Bool // it sends that field, and may want it in every reply sent back
}

// NewChat returns a client for a Chat Completions server. It sends nothing yet.
//
// The model's Effort is sent as the reasoning effort, and its Sampling as further
// fields of each request. When its Gateway is "openrouter", or the endpoint is
// OpenRouter's, fallback and context compression are turned off, requests are
// pinned to its Route or else its Upstream, and Anthropic's models are asked to
// cache, as its CachePolicy says: "", "long" or "off".
//
// Servers disagree on the name of the output limit. When one plainly rejects a
// request over it, the client sends the other name, and keeps the one that works.
func NewChat(model schema.Model, endpoint agent.Endpoint) (agent.ModelClient, error) {
	s, err := newService(wire.Chat, model, endpoint)
	if err != nil {
		return nil, err
	}
	c := &chat{service: s}
	c.newerLimit.Store(c.conn.AtOpenAI())
	c.reasoningContent.Store(c.conn.At("deepseek.com"))
	c.settings["stream_options"] = wire.Object{"include_usage": true}

	var cachePolicies []string
	switch {
	case c.conn.AtOpenRouter(c.model):
		cachePolicies = c.useOpenRouter()
	case model.Route != "":
		return nil, errors.New(`route: only OpenRouter can pin a route; set gateway = "openrouter" if this is it`)
	case model.Effort != "":
		c.settings["reasoning_effort"] = model.Effort
	}
	if err := wire.Check(model, wire.Chat, cachePolicies...); err != nil {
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

// useOpenRouter sets what only OpenRouter takes, and returns the cache policies that it offers.
func (c *chat) useOpenRouter() []string {
	c.header.Set(wire.RouterHeader, "enabled")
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
	newer := c.newerLimit.Load()
	response, err := c.complete(ctx, req, newer)
	if rejection := rejected(err); rejection != nil && limitMayBeMisnamed.MatchString(rejection.Message) {
		second, secondErr := c.complete(ctx, req, !newer)
		if again := rejected(secondErr); again == nil || !limitMayBeMisnamed.MatchString(again.Message) {
			response, err = second, secondErr
		}
		if secondErr == nil {
			c.newerLimit.Store(!newer)
		}
	}
	if !c.reasoningContent.Load() && hasReasoningContent(response.Message.State) {
		c.reasoningContent.Store(true)
	}
	return response, err
}

// OpenAI names the other field. OpenRouter says only that no provider lists every
// field of the request, and which name is listed differs by model and provider.
var limitMayBeMisnamed = regexp.MustCompile(`(?i)use .?max_(completion_)?tokens.? instead|no endpoints found that can handle the requested parameters`)

// rejected returns the failure of a request that was turned away at no cost.
func rejected(err error) *agent.Error {
	if e, ok := errors.AsType[*agent.Error](err); ok && e.Class == agent.Invalid && e.Unbilled {
		return e
	}
	return nil
}

func hasReasoningContent(state json.RawMessage) bool {
	var m struct {
		Reasoning *string `json:"reasoning_content"`
	}
	return json.Unmarshal(state, &m) == nil && m.Reasoning != nil
}

func (c *chat) complete(ctx context.Context, req agent.Request, newerLimit bool) (agent.Response, error) {
	limit, err := wire.MaxOutput(req, c.model)
	if err := cmp.Or(err, wire.FunctionsOnly(req.Tools), c.checkToolsWithReasoning(req)); err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	body := c.body(req)
	body[wire.ChatLimit(newerLimit)] = limit
	return c.send(ctx, req, "/chat/completions", body)
}

// checkToolsWithReasoning refuses what OpenAI takes only through its Responses
// API. A gateway may translate to that, so elsewhere the server decides.
func (c *chat) checkToolsWithReasoning(req agent.Request) error {
	generation, effort := wire.GenerationOf("gpt", c.model.Name), c.settings["reasoning_effort"]
	reasons := effort != "none" && (effort != nil || generation.AtLeast(5, 6)) // from then on, by default
	if c.conn.AtOpenAI() && len(req.Tools) > 0 && reasons && generation.AtLeast(5, 4) {
		return fmt.Errorf(`%s cannot both reason and use tools through Chat Completions: set provider = "openai"`, c.model.Name)
	}
	return nil
}

func (c *chat) body(req agent.Request) wire.Object {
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
			reply := wire.ChatMessage(m, nil)
			if c.reasoningContent.Load() {
				reply["reasoning_content"] = m.Reasoning
			}
			messages = append(messages, reply)
		case m.Text != "":
			messages = append(messages, wire.Object{"role": "user", "content": m.Text})
		}
	}
	for _, t := range req.Tools {
		function := wire.Object{"name": t.Name, "description": t.Description, "parameters": wire.Schema(t)}
		tools = append(tools, wire.Object{"type": "function", "function": function})
	}
	body := maps.Clone(c.settings)
	body["messages"] = messages
	if len(tools) > 0 {
		body["tools"] = tools
	}
	return body
}
