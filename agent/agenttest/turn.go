package agenttest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/assay-eval/assay/schema"
)

type object = map[string]any

// A turn is one answer being written.
type turn struct {
	Reply
	w     http.ResponseWriter
	req   received
	usage schema.Usage
}

// An event is one server-sent event. Formats with no names leave that empty.
type event struct {
	name string
	data any
}

func newTurn(w http.ResponseWriter, req received, reply Reply) *turn {
	const bytesPerToken = 4
	t := &turn{Reply: reply, w: w, req: req}
	t.Model, t.Calls = cmp.Or(t.Model, req.Model), slices.Clone(t.Calls)
	if t.Text == "" && len(t.Calls) == 0 {
		t.Text = "Done."
	}
	written := len(t.Text) + len(t.Reasoning)
	for i, c := range t.Calls {
		t.Calls[i].ID = cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", req.Step, i))
		written += len(c.Arguments)
	}
	u := schema.Usage{Input: int64(1 + req.promptBytes/bytesPerToken), Output: int64(1 + written/bytesPerToken)}
	if req.Step > 1 {
		u.CacheRead = u.Input / 2
		u.Input -= u.CacheRead
	}
	if req.MaxOutputTokens > 0 {
		u.Output = min(u.Output, req.MaxOutputTokens)
	}
	u.Reasoning = schema.Some(min(int64(len(t.Reasoning)/bytesPerToken), u.Output))
	t.usage = reply.Usage.Or(u)
	return t
}

func (t *turn) answer() {
	if t.Verbatim != nil {
		t.sendVerbatim(*t.Verbatim)
		return
	}
	if status, body, rejects := t.rejection(); rejects {
		if t.RetryAfter > 0 {
			t.w.Header().Set("Retry-After", strconv.Itoa(t.RetryAfter))
		}
		writeJSON(t.w, status, body)
		return
	}
	if t.req.Stream {
		t.stream(t.render())
	} else {
		t.sendWhole(t.render())
	}
	if t.Fault == DroppedConnection {
		_ = http.NewResponseController(t.w).Flush()
		panic(http.ErrAbortHandler)
	}
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may be gone
}

func (t *turn) sendVerbatim(v Verbatim) {
	if v.Events == nil {
		t.w.Header().Set("Content-Type", "application/json")
		t.w.WriteHeader(cmp.Or(v.Status, http.StatusOK))
		_, _ = t.w.Write([]byte(v.Body)) // the client may be gone
		return
	}
	var r rendering
	for _, data := range v.Events {
		var fields struct{ Type string }
		_ = json.Unmarshal([]byte(data), &fields) // what is not JSON has no name
		r.opening = append(r.opening, event{fields.Type, data})
	}
	t.stream(r)
}

func (t *turn) sendWhole(r rendering) {
	data, _ := json.Marshal(r.whole) // plain data
	if t.Fault == CutStream || t.Fault == DroppedConnection {
		data = data[:len(data)/2]
	}
	t.w.Header().Set("Content-Type", "application/json")
	_, _ = t.w.Write(data) // the client may be gone
}

func (t *turn) stream(r rendering) {
	switch t.Fault {
	case CutStream, DroppedConnection:
		r.closing = nil
	case ErrorEvent:
		r.closing = []event{t.errorEvent()}
	}
	t.w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range slices.Concat(r.opening, r.closing) {
		if e.name != "" {
			fmt.Fprintf(t.w, "event: %s\n", e.name)
		}
		data, isText := e.data.(string)
		if !isText {
			encoded, _ := json.Marshal(e.data) // plain data
			data = string(encoded)
		}
		fmt.Fprintf(t.w, "data: %s\n\n", data)
	}
}

// A rendering is one reply in both of a format's forms.
type rendering struct {
	whole   object
	opening []event
	closing []event // from the one that ends the reply
}

func (t *turn) render() rendering {
	switch t.req.API {
	case Responses:
		return t.responses()
	case Messages:
		return t.messages()
	case Gemini:
		return t.gemini()
	}
	return t.chat()
}

// id names the reply. Clients take two replies with one name for the same.
func (t *turn) id(prefix string) string { return prefix + strconv.Itoa(t.req.Number) }

// ending picks a format's word for why the reply ended.
func (t *turn) ending(plain, calls, truncated, refused string) string {
	switch {
	case t.Fault == Refused:
		return refused
	case t.Truncated:
		return truncated
	case len(t.Calls) > 0:
		return calls
	}
	return plain
}

// signature stands for the opaque proof that a provider attaches to reasoning.
func signature(reasoning string) string {
	return base64.StdEncoding.EncodeToString([]byte("signed " + reasoning))
}

// halves cuts text between two characters, so that clients must join pieces.
func halves(s string) []string {
	if s == "" {
		return nil
	}
	runes := []rune(s)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// withReasoning adds the count of reasoning tokens to a usage object, if it is known.
func (t *turn) withReasoning(usage object, details, name string) object {
	if n, ok := t.usage.Reasoning.Get(); ok {
		usage[details] = object{name: n}
	}
	return usage
}
