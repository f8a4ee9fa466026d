package standard_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/standard"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// An experiment that is graded by a check of your own, in place of each task's tests.
func ExampleRun_ownVerifier() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	check := verifier.Func(func(ctx context.Context, sub verifier.Submission) (verifier.Verdict, error) {
		script := `[ "$(printf 'v1.9.2\nv1.10.0\n' | bash bin/newest-release.sh)" = v1.10.0 ]`
		res, err := sub.Sandbox.Exec(ctx, sandbox.Command{Args: []string{"bash", "-c", script}})
		return verifier.Verdict{Passed: res.ExitCode == 0}, err
	})
	scores, err := standard.Run(context.Background(), "../../examples/starter/experiment.toml", dir, standard.Options{
		Edit: func(c *experiment.Config) {
			c.Tasks, c.Models = []string{"tasks/newest-release"}, []experiment.ModelConfig{{Provider: "scripted", Model: "stand-in-large"}}
			c.Verifier = &verifier.Custom{Name: "ten-after-nine/1", Verifier: check}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scores.Policies[0].Successes, "of", scores.Policies[0].Attempts)
	// Output: 3 of 3
}

// An experiment with an agent of your own, which runs each tool call's command.
func ExampleRun_ownAgent() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	mine := agent.Func(schema.Agent{Name: "mine", Version: "1"}, func(ctx context.Context, s *agent.Session, message string) error {
		req := agent.Request{Messages: []agent.Message{{Role: agent.User, Text: message}}, Tools: []agent.Tool{agent.BashTool()}}
		for {
			reply, err := s.Ask(ctx, req)
			if err != nil || len(reply.Message.Calls) == 0 {
				return err // with no error, this is a submission
			}
			answer := agent.Message{Role: agent.User}
			for _, call := range reply.Message.Calls {
				result, err := s.RunBash(ctx, call)
				if err != nil {
					return err
				}
				answer.Results = append(answer.Results, result)
			}
			req.Messages = append(req.Messages, reply.Message, answer)
		}
	})
	scores, err := standard.Run(context.Background(), "../../examples/starter/experiment.toml", dir, standard.Options{
		Edit: func(c *experiment.Config) {
			c.Tasks, c.Models = []string{"tasks/newest-release"}, []experiment.ModelConfig{{Provider: "scripted", Model: "stand-in-large"}}
			c.Agent.Custom = mine
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scores.Policies[0].Name, scores.Policies[0].Successes)
	// Output: mine/stand-in-large 3
}
