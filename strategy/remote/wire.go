package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/assay-eval/assay/schema"
)

const (
	maxTries      = 3
	maxWait       = 30 // seconds
	maxReply      = 64 << 20
	maxMessage    = 300
	specialTokens = 4 // that a server may add to each text
)

// answer is what one request gave. Tokens is missing if it may have been billed
// for an unknown number.
type answer struct {
	vectors [][]float32
	tokens  schema.Opt[int64]
	retry   bool
	wait    time.Duration
}

type request struct {
	Model          string   `json:"model"`
	Input          []string `json:"input"`
	EncodingFormat string   `json:"encoding_format"`
	Dimensions     int      `json:"dimensions,omitzero"`
}

func (e *Embedder) post(ctx context.Context, texts []string) (answer, error) {
	unbilled := answer{tokens: schema.Some[int64](0)}
	body, err := json.Marshal(request{e.config.Model, texts, "float", e.config.Dimensions})
	if err != nil {
		return unbilled, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return unbilled, err
	}
	req.Header.Set("Content-Type", "application/json")
	if e.config.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+e.config.APIKey)
	}
	resp, err := e.config.Client.Do(req)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return unbilled, err
	} else if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	switch {
	case resp.StatusCode != http.StatusOK:
		unbilled.retry = resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= http.StatusInternalServerError
		if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 32); err == nil {
			unbilled.wait = time.Duration(min(seconds, maxWait)) * time.Second
		}
		return unbilled, fmt.Errorf("the endpoint answered %s: %q", resp.Status, e.excerpt(data))
	case err != nil:
		return answer{}, fmt.Errorf("read the endpoint's reply: %w", err)
	case len(data) > maxReply:
		return answer{}, errors.New("the endpoint's reply is larger than the limit of 64 MiB")
	}
	return e.parse(data, len(texts))
}

// parse reads the usage before the vectors, since a bad reply is billed too.
func (e *Embedder) parse(data []byte, texts int) (answer, error) {
	var a answer
	var reply struct {
		Data  json.RawMessage `json:"data"`
		Usage struct {
			Prompt int64 `json:"prompt_tokens"`
			Total  int64 `json:"total_tokens"`
		} `json:"usage"`
	}
	err := json.Unmarshal(data, &reply)
	// No text is free of tokens, so a zero is a server that does not count.
	if tokens := max(reply.Usage.Prompt, reply.Usage.Total); tokens > 0 {
		a.tokens = schema.Some(tokens)
	}
	var items []struct {
		Index     schema.Opt[int] `json:"index"`
		Embedding []float32       `json:"embedding"`
	}
	if err != nil || json.Unmarshal(reply.Data, &items) != nil || len(items) != texts {
		return a, fmt.Errorf("the endpoint's reply is not %d embeddings: %q", texts, e.excerpt(data))
	}
	a.vectors = make([][]float32, texts)
	for i, item := range items {
		at := item.Index.Or(i)
		if at < 0 || at >= texts || a.vectors[at] != nil || len(item.Embedding) == 0 {
			return a, fmt.Errorf("the endpoint's embedding with index %d is empty, repeated or out of range", at)
		}
		a.vectors[at] = item.Embedding
	}
	return a, nil
}

// excerpt returns the start of a reply, without the key that some servers echo.
func (e *Embedder) excerpt(data []byte) string {
	text := strings.TrimSpace(string(data))
	if e.config.APIKey != "" {
		text = strings.ReplaceAll(text, e.config.APIKey, "[key]")
	}
	return text[:min(len(text), maxMessage)]
}
