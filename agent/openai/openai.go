// Package openai adapts two of OpenAI's APIs, through its official SDK.
//
// [NewResponses] is for OpenAI itself. [NewChat] speaks Chat Completions, which
// OpenRouter, DeepSeek, vLLM, Ollama and llama.cpp also serve. Both stream, and
// take nothing from the environment.
package openai

import (
	"cmp"
	"context"
	"net/http"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// service is what the two APIs share.
type service struct {
	model    schema.Model
	conn     *wire.Conn
	sdk      sdk.Client
	settings wire.Object // the fields that every request has
}

func newService(api string, model schema.Model, endpoint agent.Endpoint) (service, error) {
	conn, err := wire.Connect(api, endpoint)
	if err != nil {
		return service{}, err
	}
	model.API = cmp.Or(model.API, api) // wire.Check refuses another
	s := service{model: model, conn: conn, settings: conn.Pins(model)}
	s.settings["model"], s.settings["stream"] = model.Name, true
	// sdk.NewClient would add keys, headers and an address from the environment.
	s.sdk = sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(conn.Base.String()), option.WithHTTPClient(conn.Client()), option.WithMaxRetries(0),
	}}
	return s, nil
}

// send posts a request and reads its reply. The SDK's own streams would hide
// whether the last event came, and take "error": null for an error.
func (s *service) send(ctx context.Context, req agent.Request, path string, body wire.Object) (agent.Response, error) {
	data, err := wire.Encode(body)
	if err != nil {
		return agent.Response{}, wire.Unsendable(err)
	}
	ctx, call := s.conn.Begin(ctx, req)
	var res *http.Response
	if err := s.sdk.Post(ctx, path, nil, &res, option.WithRequestBody("application/json", data)); err != nil {
		return agent.Response{}, call.Fail(err)
	}
	defer res.Body.Close()
	return call.Read(s.model, res.Body)
}
