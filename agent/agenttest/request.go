package agenttest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
)

// received is a request with what only the server needs of it.
type received struct {
	Request
	promptBytes int  // of text
	wantsUsage  bool // a Chat stream has none unless it is asked for
}

// parse reads a request. Its API is empty if the path is no format's.
func parse(r *http.Request) (req received, err error) {
	req.API, req.Header = apiAt(r.URL.Path), r.Header
	req.Key = cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"))
	req.Body, _ = io.ReadAll(r.Body) // a short body fails to parse
	var all object
	var body struct {
		Model               string
		Stream              bool
		Messages, Contents  []any
		Input               any   // a list, or one text
		MaxTokens           int64 `json:"max_tokens"`
		MaxCompletionTokens int64 `json:"max_completion_tokens"`
		MaxOutputTokens     int64 `json:"max_output_tokens"`
		GenerationConfig    struct{ MaxOutputTokens int64 }
		StreamOptions       struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	if json.Unmarshal(req.Body, &all) != nil || all == nil {
		return req, errors.New("its body is not a JSON object")
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return req, err
	}
	req.Model, req.Stream, req.wantsUsage, req.promptBytes = body.Model, body.Stream, body.StreamOptions.IncludeUsage, textBytes(all)
	req.MaxOutputTokens = cmp.Or(body.MaxTokens, body.MaxCompletionTokens, body.MaxOutputTokens, body.GenerationConfig.MaxOutputTokens)
	turns := body.Messages
	switch path := r.URL.Path; req.API {
	case Responses:
		turns, _ = body.Input.([]any)
	case Gemini:
		turns, req.Stream = body.Contents, strings.HasSuffix(path, ":streamGenerateContent")
		req.Model = path[strings.LastIndex(path, "/")+1 : strings.LastIndex(path, ":")]
	}
	req.Step = 1 + modelTurns(turns)
	return req, nil
}

func apiAt(path string) API {
	for suffix, api := range map[string]API{
		"/chat/completions": Chat, "/responses": Responses, "/v1/messages": Messages, ":streamGenerateContent": Gemini, ":generateContent": Gemini,
	} {
		if strings.HasSuffix(path, suffix) {
			return api
		}
	}
	return ""
}

// modelTurns counts the runs of messages or items that the model wrote.
func modelTurns(items []any) (turns int) {
	was := false
	for _, item := range items {
		fields, _ := item.(map[string]any)
		kind, _ := fields["type"].(string)
		is := fields["role"] == "assistant" || fields["role"] == "model" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
		if is && !was {
			turns++
		}
		was = is
	}
	return turns
}

func textBytes(v any) (n int) {
	switch v := v.(type) {
	case string:
		return len(v)
	case []any:
		for _, item := range v {
			n += textBytes(item)
		}
	case map[string]any:
		for _, item := range v {
			n += textBytes(item)
		}
	}
	return n
}
