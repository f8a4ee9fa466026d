package agenttest

import "net/http"

// Fault is a way for a [Server] to fail. The empty Fault is a normal reply.
type Fault string

// These reject the request, and are not billed.
const (
	RateLimited Fault = "rate_limited" // 429
	Overloaded  Fault = "overloaded"   // 503 or 529
	OutOfQuota  Fault = "out_of_quota" // 429 too, with another body
	BadKey      Fault = "bad_key"      // its message repeats the key
	TooLong     Fault = "too_long"     // the conversation overflows the context
	BadRequest  Fault = "bad_request"
)

// These are billed in full. Only the last delivers its usage. With no stream,
// ErrorEvent is ErrorBody, and the two that cut a stream send half of the body.
const (
	ServerError       Fault = "server_error"       // 500
	ErrorBody         Fault = "error_body"         // 200, with an error in place of a stream
	ErrorEvent        Fault = "error_event"        // an error in place of the final event
	CutStream         Fault = "cut_stream"         // a clean end before the final event
	DroppedConnection Fault = "dropped_connection" // an unclean one
	Hang              Fault = "hang"               // no answer until the client gives up
	Refused           Fault = "refused"            // a safety filter ends the reply
)

func (f Fault) billed() bool {
	switch f {
	case RateLimited, Overloaded, OutOfQuota, BadKey, TooLong, BadRequest:
		return false
	}
	return true
}

// A refusal is an error as one provider words it.
type refusal struct {
	status        int
	kind, message string
	details       any
}

func openAIRefusals(key string) map[Fault]refusal {
	return map[Fault]refusal{
		RateLimited: {status: 429, kind: "rate_limit_exceeded", message: "Too many tokens this minute."},
		Overloaded:  {status: 503, kind: "server_is_overloaded", message: "Try again later."},
		OutOfQuota:  {status: 429, kind: "insufficient_quota", message: "The account has no credit."},
		BadKey:      {status: 401, kind: "invalid_api_key", message: "No such key: " + key},
		TooLong:     {status: 400, kind: "context_length_exceeded", message: "The input is too long."},
		BadRequest:  {status: 400, kind: "unknown_parameter", message: "No such parameter."},
		ServerError: {status: 500, kind: "server_error", message: "Something broke."},
	}
}

func anthropicRefusals(key string) map[Fault]refusal {
	return map[Fault]refusal{
		RateLimited: {status: 429, kind: "rate_limit_error", message: "Too many tokens this minute."},
		Overloaded:  {status: 529, kind: "overloaded_error", message: "Try again later."},
		OutOfQuota:  {429, "rate_limit_error", "No more this month.", object{"error_code": "enforced_spend_limit_reached"}},
		BadKey:      {status: 401, kind: "authentication_error", message: "No such key: " + key},
		TooLong:     {status: 400, kind: "invalid_request_error", message: "prompt is too long: 300000 tokens"},
		BadRequest:  {status: 400, kind: "invalid_request_error", message: "No such parameter."},
		ServerError: {status: 500, kind: "api_error", message: "Something broke."},
	}
}

func geminiRefusals(key string) map[Fault]refusal {
	quota := func(period string) refusal {
		details := []object{{"violations": []object{{"quotaId": "GenerateRequestsPer" + period + "PerProject"}}}}
		return refusal{429, "RESOURCE_EXHAUSTED", "You are over your quota.", details}
	}
	return map[Fault]refusal{
		RateLimited: quota("Minute"),
		Overloaded:  {status: 503, kind: "UNAVAILABLE", message: "Try again later."},
		OutOfQuota:  quota("Day"),
		BadKey:      {400, "INVALID_ARGUMENT", "No such key: " + key, []object{{"reason": "API_KEY_INVALID"}}},
		TooLong:     {status: 400, kind: "INVALID_ARGUMENT", message: "The input token count exceeds the limit."},
		BadRequest:  {status: 400, kind: "INVALID_ARGUMENT", message: "No such parameter."},
		ServerError: {status: 500, kind: "INTERNAL", message: "Something broke."},
	}
}

func refusals(req Request) map[Fault]refusal {
	switch req.API {
	case Messages:
		return anthropicRefusals(req.Key)
	case Gemini:
		return geminiRefusals(req.Key)
	}
	return openAIRefusals(req.Key)
}

func (r refusal) body(api API) object {
	switch api {
	case Messages:
		return object{"type": "error", "error": object{"type": r.kind, "message": r.message, "details": r.details}}
	case Gemini:
		return object{"error": object{"code": r.status, "status": r.kind, "message": r.message, "details": r.details}}
	}
	return object{"error": object{"code": r.kind, "message": r.message}}
}

// problem returns the status and body of a fault, if it has them.
func (t *turn) problem(f Fault) (int, object, bool) {
	r, ok := refusals(t.req.Request)[f]
	return r.status, r.body(t.req.API), ok
}

// rejection returns the answer to send in place of a stream, if there is one.
func (t *turn) rejection() (int, object, bool) {
	if t.Fault == ErrorBody || (t.Fault == ErrorEvent && !t.req.Stream) {
		_, body, _ := t.problem(ServerError)
		return http.StatusOK, body, true
	}
	return t.problem(t.Fault)
}

func (t *turn) errorEvent() event {
	_, body, _ := t.problem(Overloaded)
	switch t.req.API {
	case Responses:
		body["status"], body["model"] = "failed", t.Model
		return named("response.failed", object{"response": body})
	case Messages:
		return event{"error", body}
	}
	return event{data: body}
}
