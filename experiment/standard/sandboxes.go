package standard

import (
	"context"
	"fmt"
	"io"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/containerd"
	"github.com/assay-eval/assay/sandbox/docker"
	"github.com/assay-eval/assay/sandbox/namespace"
)

// sandboxes returns the back end of a kind.
func sandboxes(ctx context.Context, kind string) (sandbox.Provider, error) {
	switch kind {
	case "namespace":
		return opened(namespace.New(namespace.Options{}))
	case "containerd":
		return opened(containerd.New(ctx, containerd.Options{}))
	case "docker":
		return opened(docker.New(ctx, docker.Options{}))
	}
	return nil, fmt.Errorf(`the kind %q is unknown: use "namespace", "containerd" or "docker"`, kind)
}

// opened keeps a nil pointer from becoming an interface that is not nil.
func opened(provider sandbox.Provider, err error) (sandbox.Provider, error) {
	if err != nil {
		return nil, err
	}
	return provider, nil
}

// chooseSandboxes picks namespace if the host allows it, else Docker, and says which.
func chooseSandboxes(ctx context.Context, notices io.Writer) (sandbox.Provider, error) {
	provider, refusal := sandboxes(ctx, "namespace")
	if refusal == nil {
		fmt.Fprintln(notices, "no sandbox kind is set: using namespace")
		return provider, nil
	}
	provider, err := sandboxes(ctx, "docker")
	if err != nil {
		return nil, fmt.Errorf("no sandbox can run here:\n  namespace: %w\n  docker: %w", refusal, err)
	}
	fmt.Fprintf(notices, "no sandbox kind is set: using docker, as namespace is unavailable (%v)\n", refusal)
	return provider, nil
}
