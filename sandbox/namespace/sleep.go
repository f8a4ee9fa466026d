//go:build linux

package namespace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// sleep unmounts a sandbox that holds nothing but files, and freezes its upper layer.
// Its next call wakes it. The caller holds b.files.
func (b *box) sleep() error {
	b.mu.Lock()
	needless, before := b.asleep || b.calls.Load() > 0, b.made
	b.mu.Unlock()
	// Volumes are copied to a fork through the sandbox, which would wake it at once.
	if needless || len(b.place.Volumes) > 0 {
		return nil
	}
	lastPID, err := b.ask(helper.Request{Op: helper.OpOnlyFiles})
	if err != nil || lastPID == 0 {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.made != before+1 || b.stopped.Load() {
		return nil // the answer may be out of date
	}
	b.asleep, b.setup.LastPID = true, lastPID
	if err := b.freeze(); err != nil {
		b.broken = fmt.Errorf("unmounting the sandbox: %w", err)
	}
	return b.broken
}

// lull is longer than the gaps between the calls of one piece of work, and shorter than
// a model's reply.
const lull = 100 * time.Millisecond

// sleepSoonInCrowd has the sandbox give up its helper unless another call follows, if
// many are in service. Thousands of sandboxes then need only the helpers of those at work.
func (b *box) sleepSoonInCrowd() {
	h := &b.provider.helpers
	// One with a shared network keeps its helper anyway.
	if b.building || b.shared.Load() || h.serving() <= h.crowd {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lull != nil {
		b.lull.Reset(lull)
		return
	}
	b.lull = time.AfterFunc(lull, func() {
		b.files.Lock()
		defer b.files.Unlock()
		if h.serving() > h.crowd {
			_ = b.sleep() // the next call meets the same fault
		}
	})
}

func (b *box) freeze() error {
	_ = b.control.Close() // which has the helper clear up
	if !b.shared.Load() {
		b.provider.helpers.retire(b.helper)
		b.helper = nil
	} else if _, err := b.helper.cleared(patience); err != nil { // it stays, for its network
		return b.lost(err)
	}
	b.moving.Lock()
	defer b.moving.Unlock()
	layer := &frozen{dir: b.provider.newDir(b.run)}
	if err := os.Rename(filepath.Join(b.dir, helper.Upper), layer.dir); err != nil {
		return err
	}
	b.frozen = layer.hold()
	return nil
}

// holdFrozen returns the upper layer of a sandbox that sleeps, and otherwise nil.
func (b *box) holdFrozen() *frozen {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.frozen == nil || b.stopped.Load() {
		return nil
	}
	return b.frozen.hold()
}

// wake returns once the sandbox can take a call. The caller holds b.mu.
func (b *box) wake() error {
	if b.stopped.Load() {
		return errClosed
	}
	if b.asleep && b.broken == nil {
		if err := b.thaw(); err != nil {
			b.broken = fmt.Errorf("mounting the sandbox again: %w", withLimit(err))
		}
		b.asleep = b.broken != nil
	}
	return b.broken
}

// thaw mounts the sandbox on the very files that it had or, while a fork still lies
// on those, on a copy. So it gains no layer, however often it is forked.
func (b *box) thaw() error {
	b.moving.Lock()
	defer b.moving.Unlock()
	setup, layer := b.setup, b.frozen
	b.frozen = nil
	if layer.users.Load() > 1 {
		setup.Clone = layer.dir
	} else if err := os.Rename(layer.dir, filepath.Join(b.dir, helper.Upper)); err != nil {
		return errors.Join(err, layer.release())
	}
	err := b.startHelper()
	if err == nil {
		err = b.configure(context.Background(), &setup)
	}
	return errors.Join(err, layer.release())
}

// askIfAwake is ask for what concerns processes, of which a sleeping sandbox has none.
func (b *box) askIfAwake(req helper.Request) (int, error) {
	b.mu.Lock()
	asleep := b.asleep && b.broken == nil && !b.stopped.Load()
	b.mu.Unlock()
	if asleep {
		return 0, nil
	}
	return b.ask(req)
}
