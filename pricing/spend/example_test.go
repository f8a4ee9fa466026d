package spend_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// A wall of five cents around a program's own HTTP client.
func Example() {
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"usage": {"input_tokens": 10, "output_tokens": 900}}`)
	}))
	defer standIn.Close()

	wall := spend.New(schema.Dollars(0.05))
	prices := pricing.Listing{Rates: schema.Rates{Input: schema.Dollars(3), Output: schema.Dollars(15)}}
	ask := func(ctx context.Context, body string) error {
		try, err := spend.Begin(ctx, wall, prices, spend.Bound{Prompt: int64(len(body)), Output: 1000})
		if err != nil {
			return err
		}
		var call schema.Call // with no usage, it is charged its worst case
		defer func() { _, _ = try.End(call) }()
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, standIn.URL, strings.NewReader(body))
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer res.Body.Close()
		var reply struct{ Usage map[string]int64 }
		if err = json.NewDecoder(res.Body).Decode(&reply); reply.Usage != nil {
			call.Usage = schema.Some(schema.Usage{Input: reply.Usage["input_tokens"], Output: reply.Usage["output_tokens"]})
		}
		return err
	}
	for range 4 {
		fmt.Println(ask(context.Background(), `{"input": "Hello", "max_output_tokens": 1000}`))
	}
	// Output:
	// <nil>
	// <nil>
	// <nil>
	// the run's spending limit is reached: $0.04059 of $0.05 is spent, and the next call could cost $0.015135
}
