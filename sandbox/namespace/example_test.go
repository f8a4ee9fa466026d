package namespace_test

import (
	"context"
	"fmt"
	"log"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
)

func Example() {
	ctx := context.Background()
	provider, err := namespace.New(namespace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Close()

	box, err := provider.Start(ctx, sandbox.Spec{Image: sandbox.Image{Ref: sandbox.HostImage}, WorkDir: "/app"})
	if err != nil {
		log.Fatal(err)
	}
	result, err := box.Exec(ctx, sandbox.Command{Args: []string{"sh", "-c", "echo hello from $PWD"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Stdout)
}
