package proxy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/schema"
)

// A token holds at least one byte of a request. These allowances cover what a
// provider adds to the bytes.
const (
	preambleTokens   = 2048 // the chat template, or a tool that the provider defines
	frameTokens      = 64   // the markers round a message
	attachmentTokens = 8192 // an image or document, which may compress to very little
)

// A request is one call that the agent asks for.
type request struct {
	format *format
	path   string // below the provider's base URL, with its query
	header http.Header

	name   string // of the model
	stream bool
	body   node   // as it came
	fields fields // as it will be sent

	model     schema.Model  // whose prices apply, and who must answer
	said      agent.Request // the conversation and its bounds, as far as they can be read
	allowance int64         // prompt tokens beyond the request's bytes
	longCache bool          // it asks for the cache with the longer life
	hideUsage bool          // the event with the usage was not asked for by the agent
	encoded   []byte
	refusal   *agent.Error // set if it will not be sent
}

// refuse notes the first thing that the request may not hold.
func (r *request) refuse(what string) {
	r.reject("this endpoint does not serve " + what)
}

func (r *request) reject(message string) {
	if r.refusal == nil {
		r.refusal = &agent.Error{Class: agent.Invalid, Unbilled: true, Message: message}
	}
}

// prepare reads the body, checks it, and writes the one that is sent.
func (p *Proxy) prepare(r *request, body []byte) {
	if json.Unmarshal(body, &r.fields) != nil || json.Unmarshal(body, &r.body.value) != nil || r.fields == nil {
		r.refuse("a body that is not an uncompressed JSON object")
		return
	}
	seen := map[string]bool{}
	for name := range r.fields {
		if seen[fold(name)] {
			r.refuse(fmt.Sprintf("a request that spells the field %.60q in two ways", fold(name)))
		}
		seen[fold(name)] = true
	}
	r.said.MaxOutputTokens = p.opts.Model.MaxOutputTokens
	r.format.read(r, p.conn)
	var err error
	if r.model, err = p.modelFor(r.name); err != nil {
		r.reject(err.Error())
	}
	if r.model.API = r.format.api; r.longCache {
		r.model.CachePolicy = wire.CacheLong
	}
	for name, value := range p.conn.Pins(r.model) {
		r.fields.set(value, name)
	}
	if p.conn.AtOpenRouter(r.model) {
		r.header.Set(wire.RouterHeader, "enabled")
	}
	r.encoded, _ = wire.Encode(r.fields) // it was decoded from JSON

	r.allowance += preambleTokens + frameTokens*int64(len(r.said.Messages))
	for _, t := range r.said.Tools {
		// Templates may indent a schema.
		if r.allowance += frameTokens + int64(len(t.Parameters)); t.Native != "" {
			r.allowance += preambleTokens
		}
	}
	r.said.MaxPromptTokens = int64(len(r.encoded)) + r.allowance
}

// modelFor returns the configuration under which a request for a model is priced
// and its reply is checked.
func (p *Proxy) modelFor(name string) (schema.Model, error) {
	own := p.opts.Model
	if name == own.Name || name != "" && name == own.Resolved {
		return own, nil
	}
	side := schema.Model{Name: name, Gateway: own.Gateway}
	if p.opts.Prices != nil {
		if _, err := p.opts.Prices.Lookup(side); err == nil {
			return side, nil
		}
	}
	return side, fmt.Errorf("this endpoint does not serve the model %.100q, which has no price", name)
}

// readModelAndStream is for the formats that have these two in the body.
func (r *request) readModelAndStream() {
	r.name, r.stream = r.body.text("model"), r.body.get("stream").value == true
	r.fields.set(r.name, "model")
	if r.body.get("stream").value != nil {
		r.fields.set(r.stream, "stream")
	}
}

// limitOutput sets the output limit at a path to the least of ours and the agent's.
// Servers of several formats honour one format's name in another, so it sets any
// other name that the agent used too.
func (r *request) limitOutput(path ...string) {
	paths := [][]string{path}
	for _, name := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict"} {
		if r.body.get(name).value != nil {
			paths = append(paths, []string{name})
		}
	}
	for _, path := range paths {
		if asked := r.body.get(path...).number(); asked >= 1 && asked < float64(r.said.MaxOutputTokens) {
			r.said.MaxOutputTokens = int64(asked)
		}
	}
	for _, path := range paths {
		r.fields.set(r.said.MaxOutputTokens, path...)
	}
}

// forbid refuses the fields with these names.
func (r *request) forbid(names ...string) {
	for _, name := range names {
		if r.body.get(name).on() {
			r.refuse(fmt.Sprintf("the field %q", name))
		}
	}
}

// allowOnly refuses a setting with any other value, or list of values, than these.
func (r *request) allowOnly(path string, allowed ...string) {
	for _, value := range r.body.get(strings.Split(path, ".")...).list() {
		if !slices.Contains(allowed, strings.ToLower(value.plain())) {
			r.refuse(fmt.Sprintf("%s = %.60s", path, value.json()))
		}
	}
}

func (r *request) refuseTool(kind string) {
	r.refuse(fmt.Sprintf("the tool %.60q, which the provider would run", kind))
}

// attach allows for an image or document, and returns what stands for it in a text.
// One that is not inline would have the provider fetch it, from the web or its store.
func (r *request) attach(inline bool) string {
	if !inline {
		r.refuse("an attachment that is given by its address or ID")
	}
	r.allowance += attachmentTokens
	return "[attachment]"
}

// add appends a message by its role in any format. Instructions that come before
// the conversation are the system prompt, and later ones count as the user's.
func (r *request) add(role string, m agent.Message) {
	switch {
	case role == "assistant" || role == "model":
		m.Role = agent.Assistant
	case (role == "system" || role == "developer") && len(r.said.Messages) == 0:
		r.said.System = join(r.said.System, m.Text)
		r.allowance += frameTokens
		return
	default:
		m.Role = agent.User
	}
	r.said.Messages = append(r.said.Messages, m)
}

// join puts two texts on lines of their own.
func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
