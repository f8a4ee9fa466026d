//go:build linux

package namespace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

var errNoJanitor = errors.New("lost contact with the process " + helper.JanitorName)

// launch starts a sandbox, from a copy of the upper layer clone if that is set.
func (p *Provider) launch(ctx context.Context, s settings, clone string) (*box, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p.launching.RLock()
	defer p.launching.RUnlock()
	if p.closed {
		return nil, errProviderClosed
	}
	b := &box{settings: s, provider: p}
	b.dir = filepath.Join(p.session.dir, label(s.run)+strconv.FormatInt(p.serial.Add(1), 10))
	if err := os.Mkdir(b.dir, 0o700); err != nil {
		return nil, err
	}
	top := p.network[0]
	if s.network {
		top = p.network[1]
	}
	setup := &helper.Setup{Dir: b.dir, Clone: clone, Mounts: s.image.mounts(top), Network: s.network, Seccomp: p.seccomp, WorkDir: s.defaults.WorkDir}
	err := b.limit(setup)
	if err == nil {
		err = b.startHelper()
	}
	if err == nil {
		err = b.configure(ctx, setup)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close(ctx))
	}
	p.boxes.Store(b, nil)
	return b, nil
}

func (b *box) startHelper() error {
	control, remote, err := socketPair()
	if err != nil {
		return err
	}
	b.control = control
	conn, users := helper.NewConn(control), b.provider.users
	err = conn.Send(&helper.Launch{Network: b.network, UIDs: users.uids, GIDs: users.gids, SetGroups: users.many})
	if err == nil {
		err = pass(b.provider.session.janitor, remote)
	}
	_ = unix.Close(remote)
	var reply helper.Reply
	if err == nil {
		err = conn.Receive(&reply)
	}
	if err != nil {
		return fmt.Errorf("%w: %s", errNoJanitor, err.Error())
	}
	if err := reply.Err(); err != nil {
		return fmt.Errorf("creating namespaces: %w", err)
	}
	b.process, err = os.FindProcess(reply.Value)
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
	b.hadWorkDir = reply.Value == 1
	return reply.Err()
}
