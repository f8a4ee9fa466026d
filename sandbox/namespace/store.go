//go:build linux

package namespace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/internal/group"
	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// layers is an image on disk. A layer's folder 0 holds files of the root, and
// its folder i those of the mount over host[i-1].
type layers struct {
	dirs []string // topmost first
	host []string // the host's folders that show through
}

func (l *layers) under(dir string) *layers {
	return &layers{append([]string{dir}, l.dirs...), l.host}
}

func (l *layers) mounts(top string) []helper.Mount {
	mounts := []helper.Mount{{Target: "/", Lower: []string{top}}}
	for _, dir := range l.host {
		mounts = append(mounts, helper.Mount{Target: dir})
	}
	for i := range mounts {
		m := &mounts[i]
		for _, dir := range l.dirs {
			m.Lower = append(m.Lower, filepath.Join(dir, strconv.Itoa(i)))
		}
		if i > 0 {
			m.Lower = append(m.Lower, m.Target)
		}
	}
	return mounts
}

// A store caches layers by digest. Each appears by one rename, so processes can
// share the cache without a lock. It is the back end of Dockerfile builds.
type store struct {
	provider *Provider
	dir      string
	known    sync.Map // digest to *layers
}

func (s *store) path(digest string) string {
	return filepath.Join(s.dir, "layers", strings.ReplaceAll(digest, ":", "-"))
}

func (s *store) layersOf(image dockerfile.Image) *layers {
	l, _ := s.known.Load(image.Digest)
	return l.(*layers)
}

// load notes an image, and reports whether its top layer is in the cache. The
// layer's time says when it was last used, to within a minute.
func (s *store) load(base *layers, digest string) (bool, error) {
	s.known.Store(digest, base.under(s.path(digest)))
	info, err := os.Stat(s.path(digest))
	if err == nil && time.Since(info.ModTime()) > time.Minute {
		err = os.Chtimes(s.path(digest), time.Time{}, time.Now())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// publish moves a finished layer into the cache, unless another process has.
func (s *store) publish(dir, digest string) error {
	if err := os.Rename(dir, s.path(digest)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (s *store) Pull(ctx context.Context, ref string) (dockerfile.Image, error) {
	switch ref {
	case sandbox.HostImage:
		return s.hostImage()
	case "scratch":
		const empty = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
		s.known.Store(empty, &layers{})
		return dockerfile.Image{Digest: empty}, nil
	}
	return s.pullImage(ctx, ref)
}

func (s *store) Has(_ context.Context, base, result dockerfile.Image) (bool, error) {
	return s.load(s.layersOf(base), result.Digest)
}

func (s *store) Open(ctx context.Context, image dockerfile.Image, network bool) (dockerfile.Workspace, error) {
	b, err := s.provider.launch(ctx, settings{image: s.layersOf(image), place: group.Place{Network: network}, building: true})
	if err != nil {
		return nil, err
	}
	return workspace{b}, nil
}

// A workspace is a sandbox whose upper layer can join the cache.
type workspace struct{ *box }

func (w workspace) Commit(_ context.Context, result dockerfile.Image) error {
	w.stop()
	upper := filepath.Join(w.dir, helper.Upper)
	if err := flush(upper); err != nil {
		return err
	}
	return w.provider.images.publish(upper, result.Digest)
}

// flush starts writing a layer to disk, so that a power cut is unlikely to leave empty
// files in the cache. Syncing the whole file system would wait for other programs.
func flush(dir string) error {
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
				defer unix.Close(fd)
				return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE)
			}
		}
		return nil
	})
}

// writeNetworkLayers writes the layers that lie over every image: mount points,
// and the files by which names are resolved.
func (p *Provider) writeNetworkLayers() error {
	resolver, _ := os.ReadFile("/etc/resolv.conf") // a host without one has no DNS to share
	for i, resolver := range []string{"", string(resolver)} {
		t := tree{}
		t.dirs("/dev", "/proc")
		t.file("/etc/hostname", helper.Hostname+"\n")
		t.file("/etc/hosts", group.HostsFile(helper.Hostname, nil))
		t.file("/etc/resolv.conf", resolver)
		dir := filepath.Join(p.session.dir, ".network"+strconv.Itoa(i))
		if err := t.write(dir, nil); err != nil {
			return err
		}
		p.network[i] = filepath.Join(dir, "0")
	}
	return nil
}
