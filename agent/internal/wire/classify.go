package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay-eval/assay/agent"
)

// Providers give one status to failures that need opposite handling: a 429 may
// be a moment's rate limit or an empty account. So the body decides first.
var (
	quotaSigns = regexp.MustCompile(`insufficient_quota|billing_error|billing_hard_limit|enforced_spend_limit_reached|` +
		`credit balance is too low|specified (workspace )?api usage limits|key limit exceeded|"quotaid": ?"[^"]*perday`)
	credentialSigns = regexp.MustCompile(`authentication_error|permission_error|invalid_api_key|api_key_invalid`)
	overflowSigns   = regexp.MustCompile(`context_length_exceeded|exceed_context_size_error|prompt is too long|` +
		`maximum context length|input token count.*exceeds|exceeds? (the )?context (window|limit)|request_too_large`)
	refusalSigns = regexp.MustCompile(`content_policy_violation|content_filter|content filtering policy|bio_policy|cyber_policy|` +
		`misalignment_policy_violation|flagged_input|flagged as potentially violating`)
	invalidSigns = regexp.MustCompile(`invalid_request_error|invalid_prompt|not_found_error|model_not_found|data_residency_mismatch`)

	retryDelay = regexp.MustCompile(`"retrydelay": ?"([0-9.]+)s"`)
)

// problem is the union of the providers' error objects.
type problem struct {
	Error    json.RawMessage
	Message  string
	Code     json.RawMessage // a name, or the status of an error inside a 200
	Type     string
	Details  json.RawMessage
	Metadata json.RawMessage
}

func parseProblem(body []byte) (p problem, found bool) {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	_ = json.Unmarshal(body, &p) // a field of another type is just absent
	if Present(p.Error) {
		inner := p.Error
		if p = (problem{}); json.Unmarshal(inner, &p.Message) != nil {
			_ = json.Unmarshal(inner, &p)
		}
		return p, true
	}
	return p, p.Message != "" || p.Type == "error"
}

// Present reports whether a JSON member is there and is not null.
func Present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// classify reads a failure. Status 200 means that it came inside a reply.
func classify(status int, header http.Header, body []byte) *agent.Error {
	p, found := parseProblem(body)
	e := &agent.Error{Status: status, Message: cmp.Or(p.Message, string(body), http.StatusText(status)), Unbilled: rejected(status)}
	signs := strings.ToLower(fmt.Sprintf("%s %s %s %s %s", e.Message, p.Code, p.Type, p.Details, p.Metadata))
	e.RetryAfter = retryAfter(header, signs)
	if inner, err := strconv.Atoi(string(p.Code)); err == nil && status == http.StatusOK && inner >= 400 && inner < 600 {
		status = inner
	}
	e.Class = classOf(status, signs, e.RetryAfter > 0)
	switch {
	case status >= 300 && status < 400:
		e.Message = "the server redirects, and the key is sent only to base_url: set that to the final address"
	case status == http.StatusOK && !found && header != nil && (json.Valid(body) || bytes.HasPrefix(body, []byte("<"))):
		e.Class, e.Message = agent.Invalid, "the server did not answer with a stream: check base_url"
	case status == http.StatusNotFound:
		e.Message += " (check the model's name and base_url)"
	}
	return e
}

func classOf(status int, signs string, askedToWait bool) agent.Class {
	busy := status >= 500 || slices.Contains([]int{408, 409, 425, 429, 499}, status)
	switch {
	case quotaSigns.MatchString(signs), status == http.StatusPaymentRequired && !askedToWait:
		return agent.Quota
	case busy, status == http.StatusPaymentRequired:
		return agent.Transient
	case overflowSigns.MatchString(signs):
		return agent.ContextOverflow
	case refusalSigns.MatchString(signs):
		return agent.Refusal
	case credentialSigns.MatchString(signs), status == http.StatusUnauthorized, status == http.StatusForbidden:
		return agent.Credentials
	case status == http.StatusOK && !invalidSigns.MatchString(signs):
		return agent.Transient
	}
	return agent.Invalid
}

// rejected reports a status that a server gives before it runs the model. After
// a timeout or a failure in between, the model may have run and been billed.
func rejected(status int) bool {
	const clientClosed, overloaded = 499, 529
	if status == http.StatusRequestTimeout || status == clientClosed {
		return false
	}
	return (status >= 300 && status < 500) || status == http.StatusServiceUnavailable || status == overloaded
}

func retryAfter(header http.Header, signs string) time.Duration {
	if d := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); d > 0 {
		return d
	}
	value := header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	if m := retryDelay.FindStringSubmatch(signs); m != nil && value == "" {
		value = m[1]
	}
	return parseWait(value, time.Second)
}

func parseWait(value string, unit time.Duration) time.Duration {
	n, err := strconv.ParseFloat(value, 64)
	if err != nil || !(n > 0) {
		return 0
	}
	return time.Duration(math.Min(n*float64(unit), float64(1000*time.Hour)))
}
