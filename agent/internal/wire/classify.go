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
	quotaSigns = anyOf(
		`insufficient_quota`, `billing_hard_limit`, `usage_limit_reached`, `credit_balance_exhausted`, `(spend|usage)_limit_exceeded`, // OpenAI
		`billing_error`, `spend_limit_reached`, `credit balance is too low`, `specified (workspace )?api usage limits`, // Anthropic
		`"quotaid": ?"[^"]*perday`, `prepayment credits are depleted`, `exceeded its monthly spending cap`, // Gemini
		`used all available credits`,                // xAI
		`key limit exceeded`, `free-models-per-day`, // OpenRouter
		`budget_exceeded`, `budget has been exceeded`, `exceededbudget`, // LiteLLM
		`exceeded_current_quota_error`, `insufficient balance`, // Kimi; DeepSeek, Z.ai and MiniMax
	)
	// These come with a sign of quota, and mean a limit that passes in a moment.
	passingSigns = anyOf(
		`upstream_provider_shared_pool`, `rate-limited upstream`, // OpenRouter
		`allocated quota exceeded, please increase`, `error-code#token-limit`, // Qwen
	)
	overflowSigns = anyOf(
		`context[_ ]length[_ ]exceeded`, `exceeds? (the )?context (window|limit)`, // OpenAI
		`prompt[_ ](is )?too[_ ]long`, `request_too_large`, `input is too long`, // Anthropic, Z.ai; Bedrock
		`input token count.*exceeds`,                                               // Gemini
		`maximum context length`, `context length is only`, `maximum model length`, // vLLM, OpenRouter, DeepSeek, Mistral
		`(longer|greater) than the (model's )?context length`, `exceeds the maximum allowed (input )?length`, // SGLang, LM Studio
		`exceed_context_size_error`, `exceeds the available context size`, // llama.cpp
		`maximum prompt length`,                                               // xAI
		`exceeded model token limit`,                                          // Kimi
		`prompt exceeds max length`, `tokens in request more than max tokens`, // Z.ai
		`range of input length`,             // Qwen
		`context window exceeds limit`,      // MiniMax
		`reduce the length of the messages`, // Groq
		`contextwindowexceeded`,             // LiteLLM
	)
	malformedSigns = anyOf(
		`tool_use_failed`, `output_parse_failed`, // Groq
		`failed to parse input at pos`, // llama.cpp
		`error parsing tool call`,      // Ollama
	)
	refusalSigns = anyOf(`content_policy_violation`, `content_filter`, `content filtering policy`, `bio_policy`, `cyber_policy`,
		`misalignment_policy_violation`, `flagged_input`, `flagged as potentially violating`, `limited access to this content for safety`,
		`"error_type": ?"refusal"`,                      // OpenRouter, whose status for it is that of a key without permission
		`content exists risk`, `data_inspection_failed`, // DeepSeek; Qwen
	)
	credentialSigns = anyOf(`authentication_error`, `permission_error`, `invalid_api_key`, `api_key_invalid`)
	invalidSigns    = anyOf(`invalid_request_error`, `invalid_prompt`, `not_found_error`, `model_not_found`, `data_residency_mismatch`)
	busySigns       = anyOf(`rate[_ ]limit`, `too[_ ]many[_ ]requests`, `resource_exhausted`, `slow_down`, `overloaded`)

	ownKey     = regexp.MustCompile(`"is_byok": ?true`)
	retryDelay = regexp.MustCompile(`"retrydelay": ?"([0-9.]+)s"`)
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

const notAReply = "the server did not answer as this API does: check base_url"

// problem is the union of the providers' error objects.
type problem struct {
	Error         json.RawMessage
	Message, Type string
	Param         string
	Code          json.RawMessage // a name, or the status of an error inside a 200
	Details       json.RawMessage
	Metadata      json.RawMessage // what OpenRouter's upstream said
}

