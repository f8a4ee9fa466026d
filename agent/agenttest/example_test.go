package agenttest_test

import (
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/assay-eval/assay/agent/agenttest"
)

func ExampleNewServer() {
	server := agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		if r.Number == 1 {
			return agenttest.Reply{Fault: agenttest.RateLimited}
		}
		return agenttest.Bash("ls")
	})
	defer server.Close()

	for range 2 {
		res, err := http.Post(server.URL+"/chat/completions", "application/json", strings.NewReader(`{"model": "m"}`))
		if err != nil {
			log.Fatal(err)
		}
		res.Body.Close()
		fmt.Println(res.Status, "with", len(server.Billed()), "billed")
	}
	// Output:
	// 429 Too Many Requests with 0 billed
	// 200 OK with 1 billed
}
