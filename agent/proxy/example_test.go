package proxy_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/proxy"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// An agent that would call for ever is stopped at five cents.
func Example() {
	// A stand-in for the provider, whose every reply costs two cents.
	provider := agenttest.NewServer(func(agenttest.Request) agenttest.Reply {
		return agenttest.Reply{Usage: schema.Some(schema.Usage{Input: 1000, Output: 100})}
	})
	defer provider.Close()
	prices, err := pricing.New(pricing.Contents{Date: "2026-01-01", Models: map[string]pricing.Listing{
		"stand-in": {Rates: schema.Rates{Input: schema.Dollars(10), Output: schema.Dollars(100)}},
	}})
	if err != nil {
		log.Fatal(err)
	}

	wall := spend.New(schema.Dollars(25)) // which many proxies can share
	p, err := proxy.New(context.Background(), proxy.Options{
		Model:    schema.Model{Name: "stand-in", API: "openai-chat", MaxOutputTokens: 4000},
		Endpoint: agent.Endpoint{BaseURL: provider.URL, APIKey: "the-real-key"},
		Prices:   prices,
		Meter:    wall,
		Limits:   schema.Limits{USD: schema.Some(schema.Dollars(0.05))},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()
	l, err := net.Listen("tcp", "127.0.0.1:0") // or a sandbox's Listen
	if err != nil {
		log.Fatal(err)
	}
	p.Serve(l)

	runAgent(p.Env(l.Addr()))
	fmt.Println(len(p.Calls()), "calls cost", wall.Totals().Spent)
	fmt.Println(p.Err())
	// Output:
	// 200 OK
	// 200 OK
	// 402 Payment Required
	// 3 calls cost $0.06
	// the attempt has ended: dollar_cap
}

// runAgent stands for any program that takes the usual variables.
func runAgent(env map[string]string) {
	for status := http.StatusOK; status == http.StatusOK; {
		body := strings.NewReader(`{"model": "stand-in", "messages": [{"role": "user", "content": "Go on."}]}`)
		req, err := http.NewRequestWithContext(context.Background(), http.MethodPost, env["OPENAI_BASE_URL"]+"/chat/completions", body)
		if err != nil {
			log.Fatal(err)
		}
		req.Header.Set("Authorization", "Bearer "+env["OPENAI_API_KEY"])
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			log.Fatal(err)
		}
		res.Body.Close()
		fmt.Println(res.Status)
		status = res.StatusCode
	}
}
