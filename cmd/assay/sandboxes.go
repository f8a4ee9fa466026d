package main

import (
	"context"
	"fmt"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
)

// sandboxes returns the back end of a kind, or the default one.
func sandboxes(_ context.Context, kind string) (sandbox.Provider, error) {
	switch kind {
	case "", "namespace":
		provider, err := namespace.New(namespace.Options{})
		if err != nil {
			return nil, err
		}
		return provider, nil
	}
	return nil, fmt.Errorf(`the kind %q is unknown: use "namespace"`, kind)
}
