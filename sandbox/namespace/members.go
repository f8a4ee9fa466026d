//go:build linux

package namespace

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay-eval/assay/sandbox/internal/disk"
	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/internal/group"
	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// members implements group.Backend.
type members struct{ *Provider }

func (p members) Image(ctx context.Context, recipe dockerfile.Recipe, _ string) (dockerfile.Image, error) {
	return p.builder.Image(ctx, recipe)
}

func (p members) Open(ctx context.Context, m group.Member) (group.Box, error) {
	b, err := p.launch(ctx, settings{
		image: p.images.layersOf(m.Image), digest: m.Image.Digest, mounts: m.Mounts, defaults: m.Image.Config,
		place: m.Place, limits: m.Limits, strict: m.StrictLimits, run: m.Run,
	})
	if err != nil {
		return nil, fmt.Errorf("starting a sandbox: %w", err)
	}
	if _, err = b.user(ctx, b.defaults.User); err == nil && b.found&helper.HasWorkDir == 0 {
		err = dockerfile.MakeDir(ctx, b, b.defaults.WorkDir, b.defaults.User)
	}
	if err == nil && len(m.Hosts) > 0 {
		err = dockerfile.Put(ctx, b, tar.Header{Name: "/etc/hosts", Mode: 0o644}, group.HostsFile(helper.Hostname, m.Hosts))
	}
	if err != nil {
		return nil, errors.Join(err, b.Close(ctx))
	}
	b.sleepSoonInCrowd()
	return b, nil
}

// NewVolume names its folder as a sandbox's, so that the janitor and a sweep remove
// it. They read a list of cgroups at the top of such a folder, so the files lie below.
func (p members) NewVolume(_ context.Context, run string) (group.Volume, error) {
	dir := p.newDir(run)
	v := group.Volume{Source: filepath.Join(dir, "volume"), Remove: func(context.Context) error { return helper.RemoveTree(dir) }}
	return v, errors.Join(os.Mkdir(dir, 0o700), os.Mkdir(v.Source, 0o755), os.Chmod(v.Source, 0o755)) // whatever the umask
}

func (s settings) binds() (binds []helper.Bind) {
	for _, v := range s.place.Volumes {
		binds = append(binds, helper.Bind{Source: v.Source, Target: v.Target, Writable: !v.ReadOnly})
	}
	for _, m := range s.mounts {
		binds = append(binds, helper.Bind{Source: m.Source, Target: m.Target})
	}
	return binds
}

func (b *box) Idle(context.Context) (bool, error) {
	running, err := b.askIfAwake(helper.Request{Op: helper.OpRunning})
	return running == 0, err
}

func (b *box) Kill(context.Context) error {
	_, err := b.askIfAwake(helper.Request{Op: helper.OpQuiesce})
	return err
}

// DiskUsage is the same for a fork whether its parent's files were stacked or copied.
func (b *box) DiskUsage(context.Context) (int64, error) {
	b.moving.RLock()
	defer b.moving.RUnlock()
	layers := []string{filepath.Join(b.dir, helper.Upper)}
	if b.frozen != nil {
		layers[0] = b.frozen.dir
	}
	for _, layer := range b.stack {
		layers = append(layers, layer.dir)
	}
	return disk.Usage(layers...), nil
}
