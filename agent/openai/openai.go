// Package openai adapts two of OpenAI's APIs.
//
// [NewResponses] is for OpenAI itself. [NewChat] speaks Chat Completions, which
// OpenRouter, DeepSeek, vLLM, Ollama and llama.cpp also serve. Both stream, and
// take nothing from the environment.
package openai

import (
	"cmp"
	"context"
	"net/http"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// service is what the two APIs share.
type service struct {
	model    schema.Model
	conn     *wire.Conn
	header   http.Header
	settings wire.Object // the fields that every request has
}

func newService(api string, model schema.Model, endpoint agent.Endpoint) (service, error) {
	conn, err := wire.Connect(api, endpoint)
	if err != nil {
		return service{}, err
	}
	model.API = cmp.Or(model.API, api) // wire.Check refuses another
	s := service{model: model, conn: conn, header: http.Header{"Accept": {"application/json"}}, settings: conn.Pins(model)}
	s.settings["model"], s.settings["stream"] = model.Name, true
	return s, nil
}

func (s *service) send(ctx context.Context, req agent.Request, path string, body wire.Object) (agent.Response, error) {
	return s.conn.Complete(ctx, s.model, req, wire.Post{Path: path, Header: s.header}, body)
}
