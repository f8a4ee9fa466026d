package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/scripted"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// One attempt, by a stand-in, on a Linux host. Package experiment runs many.
func ExampleRun() {
	ctx := context.Background()
	t, err := task.Load("../examples/starter/tasks/newest-release")
	if err != nil {
		log.Fatal(err)
	}
	model := scripted.Model{Name: "stand-in", Skill: 1}
	identity, err := model.Identity()
	if err != nil {
		log.Fatal(err)
	}
	provider, err := namespace.New(namespace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Close()
	boxes := verifier.Sandboxes{Provider: provider, Images: map[string]string{"debian:12-slim": sandbox.HostImage}}
	box, err := boxes.Start(ctx, t)
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close(ctx)

	result, err := agent.Run(ctx, agent.Attempt{
		Task: t, Sandbox: box,
		Caller: agent.Caller{Client: model, Model: identity},
		Limits: schema.Limits{Submissions: 3, Steps: 100},
	})
	fmt.Println(result.Row.Stop, result.Row.Submissions, err)
	fmt.Printf("%s", result.Diff)
}
