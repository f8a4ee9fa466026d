package proxy

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/assay-eval/assay/agent/internal/wire"
)

// A format is what the proxy knows of one API.
type format struct {
	api string // as in schema.Model

	// route matches the path of a model call. Its first group is the path at the
	// provider; any second is the model, and any third is set for a stream.
	route *regexp.Regexp

	// root is the end of a base URL that the route's first group repeats.
	root string

	env func(origin, key string) map[string]string

	// read checks a request, sets its output limit, and reads its conversation.
	read func(*request, *wire.Conn)

	filler     string // what a stream's reader skips
	problem    func(problem) wire.Object
	errorEvent func(problem string) string
}

// formatsOf returns the formats that a provider's key is good for.
func formatsOf(api string) []*format {
	switch api {
	case messages.api:
		return []*format{&messages}
	case responses.api, chat.api:
		return []*format{&chat, &responses}
	case gemini.api:
		return []*format{&gemini}
	}
	return nil
}

// route returns a request with no body yet, and whether it is a model call.
func route(api string, r *http.Request) (*request, bool) {
	formats := formatsOf(api)
	for _, f := range formats {
		match := f.route.FindStringSubmatch(r.URL.Path)
		if match == nil || r.Method != http.MethodPost {
			continue
		}
		query := r.URL.Query()
		req := &request{format: f, header: forwardable(r.Header)}
		if len(match) > 2 {
			req.name, req.stream = match[2], match[3] != ""
			if req.stream != (query.Get("alt") == "sse") {
				req.refuse("a stream without alt=sse, or alt=sse without a stream")
			}
		}
		query.Del("key")
		req.path = (&url.URL{Path: match[1], RawQuery: query.Encode()}).String()
		return req, true
	}
	return &request{format: formats[0]}, false
}

// ownHeaders are not passed on. They belong to the connection, hold a key, choose
// the account that pays, or would make the request another than it seems.
const ownHeaders = `Accept-Encoding Connection Content-Encoding Content-Length Expect Keep-Alive Te Trailer Transfer-Encoding Upgrade
	Authorization Api-Key Cookie Proxy-Authorization Proxy-Connection X-Api-Key X-Goog-Api-Key
	Anthropic-Workspace-Id Openai-Organization Openai-Project X-Goog-User-Project
	Idempotency-Key X-Goog-Fieldmask X-Http-Method-Override`

func forwardable(from http.Header) http.Header {
	header := from.Clone()
	for name := range strings.FieldsSeq(ownHeaders) {
		header.Del(name)
	}
	header.Set("Content-Type", "application/json")
	return header
}
