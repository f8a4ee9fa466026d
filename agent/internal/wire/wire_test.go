package wire

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent"
)

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		status   int
		body     string
		class    agent.Class
		unbilled bool
	}{
		{400, `{"type":"error","error":{"type":"invalid_request_error","message":"You have reached your specified API usage limits."}}`, agent.Quota, true},
		{400, `{"error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`, agent.Quota, true},
		{402, `{"error":{"message":"Insufficient Balance"}}`, agent.Quota, true},
		{429, `[{"error":{"code":429,"details":[{"violations":[{"quotaId": "RequestsPerDayPerModel"}]},{"retryDelay":"3s"}]}}]`, agent.Quota, true},
		{429, `{"error":{"message":"You exceeded your current quota","details":[{"violations":[{"quotaId":"RequestsPerMinute"}]}]}}`, agent.Transient, true},
		{429, `{"error":{"message":"input token count per minute exceeds the limit"}}`, agent.Transient, true},
		{400, `{"object":"error","message":"This model's maximum context length is 4096 tokens","code":400}`, agent.ContextOverflow, true},
		{400, `{"error":{"code":400,"type":"exceed_context_size_error","message":"too big"}}`, agent.ContextOverflow, true},
		{400, `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, agent.ContextOverflow, true},
		{200, `{"type":"error","code":"context_length_exceeded","message":"too big"}`, agent.ContextOverflow, false},
		{413, `<html>Request Entity Too Large</html>`, agent.Invalid, true},
		{403, `{"error":{"code":403,"message":"moderated","metadata":{"flagged_input":"..."}}}`, agent.Refusal, true},
		{403, `{"error":{"message":"not in your region"}}`, agent.Credentials, true},
		{401, `Unauthorized`, agent.Credentials, true},
		{404, `{"error":"model not found"}`, agent.Invalid, true},
		{400, `{"error":{"message":"bad field"},"input":"the task mentions insufficient_quota"}`, agent.Invalid, true},
		{200, `{"error":{"code":402,"message":"no credits"}}`, agent.Quota, false},
		{200, `{"error":{"code":502,"message":"upstream"}}`, agent.Transient, false},
		{200, `{"error":{"type":"invalid_request_error","message":"no"}}`, agent.Invalid, false},
		{200, `<!doctype html>`, agent.Invalid, false},
		{200, `{"error":{"mess`, agent.Transient, false},
		{200, ``, agent.Transient, false},
		{408, ``, agent.Transient, false},
		{502, `<html>Bad Gateway</html>`, agent.Transient, false},
		{504, ``, agent.Transient, false},
		{529, ``, agent.Transient, true},
	} {
		if e, _ := classify(c.status, http.Header{}, []byte(c.body)); e.Class != c.class || e.Unbilled != c.unbilled {
			t.Errorf("%d %s: got %s, unbilled %t; want %s, %t", c.status, c.body, e.Class, e.Unbilled, c.class, c.unbilled)
		}
	}
	if e, _ := classify(402, http.Header{"Retry-After": {"2"}}, nil); e.Class != agent.Transient {
		t.Errorf("a 402 that says when to return is %s", e.Class)
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"2": 2 * time.Second, "0.5": time.Second / 2, "-1": 0, "NaN": 0, "soon": 0, "1e300": 1000 * time.Hour,
		"Sat, 01 Jan 2000 00:00:00 GMT": 0,
	} {
		if got := retryAfter(http.Header{"Retry-After": {value}}, ""); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
	date := time.Now().Add(100 * time.Hour).UTC().Format(http.TimeFormat)
	if got := retryAfter(http.Header{"Retry-After": {date}}, ""); got.Round(time.Hour) != 100*time.Hour {
		t.Errorf("a date 100 hours away gave %v", got)
	}
	if got := retryAfter(http.Header{"Retry-After": {"9"}, "Retry-After-Ms": {"250"}}, ""); got != 250*time.Millisecond {
		t.Errorf("milliseconds gave %v", got)
	}
	if e, _ := classify(429, http.Header{}, []byte(`{"error":{"details":[{"retryDelay": "31s"}]}}`)); e.RetryAfter != 31*time.Second {
		t.Errorf("Gemini's delay gave %v", e.RetryAfter)
	}
}

// Connect sends nothing, so these addresses are only parsed.
func TestBadEndpoints(t *testing.T) {
	for want, endpoints := range map[string][]agent.Endpoint{
		"not an address": {{BaseURL: "localhost:8080/v1"}, {BaseURL: "ftp://127.0.0.1"}, {BaseURL: "http://secret\x00"}},
		"no password":    {{BaseURL: "http://me:secret@127.0.0.1"}, {BaseURL: "http://127.0.0.1/v1?key=secret"}},
		"copy it again":  {{APIKey: "secret\nX: y"}, {APIKey: "Bearer secret"}, {APIKey: "secret\u200b"}},
		"needs an API":   {{}, {APIKey: " \n"}},
	} {
		for _, e := range endpoints {
			if _, err := Connect(Chat, e); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%q with the key %q: got %v, want %q and no secret", e.BaseURL, e.APIKey, err, want)
			}
		}
	}
}

func TestPastedEndpoint(t *testing.T) {
	c, err := Connect(Chat, agent.Endpoint{BaseURL: " http://127.0.0.1/v1/ ", APIKey: " secret\r\n"})
	if err != nil {
		t.Fatal(err)
	}
	h := http.Header{}
	if c.authorize(h); c.Base.String() != "http://127.0.0.1/v1" || h.Get("Authorization") != "Bearer secret" {
		t.Errorf("got %s and %v", c.Base, h)
	}
	e := (&Call{conn: c}).finish(&agent.Error{Message: "\x1b[2Jbad\n" + strings.Repeat("secret", 500)})
	if !strings.HasPrefix(e.Message, "[2Jbad [key][key]") || strings.Contains(e.Message, "se") || len(e.Message) > 610 {
		t.Errorf("the message became %q", e.Message)
	}
}

func TestSettings(t *testing.T) {
	settings := func(sampling string) (string, error) {
		defaults := Object{"a": 1, "provider": Object{"allow_fallbacks": false}}
		merged, err := Settings(defaults, json.RawMessage(sampling), "maxOutputTokens", "provider.allow_fallbacks")
		data, _ := Encode(merged)
		return string(data), err
	}
	const want = `{"provider":{"allow_fallbacks":false,"zdr":true},"seed":9007199254740993}`
	if got, err := settings(`{"a":null,"seed":9007199254740993,"provider":{"zdr":true}}`); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	for sampling, want := range map[string]string{
		`{"max_output_tokens":9}`:               "sampling.max_output_tokens:",
		`{"provider":{"allow_fallbacks":true}}`: "sampling.provider.allow_fallbacks:",
		`{"provider":null}`:                     "sampling.provider:",
		`[1]`:                                   "not a JSON object",
	} {
		if _, err := settings(sampling); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", sampling, err, want)
		}
	}
}
