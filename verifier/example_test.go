package verifier_test

import (
	"context"
	"fmt"
	"log"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// This grades a task's untouched tree.
func ExampleNew() {
	ctx := context.Background()
	t, err := task.Load("../examples/starter/tasks/prune-backups")
	if err != nil {
		log.Fatal(err)
	}
	provider, err := namespace.New(namespace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	boxes := verifier.Sandboxes{Provider: provider, Images: map[string]string{"debian:12-slim": sandbox.HostImage}}
	box, err := boxes.Start(ctx, t)
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close(ctx)

	verdict, err := verifier.New(verifier.Options{Sandboxes: boxes}).Verify(ctx, verifier.Submission{Task: t, Sandbox: box})
	if err != nil {
		fmt.Println("ungraded:", err)
		return
	}
	fmt.Println(verdict.Score, verdict.Feedback.Sentence())
}

func ExampleParseScore() {
	fmt.Println(verifier.ParseScore("The option is named, but not explained.\nSCORE: 0.5"))
	// Output: 0.5 <nil>
}
