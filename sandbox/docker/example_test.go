package docker_test

import (
	"context"
	"fmt"
	"log"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/docker"
)

func Example() {
	ctx := context.Background()
	provider, err := docker.New(ctx, docker.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Close() // and its sandboxes

	box, err := provider.Start(ctx, sandbox.Spec{Image: sandbox.Image{Ref: "debian:12-slim"}, Run: "example"})
	if err != nil {
		log.Print(err)
		return
	}
	result, err := box.Exec(ctx, sandbox.Command{Args: []string{"cat", "/etc/debian_version"}})
	fmt.Println(result.Stdout, err)
}
