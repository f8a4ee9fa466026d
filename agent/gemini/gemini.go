// Package gemini adapts the Gemini API, through Google's official SDK. It
// streams, and takes no key, address or project from the environment.
package gemini

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"google.golang.org/genai"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

const apiVersion = "v1beta"

type client struct {
	model    schema.Model
	conn     *wire.Conn
	models   *genai.Models
	settings wire.Object // the generationConfig that every request has
}

// New returns a client for the Gemini API. It sends nothing yet.
//
// The model's Effort is sent as the thinking level, and its Sampling as further
// fields of each request's generationConfig. Gemini caches by itself, so the
// model can have no CachePolicy.
func New(model schema.Model, endpoint agent.Endpoint) (agent.ModelClient, error) {
	conn, err := wire.New(endpoint, "https://generativelanguage.googleapis.com", wire.Auth{Header: "X-Goog-Api-Key"})
	if err := cmp.Or(err, wire.Check(model, "gemini")); err != nil {
		return nil, err
	}
	if strings.ContainsAny(model.Name, "/?#&:% ") {
		return nil, errors.New(`model: give the name alone, such as "gemini-3-pro", with no "models/" or other prefix`)
	}
	settings := wire.Object{}
	if model.Effort != "" {
		settings["thinkingConfig"] = wire.Object{"thinkingLevel": strings.ToUpper(model.Effort), "includeThoughts": true}
	}
	if settings, err = wire.Settings(settings, model.Sampling, "maxOutputTokens", "candidateCount", "generationConfig"); err != nil {
		return nil, err
	}
	// Each field given here is one that the SDK would otherwise take from the
	// environment. The transport replaces the key.
	sdk, err := genai.NewClient(context.Background(), &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: "placeholder", HTTPClient: conn.Client(),
		HTTPOptions: genai.HTTPOptions{BaseURL: strings.TrimSuffix(conn.Base.String(), "/"+apiVersion), APIVersion: apiVersion},
	})
	if err != nil {
		return nil, err
	}
	return &client{model, conn, sdk.Models, settings}, nil
}

func (c *client) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	body, err := c.body(req)
	if err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	ctx, call := c.conn.Begin(ctx, req)
	var raw bytes.Buffer
	call.Copy = &raw
	config := &genai.GenerateContentConfig{HTTPOptions: &genai.HTTPOptions{
		ExtrasRequestProvider: func(map[string]any) map[string]any { return body },
	}}
	var r reply
	for chunk, err := range c.models.GenerateContentStream(ctx, c.model.Name, nil, config) {
		if event, ok := errors.AsType[genai.APIError](err); ok {
			data, _ := json.Marshal(wire.Object{"error": event}) // it was decoded from JSON
			return agent.Response{}, call.Event(data)
		}
		if err != nil {
			return agent.Response{}, call.Fail(err)
		}
		r.add(chunk)
	}
	return r.end(call, req, raw.Bytes())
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
		role := genai.RoleUser
		if m.Role == agent.Assistant {
			role = genai.RoleModel
		}
		contents = append(contents, wire.Object{"role": role, "parts": parts(m)})
	}
	for _, t := range req.Tools {
		functions = append(functions, wire.Object{"name": t.Name, "description": t.Description, "parametersJsonSchema": wire.Schema(t)})
	}
	body := wire.Object{"contents": contents, "generationConfig": config}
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

// localID marks the name that we give a call which came with none.
const localID = "local_"

func withID(id string, o wire.Object) wire.Object {
	if id != "" && !strings.HasPrefix(id, localID) {
		o["id"] = id
	}
	return o
}
