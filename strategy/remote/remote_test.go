package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/remote"
)

// standIn embeds a text as its length, lists the vectors backwards, and bills one
// token a text.
func standIn(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Model string
		Input []string
	}
	if json.NewDecoder(r.Body).Decode(&req) != nil || req.Model != "m" || r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer secret" {
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	var data []any
	for i, text := range slices.Backward(req.Input) {
		data = append(data, map[string]any{"index": i, "embedding": []int{len(text)}})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data, "usage": map[string]int{"prompt_tokens": len(req.Input)}})
}

// connect returns an embedder at a dollar a token, and its meter's log.
func connect(t *testing.T, handler http.HandlerFunc, refuse error) (*remote.Embedder, *[]string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	var entries []string
	e, err := remote.New(remote.Config{
		BaseURL: server.URL + "/v1/", APIKey: "secret\n", Model: "m", MaxBytes: 50, Price: schema.Some(schema.Dollars(1e6)),
		Meter: func(_ context.Context, worst schema.USD) (func(schema.Opt[schema.USD]), error) {
			return func(billed schema.Opt[schema.USD]) { entries = append(entries, fmt.Sprint(billed, " of ", worst)) }, refuse
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return e, &entries
}

func TestEmbedBatchesAndMeters(t *testing.T) {
	e, entries := connect(t, standIn, nil)
	texts := append(slices.Repeat([]string{"x"}, 32), "abc", "x"+strings.Repeat("é", 40))
	got, err := e.Embed(t.Context(), texts)
	if err != nil {
		t.Fatal(err)
	}
	// The last text is cut at a whole character, to 49 bytes.
	if tail := fmt.Sprint(got.Vectors[31:]); tail != "[[1] [3] [49]]" || got.Cost != schema.Dollars(34) || got.Usage != schema.Some(schema.Usage{Input: 34}) {
		t.Errorf("vectors %s, cost %v, usage %v", tail, got.Cost, got.Usage)
	}
	if want := []string{"$32.00 of $160.00", "$2.00 of $60.00"}; !slices.Equal(*entries, want) {
		t.Errorf("metered %q, want %q", *entries, want)
	}
}

func TestMeterCanRefuse(t *testing.T) {
	wall := errors.New("wall")
	e, entries := connect(t, func(http.ResponseWriter, *http.Request) { t.Error("a refused request was sent") }, wall)
	if got, err := e.Embed(t.Context(), []string{"x"}); !errors.Is(err, wall) || !got.Cost.IsZero() || len(*entries) > 0 {
		t.Errorf("%v, cost %v, metered %q", err, got.Cost, *entries)
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, want  string
		tries       int
		billed      string
		costDollars float64
	}{
		{401, "bad key secret", `401 Unauthorized: "bad key [key]"`, 1, "$0.00", 0},
		{429, "slow down", "429", 3, "$0.00", 0},
		{200, "<html>", "not 1 embeddings", 1, "missing", 5},
		{200, `{"data":[{"embedding":"AAAA"}],"usage":{"total_tokens":2}}`, "not 1 embeddings", 1, "$2.00", 2},
		{200, `{"data":[{"index":1,"embedding":[1]}],"usage":{"prompt_tokens":2}}`, "out of range", 1, "$2.00", 2},
		{200, `{"data":[{"embedding":[1]}]}`, "<nil>", 1, "missing", 5},
	} {
		e, entries := connect(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}, nil)
		got, err := e.Embed(t.Context(), []string{"x"})
		want := slices.Repeat([]string{c.billed + " of $5.00"}, c.tries)
		if !strings.Contains(fmt.Sprint(err), c.want) || !slices.Equal(*entries, want) || got.Cost != schema.Dollars(c.costDollars) || got.Usage.OK() == (c.billed == "missing") {
			t.Errorf("%s: %v, metered %q, cost %v, usage %v", c.body, err, *entries, got.Cost, got.Usage)
		}
	}
}

func TestRetrySucceeds(t *testing.T) {
	var calls atomic.Int32
	e, _ := connect(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) > 1 {
			standIn(w, r)
			return
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusServiceUnavailable)
	}, nil)
	if got, err := e.Embed(t.Context(), []string{"x"}); err != nil || len(got.Vectors) != 1 || got.Cost != schema.Dollars(1) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestNewRefuses(t *testing.T) {
	free := schema.Some(schema.USD{})
	for want, config := range map[string]remote.Config{
		"base URL": {Model: "m", Price: free},
		"no model": {BaseURL: "http://embedder.invalid", Price: free},
		"no price": {BaseURL: "http://embedder.invalid", Model: "m"},
	} {
		if _, err := remote.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func Example() {
	server := httptest.NewServer(http.HandlerFunc(standIn))
	defer server.Close()

	embedder, err := remote.New(remote.Config{
		BaseURL: server.URL + "/v1", APIKey: "secret", Model: "m",
		Price: schema.Some(schema.Dollars(0.02)),
	})
	if err != nil {
		log.Print(err)
		return
	}
	embedding, err := embedder.Embed(context.Background(), []string{"Fix the parser"})
	fmt.Println(len(embedding.Vectors), embedding.Cost, err)
	// Output: 1 $0.00000002 <nil>
}
