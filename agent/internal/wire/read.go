package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// A format reads the replies of one API into the [reply] that it was made with.
type format interface {
	// event reads one event of a stream, and reports whether it is the last.
	event(data []byte) (last bool, err error)
	// whole reads a reply that was not streamed.
	whole(data []byte) error
	// message returns what the model wrote, once the reply is complete.
	message() (agent.Message, error)
	// count puts the final usage object into classes that do not overlap.
	count(*counts) schema.Usage
}

// A reply is what has been read of an answer, in terms that all formats share.
type reply struct {
	turn int // how many messages came before it

	resolved, upstream, tier string

	begun    bool            // the model has written something, shown or not
	complete bool            // nothing more is to come
	finish   string          // the server's word for why it ended
	refusal  string          // the words of a refusal
	usage    json.RawMessage // the final count, never a running one
	problem  json.RawMessage // an error that the server reported in its place
}

// Read reads the body of a reply in the format that the model's API names,
// streamed or whole, up to its final event. It keeps the contract of
// agent.ModelClient: the accounts are valid even with an error.
func (c *Call) Read(model schema.Model, body io.Reader) (agent.Response, error) {
	r := &reply{turn: c.turn}
	f := apis[model.API].format(r)
	err := c.feed(r, f, body)
	response := agent.Response{Resolved: r.resolved, Upstream: r.upstream}
	c.account(&response, r, f, model)
	switch {
	case r.problem != nil:
		return response, c.reported(r, response.Usage.OK())
	case err != nil || !r.complete:
		return response, c.unfinished(err)
	}
	m, err := f.message()
	if err != nil {
		return response, c.unfinished(err)
	}
	end := endings[strings.ToLower(r.finish)]
	usage, counted := response.Usage.Get()
	switch {
	case r.refusal != "":
		return response, c.stopped(agent.Refusal, "a refusal: "+r.refusal)
	case !end.usable():
		return response, c.stopped(cmp.Or(end.class, agent.Transient), r.finish)
	case end == answered && counted && usage.Output == 0 && m.Text == "" && len(m.Calls) == 0:
		// A model that chooses to say nothing spends a token on that.
		return response, c.stopped(agent.Transient, "no output at all")
	}
	response.Message, response.Truncated = m, end == cutOff
	response.Malformed = end == unreadable || (end == called && len(m.Calls) == 0)
	return response, c.checkTier(model, r.tier)
}

// feed hands the body to its format.
func (c *Call) feed(r *reply, f format, body io.Reader) error {
	if !c.whole {
		return eachEvent(body, func(data []byte) (bool, error) {
			last, err := f.event(data)
			return last || r.problem != nil, err
		})
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	if err = f.whole(data); r.problem == nil && r.finish == "" && !r.begun && json.Valid(data) {
		r.problem = data // it is no reply, so it says what is wrong or is some other page
	}
	return err
}

// eachEvent calls read with the data of each server-sent event, until it is done.
// An object that stands bare among the events is one too: Gemini reports an
// error so.
func eachEvent(body io.Reader, read func(data []byte) (done bool, err error)) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReply)
	var data []byte
	bare := false
	for more := true; more; {
		more = lines.Scan()
		line := lines.Bytes()
		if more && len(line) > 0 {
			bare = bare || line[0] == '{'
			if value, isData := bytes.CutPrefix(line, []byte("data:")); isData || bare {
				data = append(append(data, value...), '\n')
			}
			continue
		}
		if event := bytes.TrimSpace(data); len(event) > 0 {
			if done, err := read(event); done || err != nil {
				return err
			}
		}
		data, bare = nil, false
	}
	return lines.Err()
}

// reported returns the error that came in place of a reply or of its end. One
// that turns the request away before the model has begun costs nothing, as it
// would with a status of its own.
func (c *Call) reported(r *reply, counted bool) error {
	e, status := classify(http.StatusOK, nil, r.problem)
	if _, isError := parseProblem(r.problem); c.whole && !isError && e.Class == agent.Transient {
		e.Class, e.Message = agent.Invalid, notAReply
	}
	e.Unbilled = !r.begun && !counted && rejected(status) && e.Class != agent.Refusal && e.Class != agent.MalformedCall
	return c.finish(e)
}

// stopped returns the error for a reply that ended badly.
func (c *Call) stopped(class agent.Class, reason string) error {
	return c.finish(&agent.Error{Class: class, Message: "the reply ended with " + reason})
}

// An ending is what a finish reason means: a reply of some kind, or a failure.
type ending struct {
	kind  string
	class agent.Class
}

func (e ending) usable() bool { return e.kind != "" }

var (
	answered   = ending{kind: "answered"}
	called     = ending{kind: "called"} // the reply must hold a tool call
	cutOff     = ending{kind: "cut off"}
	unreadable = ending{kind: "unreadable"}
	refused    = ending{class: agent.Refusal}
	overflowed = ending{class: agent.ContextOverflow}
)

// endings holds the finish reasons of every format together, since gateways pass
// one vendor's through another's. Any other is the server's fault, and is retried.
var endings = map[string]ending{
	"stop": answered, "end_turn": answered, "stop_sequence": answered, "completed": answered, "end": answered, "eos": answered, "eos_token": answered,

	"tool_calls": called, "tool_use": called, "function_call": called,

	"length": cutOff, "max_tokens": cutOff, "max_output_tokens": cutOff, "continuation": cutOff, "repetition": cutOff,

	"malformed_function_call": unreadable, "function_call_filter: malformed_function_call": unreadable,
	"unexpected_tool_call": unreadable, "too_many_tool_calls": unreadable, "malformed_response": unreadable,

	"refusal": refused, "content_filter": refused, "sensitive": refused, "safety": refused, "recitation": refused, "language": refused,
	"blocklist": refused, "prohibited_content": refused, "spii": refused, "escalation": refused, "model_armor": refused,

	"model_context_window_exceeded": overflowed, "model_length": overflowed,

	"pup_limited_disabled":      {class: agent.Credentials},
	"missing_thought_signature": {class: agent.Invalid},
}
