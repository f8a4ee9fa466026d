package anthropic_test

import (
	"context"
	"fmt"
	"log"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/anthropic"
	"github.com/assay-eval/assay/schema"
)

func ExampleNew() {
	// For the real service, leave out BaseURL and give your APIKey.
	server := agenttest.NewServer(func(agenttest.Request) agenttest.Reply { return agenttest.Reply{Text: "Hello."} })
	defer server.Close()

	client, err := anthropic.New(schema.Model{Name: "some-model", MaxOutputTokens: 1024}, agent.Endpoint{BaseURL: server.URL})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := client.Complete(context.Background(), agent.Request{Messages: []agent.Message{{Role: agent.User, Text: "Hi."}}})
	fmt.Println(reply.Message.Text, reply.Resolved, err)
	// Output: Hello. some-model <nil>
}
