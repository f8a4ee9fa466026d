//go:build !linux

package containerd

import (
	"context"
	"errors"
	"fmt"
)

func connect(context.Context, Options) (*Provider, error) {
	return nil, fmt.Errorf(`the containerd sandbox needs Linux; use the sandbox kind "docker": %w`, errors.ErrUnsupported)
}
