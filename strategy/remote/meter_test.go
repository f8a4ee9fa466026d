package remote_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy/remote"
)

func TestMaxUSDStopsBeforeItIsPassed(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, `{"data": [{"embedding": [1]}], "usage": {"prompt_tokens": 2}}`)
	}))
	defer server.Close()
	e, err := remote.New(remote.Config{
		BaseURL: server.URL, Model: "stand-in", Price: schema.Some(schema.Dollars(1e6)), MaxUSD: schema.Some(schema.Dollars(14)),
	})
	if err != nil {
		t.Fatal(err)
	}
	// At a dollar a token each request costs $2 and could cost $10, so the fourth,
	// after $6, is the first that does not fit.
	for range 5 {
		_, err = e.Embed(t.Context(), []string{"sixsix"})
	}
	if !errors.Is(err, remote.ErrMaxUSD) || requests.Load() != 3 {
		t.Errorf("%d requests, then %v", requests.Load(), err)
	}
}
