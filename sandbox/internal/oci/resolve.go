// Package oci reads container images with no daemon: from a registry, an OCI
// layout or an archive written by docker save.
package oci

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// A Source is an image that has been found, but not yet read.
type Source struct {
	// Digest is that of the manifest or index, by which a registry serves the
	// image. An archive has neither, so there it is the image's ID.
	Digest string

	// Image opens the image for this machine's processor.
	Image func() (v1.Image, error)
}

// Resolve finds "oci:FOLDER[:TAG]", "docker-archive:FILE[:TAG]" or a reference
// in a registry. One pinned by digest needs no request until it is opened.
func Resolve(ctx context.Context, ref string) (Source, error) {
	scheme, rest, _ := strings.Cut(ref, ":")
	path, tag := rest, ""
	if _, err := os.Stat(rest); (scheme == "oci" || scheme == "docker-archive") && err != nil {
		path, tag, _ = strings.Cut(rest, ":")
	}
	switch scheme {
	case "oci":
		return fromLayout(path, tag)
	case "docker-archive":
		return fromArchive(path, tag)
	}
	return fromRegistry(ctx, ref)
}

func fromRegistry(ctx context.Context, text string) (Source, error) {
	ref, err := name.ParseReference(text)
	if err != nil {
		return Source{}, err
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithPlatform(platform)}
	pinned, ok := ref.(name.Digest)
	if !ok {
		// HEAD does not count against pull quotas, but only GET explains a refusal.
		found, err := remote.Head(ref, options...)
		if err != nil {
			full, err := remote.Get(ref, options...)
			if err != nil {
				return Source{}, err
			}
			found = &full.Descriptor
		}
		pinned = ref.Context().Digest(found.Digest.String())
	}
	return Source{pinned.DigestStr(), func() (v1.Image, error) { return remote.Image(pinned, options...) }}, nil
}

func fromLayout(dir, tag string) (Source, error) {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return Source{}, err
	}
	image, err := choose(index, tag, 0)
	if err != nil {
		return Source{}, err
	}
	digest, err := image.Digest()
	return Source{digest.String(), func() (v1.Image, error) { return image, nil }}, err
}

// choose returns the one image of an index that has this tag and runs here.
func choose(index v1.ImageIndex, tag string, depth int) (v1.Image, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var fit []v1.Descriptor
	var tags []string
	for _, d := range manifest.Manifests {
		named := d.Annotations["org.opencontainers.image.ref.name"]
		tags = append(tags, named)
		if (tag == "" || named == tag) && (d.Platform == nil || d.Platform.Satisfies(platform)) {
			fit = append(fit, d)
		}
	}
	fit = slices.CompactFunc(fit, func(a, b v1.Descriptor) bool { return a.Digest == b.Digest })
	switch {
	case len(fit) != 1:
		return nil, fmt.Errorf("the layout has %d such images for %s, not one; add :TAG to its path, from %q", len(fit), platform, tags)
	case !fit[0].MediaType.IsIndex():
		return index.Image(fit[0].Digest)
	case depth == 8:
		return nil, errors.New("the layout's indexes are nested more than 8 deep")
	}
	if index, err = index.ImageIndex(fit[0].Digest); err != nil {
		return nil, err
	}
	return choose(index, "", depth+1)
}

func fromArchive(path, tag string) (Source, error) {
	var want *name.Tag
	if tag != "" {
		parsed, err := name.NewTag(tag)
		if err != nil {
			return Source{}, err
		}
		want = &parsed
	}
	image, err := tarball.Image(func() (io.ReadCloser, error) { return openArchive(path) }, want)
	if err != nil {
		return Source{}, err
	}
	id, err := image.ConfigName()
	return Source{id.String(), func() (v1.Image, error) { return image, nil }}, err
}

func openArchive(path string) (io.ReadCloser, error) {
	f, err := os.Open(path)
	if err != nil || !strings.HasSuffix(path, "gz") {
		return f, err
	}
	r, err := gzip.NewReader(f)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{r, f}, nil
}
