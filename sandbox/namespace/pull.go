//go:build linux

package namespace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/internal/oci"
	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// configFile holds a pulled image's configuration, beside its files.
const configFile = "config.json"

func (s *store) pullImage(ctx context.Context, ref string) (dockerfile.Image, error) {
	source, err := oci.Resolve(ctx, ref)
	if err != nil {
		return dockerfile.Image{}, fmt.Errorf(`cannot find the image %q: %w; check its name, the network and "docker login", or map it to "host", "oci:FOLDER" or "docker-archive:FILE" in the image sources`, ref, err)
	}
	image := dockerfile.Image{Digest: source.Digest}
	cached, err := s.load(&layers{}, image.Digest)
	if err == nil && !cached {
		err = s.unpack(ctx, source)
	}
	var config []byte
	if err == nil {
		config, err = os.ReadFile(filepath.Join(s.path(image.Digest), configFile))
	}
	if err == nil {
		image, err = oci.Describe(image.Digest, config)
	}
	if err != nil {
		return image, fmt.Errorf("cannot use the image %q: %w", ref, err)
	}
	return image, nil
}

// unpack flattens an image into one layer. It does so inside an empty sandbox,
// where the host's files are not there to be reached.
func (s *store) unpack(ctx context.Context, source oci.Source) (err error) {
	image, err := source.Image()
	if err != nil {
		return err
	}
	config, err := image.RawConfigFile()
	if err != nil {
		return err
	}
	if _, err := oci.Describe(source.Digest, config); err != nil {
		return err
	}
	b, err := s.provider.launch(ctx, settings{image: &layers{}, building: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close(ctx)) }()
	if err := oci.EachLayer(image, func(layer io.Reader) error { return b.unpack(ctx, helper.OpPutLayer, "/", layer) }); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(b.dir, helper.Upper, configFile), config, 0o644); err != nil {
		return err
	}
	return workspace{b}.Commit(ctx, dockerfile.Image{Digest: source.Digest})
}
