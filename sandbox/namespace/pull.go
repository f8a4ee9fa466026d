//go:build linux

package namespace

import (
	"context"
	"fmt"

	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
)

func (s *store) pullImage(_ context.Context, ref string) (dockerfile.Image, error) {
	return dockerfile.Image{}, fmt.Errorf("the image %q is not available; map it to \"host\" in the image sources", ref)
}
