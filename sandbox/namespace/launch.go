//go:build linux

package namespace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// launch starts a sandbox when its turn comes.
func (p *Provider) launch(ctx context.Context, s settings) (*box, error) {
	endTurn, err := p.starts.take(ctx)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	return p.launchNow(ctx, s, origin{})
}

func (p *Provider) launchNow(ctx context.Context, s settings, from origin) (*box, error) {
	p.launching.RLock()
	defer p.launching.RUnlock()
	if p.closed {
		return nil, errProviderClosed
	}
	b := &box{settings: s, provider: p, dir: p.newDir(s.run)}
	if err := os.Mkdir(b.dir, 0o700); err != nil {
		return nil, err
	}
	top := p.network[0]
	if s.place.Network {
		top = p.network[1]
	}
	b.setup = helper.Setup{
		Dir: b.dir, Mounts: s.image.mounts(top), Binds: s.binds(), WorkDir: s.defaults.WorkDir,
		Network: s.place.Network || s.place.Join != nil, Seccomp: p.seccomp,
	}
	for _, layer := range slices.Backward(from.stack) {
		b.lieOn(layer)
	}
	err := b.limit(&b.setup)
	if err == nil {
		err = b.startHelper()
	}
	if err == nil {
		first := b.setup
		first.Clone, first.MayStack = from.upper, from.frozen != nil && len(from.stack) < maxStack
		err = b.configure(ctx, &first)
	}
	if err != nil {
		b.stop()
		return nil, errors.Join(withLimit(err), b.Close(ctx))
	}
	if b.found&helper.Stacked != 0 {
		b.lieOn(from.frozen)
	}
	p.boxes.Store(b, nil)
	return b, nil
}

func (b *box) lieOn(layer *frozen) {
	b.stack, b.setup.Mounts = slices.Insert(b.stack, 0, layer.hold()), helper.Stack(b.setup.Mounts, layer.dir)
}

func (p *Provider) newDir(run string) string {
	return filepath.Join(p.session.dir, label(run)+strconv.FormatInt(p.serial.Add(1), 10))
}

func (b *box) startHelper() error {
	control, remote, err := socketPair()
	if err != nil {
		return err
	}
	defer unix.Close(remote)
	b.control = control
	if b.helper != nil { // kept while the sandbox slept
		return b.helper.serve(remote)
	}
	var joined *os.File
	if peer, ok := b.place.Join.(*box); ok && !b.place.Network {
		b.shared.Store(true)
		if joined, err = peer.share(helper.OpNetwork); err != nil {
			return fmt.Errorf("joining another sandbox's network: %w", err)
		}
		defer joined.Close()
	}
	b.helper, err = b.provider.helpers.assign(remote, b.place.Network, joined)
	return err
}

func (b *box) configure(ctx context.Context, setup *helper.Setup) error {
	stop := context.AfterFunc(ctx, func() { _ = b.control.Close() })
	conn := helper.NewConn(b.control)
	var reply helper.Reply
	err := conn.Send(setup)
	if err == nil {
		err = conn.Receive(&reply)
	}
	if !stop() {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("the sandbox's first process ended while starting: %w", err)
	}
	b.found = reply.Value
	return reply.Err()
}
