// Package openai adapts two of OpenAI's APIs, through its official SDK.
//
// [NewResponses] is for OpenAI itself. [NewChat] speaks Chat Completions, which
// OpenRouter, DeepSeek, vLLM, Ollama and llama.cpp also serve. Both stream, and
// take nothing from the environment.
package openai

import (
	"context"
	"io"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

const (
	vendorHost = "api.openai.com"

	// listTier is the service tier that list prices are for. A request that names
	// none takes its project's, which may cost double.
	listTier = "default"
)

// service is what the two APIs share.
type service struct {
	model    schema.Model
	conn     *wire.Conn
	sdk      sdk.Client
	settings wire.Object // the fields that every request has
}

func newService(model schema.Model, endpoint agent.Endpoint) (service, error) {
	conn, err := wire.New(endpoint, "https://"+vendorHost+"/v1", wire.Auth{Header: "Authorization", Prefix: "Bearer "})
	if err != nil {
		return service{}, err
	}
	s := service{model: model, conn: conn, settings: wire.Object{"model": model.Name, "stream": true}}
	if s.at(vendorHost) {
		s.settings["service_tier"] = listTier
	}
	// sdk.NewClient would add keys, headers and an address from the environment.
	s.sdk = sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(conn.Base.String()), option.WithHTTPClient(conn.Client()), option.WithMaxRetries(0),
	}}
	return s, nil
}

// at reports whether the endpoint is in that domain.
func (s *service) at(domain string) bool {
	return strings.HasSuffix("."+strings.ToLower(s.conn.Base.Hostname()), "."+domain)
}

// stream posts a request and hands each event to read. It reads events itself,
// since the SDK's streams hide whether the last one came and take "error": null
// for an error.
func (s *service) stream(ctx context.Context, call *wire.Call, path string, body wire.Object, read func([]byte) (done bool, err error)) error {
	data, err := wire.Encode(body)
	if err != nil {
		return wire.Unsendable(err)
	}
	var res *http.Response
	if err := s.sdk.Post(ctx, path, nil, &res, option.WithRequestBody("application/json", data)); err != nil {
		return call.Fail(err)
	}
	defer res.Body.Close()
	events := ssestream.NewDecoder(res)
	for events.Next() {
		if done, err := read(events.Event().Data); done || err != nil {
			return err
		}
	}
	if err := events.Err(); err != nil {
		return call.Fail(err)
	}
	return io.EOF
}

// checkTier fails a reply that was served at other prices than those asked for.
func (s *service) checkTier(call *wire.Call, served string) error {
	if s.settings["service_tier"] == listTier && served != "" && served != listTier {
		return call.Stopped(agent.Mismatch, "the service tier "+served+", whose prices are not the default tier's")
	}
	return nil
}
