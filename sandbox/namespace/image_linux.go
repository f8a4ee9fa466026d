package namespace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/namespace/internal/guest"
)

// configFile lies in a built layer, beside its files.
const configFile = "config.json"

// An image is a stack of cached layers.
type image struct {
	digest  string
	layers  []string // topmost first
	hostUsr bool
	config  dockerfile.Config
}

func (p *Provider) layerDir(digest string) string {
	return filepath.Join(p.dir, "images", strings.TrimPrefix(digest, "sha256:"))
}

// image returns the spec's image, which it builds if it is not cached.
func (p *Provider) image(ctx context.Context, spec sandbox.Spec) (image, error) {
	want := spec.Image
	if want.Ref != "" {
		return p.ready(want.Ref, want.Sources)
	}
	if want.Context == "" {
		return image{}, errors.New("the sandbox's spec names neither an image nor a folder to build")
	}
	file, err := dockerfile.Load(want.Context)
	if err != nil {
		return image{}, err
	}
	base, err := p.ready(file.From, want.Sources)
	if err != nil {
		return image{}, err
	}
	digest, err := file.Digest(base.digest)
	if err != nil {
		return image{}, err
	}
	unlock, err := p.lock(ctx, digest)
	if err != nil {
		return image{}, err
	}
	defer unlock()
	img, err := p.cached(digest, base)
	if errors.Is(err, fs.ErrNotExist) {
		if err = p.build(ctx, file, base, spec, digest); err == nil {
			img, err = p.cached(digest, base)
		}
	}
	return img, err
}

func (p *Provider) ready(ref string, sources map[string]string) (image, error) {
	if cmp.Or(sources[ref], ref) != sandbox.HostImage {
		return image{}, fmt.Errorf("image %q is not available: map it to %q under [sandbox] images", ref, sandbox.HostImage)
	}
	return p.host, nil
}

// lock keeps this provider from making one image twice at once. Other processes
// may, and the first to finish wins.
func (p *Provider) lock(ctx context.Context, digest string) (unlock func(), err error) {
	entry, _ := p.builds.LoadOrStore(digest, make(chan struct{}, 1))
	held := entry.(chan struct{})
	select {
	case held <- struct{}{}:
		return func() { <-held }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *Provider) cached(digest string, base image) (image, error) {
	img := image{digest: digest, layers: append([]string{p.layerDir(digest)}, base.layers...), hostUsr: base.hostUsr}
	text, err := os.ReadFile(filepath.Join(img.layers[0], configFile))
	if err != nil {
		return image{}, err
	}
	return img, json.Unmarshal(text, &img.config)
}

// build runs the Dockerfile in a sandbox with the network, and keeps its changes.
func (p *Provider) build(ctx context.Context, file *dockerfile.File, base image, spec sandbox.Spec, digest string) (err error) {
	if limit := spec.Image.BuildTimeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	b, err := p.start(ctx, base, sandbox.Spec{Network: true, Run: spec.Run}, "")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close(ctx)) }()
	config, err := file.Apply(ctx, b, base.config)
	if err != nil {
		return err
	}
	b.stop()
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	layer := filepath.Join(b.dir, guest.Changes)
	if err := os.WriteFile(filepath.Join(layer, configFile), text, 0o600); err != nil {
		return err
	}
	return p.publish(layer, digest)
}

// publish moves a finished layer into the cache. It syncs first, or a power cut
// could leave a cached image with empty files.
func (p *Provider) publish(layer, digest string) error {
	err := filepath.WalkDir(layer, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() {
			return nil
		}
		f, err := os.Open(path)
		if err != nil {
			return nil //nolint:nilerr // an image may deny its owner a file
		}
		defer f.Close()
		return f.Sync()
	})
	if err == nil {
		err = os.Rename(layer, p.layerDir(digest))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