func parseProblem(body []byte) (p problem, found bool) {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	_ = json.Unmarshal(body, &p) // a field of another type is just absent
	if present(p.Error) {
		inner := p.Error
		if p = (problem{}); json.Unmarshal(inner, &p.Message) != nil {
			_ = json.Unmarshal(inner, &p)
		}
		p.Message = cmp.Or(p.Message, string(inner))
		return p, true
	}
	return p, p.Message != "" || p.Type == "error"
}

// words returns all that the server said of the problem.
func (p problem) words(own string) string {
	var upstream struct{ Raw string }
	if json.Unmarshal(p.Metadata, &upstream) == nil && upstream.Raw != "" {
		own += ": " + upstream.Raw
	}
	if !strings.Contains(own, p.Param) {
		own += " [" + p.Param + "]"
	}
	return own
}

// present reports whether a JSON member is there and is not null.
func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

func firstPresent(members ...json.RawMessage) json.RawMessage {
	if i := slices.IndexFunc(members, present); i >= 0 {
		return members[i]
	}
	return nil
}

// classify reads a failure. Status 200 means that it came inside a reply, and the
// status returned is then the one that it stands for, if that can be told.
func classify(status int, header http.Header, body []byte) (*agent.Error, int) {
	p, _ := parseProblem(body)
	message := cmp.Or(p.Message, string(body), http.StatusText(status))
	e := &agent.Error{Status: status, Message: p.words(message), Unbilled: rejected(status)}
	own := strings.ToLower(fmt.Sprintf("%s %s %s %s", message, p.Code, p.Type, p.Details))
	upstream := strings.ToLower(string(p.Metadata))
	e.RetryAfter = retryAfter(header, own)
	if status == http.StatusOK {
		status = statusWithin(p, own+upstream)
	}
	e.Class = classOf(status, own, upstream, e.RetryAfter > 0)
	switch {
	case e.Class == agent.MalformedCall:
		e.Unbilled = false // the model ran
	case status >= 300 && status < 400:
		e.Message = "the server redirects, and the key is sent only to base_url: set that to the final address"
	case status == http.StatusOK && bytes.HasPrefix(body, []byte("<")):
		e.Class, e.Message = agent.Invalid, notAReply
	}
	return e, status
}

// statusWithin returns the status that an error inside a reply stands for, or 200.
func statusWithin(p problem, signs string) int {
	switch code, err := strconv.Atoi(strings.Trim(string(p.Code), `"`)); {
	case err == nil && code >= 400 && code < 600:
		return code
	case busySigns.MatchString(signs), quotaSigns.MatchString(signs):
		return http.StatusTooManyRequests
	case overflowSigns.MatchString(signs), invalidSigns.MatchString(signs), credentialSigns.MatchString(signs):
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// classOf goes by the server's own words, and by those of the provider behind it.
func classOf(status int, own, upstream string, askedToWait bool) agent.Class {
	signs := own + upstream
	switch {
	case malformedSigns.MatchString(signs): // first, since these quote the model
		return agent.MalformedCall
	case passingSigns.MatchString(signs):
		return agent.Transient
	case quotaSigns.MatchString(own), status == http.StatusPaymentRequired && !askedToWait,
		quotaSigns.MatchString(upstream) && ownKey.MatchString(upstream):
		return agent.Quota
	case quotaSigns.MatchString(upstream), slices.Contains([]int{402, 408, 409, 425, 429, 499}, status):
		return agent.Transient // an upstream's quota is the gateway's, not ours
	case overflowSigns.MatchString(signs): // some gateways wrap it in a 500
		return agent.ContextOverflow
	case status >= 500:
		return agent.Transient
	case refusalSigns.MatchString(signs):
		return agent.Refusal
	case credentialSigns.MatchString(signs), status == http.StatusUnauthorized, status == http.StatusForbidden:
		return agent.Credentials
	case status == http.StatusOK:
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
