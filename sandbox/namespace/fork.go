//go:build linux

package namespace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/assay-eval/assay/sandbox/internal/group"
	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// maxStack bounds the layers that forks of forks pile up. Each slows the search for a
// file, and all their names must fit in one page of mount options.
const maxStack = 16

// A frozen layer is the upper layer of a sandbox that has gone to sleep. Overlayfs
// allows no change to a layer that lies under a mount, so nothing writes to it while it
// has a second user. Its folder is named as a sandbox's, for the janitor and for sweeps.
type frozen struct {
	dir   string
	users atomic.Int64
}

func (f *frozen) hold() *frozen {
	f.users.Add(1)
	return f
}

func (f *frozen) release() error {
	if f.users.Add(-1) > 0 {
		return nil
	}
	return helper.RemoveTree(f.dir)
}

// An origin is the files that a fork starts from.
type origin struct {
	upper  string
	frozen *frozen   // upper again, if nothing can change it
	stack  []*frozen // between upper and the image
}

// Clone gives the fork the files of one moment. A sandbox that holds nothing else goes
// to sleep, so that the fork can have its helper and need not copy much. Any other is
// paused while it is copied.
func (b *box) Clone(ctx context.Context, place group.Place) (group.Box, error) {
	endTurn, err := b.provider.starts.take(ctx)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	b.files.Lock()
	defer b.files.Unlock()
	if place.Join == nil { // or else it is about to be asked for its network
		if err := b.sleep(); err != nil {
			return nil, err
		}
	}
	from := origin{filepath.Join(b.dir, helper.Upper), b.holdFrozen(), b.stack}
	finish := func() error { return b.signalUnlessPaused(helper.OpResume) }
	if from.frozen != nil {
		from.upper, finish = from.frozen.dir, from.frozen.release
	} else if err := b.signalUnlessPaused(helper.OpPause); err != nil {
		return nil, err
	}
	s := b.settings
	s.place = place
	fork, err := b.provider.launchNow(ctx, s, from)
	finished := finish()
	if err != nil {
		return nil, fmt.Errorf("forking the sandbox: %w", err)
	}
	if finished != nil {
		return nil, errors.Join(finished, fork.Close(ctx))
	}
	return fork, nil
}

func (b *box) signalUnlessPaused(op helper.Op) error {
	if b.paused && !b.stopped.Load() {
		return nil
	}
	return b.order(helper.Request{Op: op})
}

// releaseLayers lets go of the frozen layers of a sandbox that has ended.
func (b *box) releaseLayers() (err error) {
	b.moving.Lock()
	defer b.moving.Unlock()
	for _, layer := range b.stack {
		err = errors.Join(err, layer.release())
	}
	if b.frozen != nil {
		err = errors.Join(err, b.frozen.release())
	}
	b.stack, b.frozen = nil, nil
	return err
}
