// Package gemini adapts the Gemini API. It streams, and takes no key, address or
// project from the environment.
package gemini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

const apiRoot = "/v1beta"

type client struct {
	model    schema.Model
	conn     *wire.Conn
	settings wire.Object // the generationConfig that every request has
}

// New returns a client for the Gemini API. It sends nothing yet.
//
// The model's Effort is sent as the thinking level, or before Gemini 3 as a
// thinking budget, and its Sampling as further fields of each request's
// generationConfig, except that "service_tier" sets the request's tier. Gemini
// caches by itself, so the model can have no CachePolicy.
func New(model schema.Model, endpoint agent.Endpoint) (agent.ModelClient, error) {
	conn, err := wire.Connect(wire.Gemini, endpoint)
	if err := cmp.Or(err, wire.Check(model, wire.Gemini)); err != nil {
		return nil, err
	}
	if strings.ContainsAny(model.Name, "/?#&:% ") {
		return nil, errors.New(`model: give the name alone, such as "gemini-3-pro", with no "models/" or other prefix`)
	}
	model.API = wire.Gemini
	settings, err := generationConfig(model)
	if err != nil {
		return nil, err
	}
	return &client{model, conn, settings}, nil
}

// budgets are the thinking budgets that Google's own Chat endpoint gives each effort.
var budgets = map[string]int{"none": 0, "minimal": 1024, "low": 1024, "medium": 8192, "high": 24576}

func generationConfig(model schema.Model) (wire.Object, error) {
	defaults, thinking := wire.Object{}, wire.Object{}
	budget, hasBudget := budgets[strings.ToLower(model.Effort)]
	takesBudget := model.Effort != "" && wire.GenerationOf("gemini", model.Name).Before(3, 0)
	switch {
	case !takesBudget:
		thinking["thinkingLevel"] = strings.ToUpper(model.Effort)
	case hasBudget:
		thinking["thinkingBudget"] = budget
	}
	if model.Effort != "" {
		// The API refuses to include thoughts when there are to be none.
		defaults["thinkingConfig"], thinking["includeThoughts"] = thinking, thinking["thinkingBudget"] != 0
	}
	config, err := wire.Settings(defaults, model.Sampling, "maxOutputTokens", "candidateCount", "generationConfig")
	if err == nil && takesBudget && thinking["thinkingBudget"] == nil {
		err = fmt.Errorf("effort: %s takes none, minimal, low, medium or high, not %q", model.Name, model.Effort)
	}
	return config, err
}

func (c *client) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	body, err := c.body(req)
	if err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	post := wire.Post{Root: apiRoot, Path: apiRoot + "/models/" + c.model.Name + ":streamGenerateContent?alt=sse"}
	return c.conn.Complete(ctx, c.model, req, post, body)
}

func (c *client) body(req agent.Request) (wire.Object, error) {
	limit, err := wire.MaxOutput(req, c.model)
	if err := cmp.Or(err, wire.FunctionsOnly(req.Tools)); err != nil {
		return nil, err
	}
	config := maps.Clone(c.settings)
	config["maxOutputTokens"] = limit
	var contents, functions []wire.Object
	for _, m := range req.Messages {
		role := "user"
		if m.Role == agent.Assistant {
			role = "model"
		}
		contents = append(contents, wire.Object{"role": role, "parts": parts(m)})
	}
	for _, t := range req.Tools {
		functions = append(functions, wire.Object{"name": t.Name, "description": t.Description, "parametersJsonSchema": wire.Schema(t)})
	}
	body := wire.Object{"contents": contents, "generationConfig": config}
	// The API has no "auto", which only says that any tier will do.
	if tier := config["service_tier"]; tier != nil && tier != "auto" {
		body["serviceTier"] = tier
	}
	delete(config, "service_tier")
	if req.System != "" {
		body["systemInstruction"] = wire.Object{"parts": []wire.Object{{"text": req.System}}}
	}
	if len(functions) > 0 {
		body["tools"] = []wire.Object{{"functionDeclarations": functions}}
	}
	return body, nil
}

func parts(m agent.Message) any {
	if len(m.State) > 0 {
		return m.State
	}
	var parts []wire.Object
	for _, r := range m.Results {
		key := "output"
		if r.IsError {
			key = "error"
		}
		parts = append(parts, wire.Object{"functionResponse": withID(r.CallID, wire.Object{"name": r.Name, "response": wire.Object{key: r.Content}})})
	}
	if m.Text != "" || len(m.Results)+len(m.Calls) == 0 {
		parts = append(parts, wire.Object{"text": cmp.Or(m.Text, wire.Blank)})
	}
	for _, c := range m.Calls {
		parts = append(parts, wire.Object{"functionCall": withID(c.ID, wire.Object{"name": c.Name, "args": wire.Arguments(c.Arguments)})})
	}
	return parts
}

func withID(id string, o wire.Object) wire.Object {
	if id != "" && !strings.HasPrefix(id, wire.LocalID) {
		o["id"] = id
	}
	return o
}
