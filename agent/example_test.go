package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// flaky is a model whose provider rejects the first request.
type flaky struct{ tried bool }

func (f *flaky) Complete(context.Context, agent.Request) (agent.Response, error) {
	if !f.tried {
		f.tried = true
		return agent.Response{}, &agent.Error{Class: agent.Transient, Status: 429, Unbilled: true}
	}
	return agent.Response{
		Message: agent.Message{Role: agent.Assistant, Text: "Yes."},
		Usage:   schema.Some(schema.Usage{Input: 1000, Output: 10}),
	}, nil
}

// printer is a meter that refuses nothing.
type printer struct{}

func (printer) Reserve(_ context.Context, worst schema.USD) (agent.Settle, error) {
	return func(_ schema.Call, charge schema.USD) error {
		fmt.Println("reserved", worst, "and charged", charge)
		return nil
	}, nil
}

// A Caller serves on its own, such as for a model that judges a rubric.
func ExampleCaller_Call() {
	prices, err := pricing.Parse([]byte(`{"version": 1, "date": "2026-01-01", "models": {"judge": {"input": 1, "output": 10}}}`))
	if err != nil {
		log.Fatal(err)
	}
	judge := agent.Caller{
		Client: &flaky{}, // or an adapter, such as anthropic.New returns
		Model:  schema.Model{Name: "judge", MaxOutputTokens: 100},
		Prices: prices, Meter: printer{}, Retry: agent.Retry{Backoff: 1},
	}
	reply, calls, err := judge.Call(context.Background(), agent.Request{
		Messages: []agent.Message{{Role: agent.User, Text: "Is it clear?"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Message.Text, len(calls), "tries")
	// Output:
	// reserved $0.0021 and charged $0.00
	// reserved $0.0021 and charged $0.0011
	// Yes. 2 tries
}

func ExampleScaffold_Identity() {
	for _, s := range []agent.Scaffold{{}, {Native: true}} {
		id, err := s.Identity(schema.Model{API: "anthropic"})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(id.Name, id.Tools)
	}
	// Output:
	// assay-bash bash
	// assay-native native-anthropic
}
