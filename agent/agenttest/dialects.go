package agenttest

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// TestDialects checks a client against what real servers do beyond the formats:
// the requests that each generation of model takes, and the errors, usage objects
// and shapes of reply that vendors document and their users report. A later release
// may add cases. It reaches only loopback servers of its own, through
// agent.Endpoint.Transport where a case needs the vendor's own address.
func TestDialects(t *testing.T, c Config) {
	t.Run("Requests", c.requests)
	t.Run("Errors", c.errors)
	t.Run("Endings", c.endings)
	t.Run("Usage", c.usages)
	t.Run("Tiers", c.tiers)
	t.Run("Shapes", c.shapes)
}

// serve starts a server, and a client of that model for it. With atVendor, the
// client believes that it talks to the vendor's own service.
func (c Config) serve(t *testing.T, model schema.Model, atVendor bool, respond func(Request) Reply) (*fixture, error) {
	t.Helper()
	f := c.start(t, respond)
	endpoint := agent.Endpoint{BaseURL: f.server.URL, APIKey: testKey}
	if atVendor {
		endpoint.BaseURL, endpoint.Transport = "", detour{f.server}
	}
	model.Name, model.API = cmp.Or(model.Name, testModel), string(c.API)
	var err error
	f.ModelClient, err = c.New(model, endpoint)
	return f, err
}

// A detour takes every request to a server of ours.
type detour struct{ to *Server }

func (d detour) RoundTrip(r *http.Request) (*http.Response, error) {
	to, err := url.Parse(d.to.URL + r.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL = to
	return d.to.http.Client().Transport.RoundTrip(r)
}

// play returns a client of a server that always gives that answer.
func (c Config) play(t *testing.T, model schema.Model, answer Verbatim) *fixture {
	t.Helper()
	f, err := c.serve(t, model, false, always(Reply{Verbatim: &answer}))
	if err != nil {
		t.Fatalf("New: %v", err)
	}
	return f
}

func stream(events ...string) Verbatim { return Verbatim{Events: events} }

// classOf returns the class of an error, or "" for none.
func classOf(err error) agent.Class {
	if e, ok := errors.AsType[*agent.Error](err); ok {
		return e.Class
	} else if err != nil {
		return "no *agent.Error"
	}
	return ""
}

// followUp returns the request that goes on after a reply.
func followUp(reply agent.Message) agent.Request {
	req, answer := question("Hello."), agent.Message{Role: agent.User, Text: "Go on."}
	for _, call := range reply.Calls {
		answer.Text, answer.Results = "", append(answer.Results, agent.ToolResult{CallID: call.ID, Name: call.Name, Content: "ok"})
	}
	req.Messages = append(req.Messages, reply, answer)
	return req
}

// member returns the JSON at a dotted path, with sorted keys, or "" if there is none.
func member(body []byte, path string) string {
	var v any
	_ = json.Unmarshal(body, &v) // the server has read it
	for key := range strings.SplitSeq(path, ".") {
		o, _ := v.(object)
		if v = o[key]; v == nil {
			return ""
		}
	}
	data, _ := json.Marshal(v)
	return string(data)
}

// A sketch is a short reply that a case varies one part of.
type sketch struct {
	finish string // the format's usual word by default
	usage  string // members of the usage object, in place of 9 tokens in and 2 out
	tier   string
	silent bool // it has no text
}

// answer writes a sketch as a stream.
func (c Config) answer(s sketch) Verbatim {
	text, tier := "ok", ""
	if s.silent {
		text = ""
	}
	if s.tier != "" {
		tier = `"` + map[bool]string{true: "serviceTier", false: "service_tier"}[c.API == Gemini] + `":"` + s.tier + `",`
	}
	switch c.API {
	case Responses:
		ending := `"status":"completed",`
		if s.finish != "" {
			ending = `"status":"incomplete","incomplete_details":{"reason":"` + s.finish + `"},`
		}
		return stream(`{"type":"response.completed","response":{` + ending + tier + `"output":[{"type":"message","content":[{"type":"output_text","text":"` + text +
			`"}]}],"usage":{` + cmp.Or(s.usage, `"input_tokens":9,"output_tokens":2`) + `}}}`)
	case Messages:
		return messagesStream(cmp.Or(s.finish, "end_turn"), tier+cmp.Or(s.usage, `"input_tokens":9,"output_tokens":2`), `{"type":"text","text":"`+text+`"}`)
	case Gemini:
		return stream(`{"candidates":[{"content":{"parts":[{"text":"` + text + `"}]},"finishReason":"` + cmp.Or(s.finish, "STOP") + `"}],"usageMetadata":{` +
			tier + cmp.Or(s.usage, `"promptTokenCount":9,"candidatesTokenCount":2`) + `}}`)
	}
	return stream(`{`+tier+`"choices":[{"delta":{"content":"`+text+`"},"finish_reason":"`+cmp.Or(s.finish, "stop")+`"}]}`,
		`{"choices":[],"usage":{`+cmp.Or(s.usage, `"prompt_tokens":9,"completion_tokens":2`)+`}}`, "[DONE]")
}

// messagesStream is a Messages reply whose blocks each come whole.
func messagesStream(finish, usage string, blocks ...string) Verbatim {
	events := []string{`{"type":"message_start","message":{"content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`}
	for i, block := range blocks {
		index := string(rune('0' + i))
		events = append(events,
			`{"type":"content_block_start","index":`+index+`,"content_block":`+block+`}`, `{"type":"content_block_stop","index":`+index+`}`)
	}
	return stream(append(events, `{"type":"message_delta","delta":{"stop_reason":"`+finish+`"},"usage":{`+usage+`}}`, `{"type":"message_stop"}`)...)
}
