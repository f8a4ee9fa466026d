//go:build linux

package namespace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/internal/group"
	"github.com/assay-eval/assay/sandbox/internal/listeners"
	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

var errClosed = errors.New("the sandbox is closed")

// patience is how long a helper may take over what cannot be cancelled.
const patience = 30 * time.Second

// settings is what a fork inherits.
type settings struct {
	image    *layers
	digest   string
	defaults dockerfile.Config
	mounts   []sandbox.Mount
	place    group.Place
	limits   sandbox.Limits
	strict   bool
	run      string
	building bool // its upper layer is to join the cache
}

// A box is the host's handle on one sandbox.
type box struct {
	settings
	provider *Provider
	dir      string
	enforced sandbox.Limits
	setup    helper.Setup // by which it wakes
	found    int          // the answer to its last Setup
	stack    []*frozen    // between its upper layer and its image, topmost first

	listeners listeners.Set
	shared    atomic.Bool // the host or another sandbox has a hold on its network

	commands atomic.Int64
	calls    atomic.Int64 // under way
	stopped  atomic.Bool
	stopOnce sync.Once

	// The locks are taken in this order.
	files  sync.Mutex // held while the upper layer is copied or removed
	paused bool       // by Pause

	mu      sync.Mutex
	helper  *resident
	control *os.File
	made    int         // calls
	lull    *time.Timer // puts it to sleep in a crowd
	asleep  bool
	broken  error // why it cannot wake

	moving sync.RWMutex // read-locked to keep the upper layer where it is
	frozen *frozen      // the upper layer, while it sleeps
}

func (b *box) Describe() sandbox.Info {
	return sandbox.Info{Kind: "namespace", ImageDigest: b.digest, WorkDir: b.defaults.WorkDir, Network: b.place.Network, Enforced: b.enforced}
}

func (b *box) Pause(context.Context) error  { return b.setPaused(helper.OpPause) }
func (b *box) Resume(context.Context) error { return b.setPaused(helper.OpResume) }

func (b *box) setPaused(op helper.Op) error {
	b.files.Lock()
	defer b.files.Unlock()
	b.paused = op == helper.OpPause
	_, err := b.askIfAwake(helper.Request{Op: op})
	return err
}

// Quiesce kills every process and removes the files, as the verifier otherwise
// has a shell do before it grades in place.
func (b *box) Quiesce(files ...string) error {
	return b.order(helper.Request{Op: helper.OpQuiesce, Args: files})
}

// stop kills the helper, and with it every process.
func (b *box) stop() { b.end(false) }

// end returns when every process has gone. A helper is spared only between
// calls, so that one under way fails and is not taken for a killed command. One
// whose network is shared never is: another may still hold a socket there, which
// the next sandbox could reach.
func (b *box) end(spare bool) {
	b.stopOnce.Do(func() {
		b.stopped.Store(true)
		b.listeners.Close()
		b.mu.Lock()
		defer b.mu.Unlock()
		if spare && !b.asleep && b.calls.Load() == 0 && !b.shared.Load() && b.provider.helpers.open() {
			_ = b.control.Close() // which has the helper clear up
			b.provider.helpers.retire(b.helper)
			return
		}
		if b.helper != nil {
			b.helper.kill()
		}
		_ = b.control.Close()
	})
}

// Close takes turns with others, since each holds a thread while it waits for the kernel.
func (b *box) Close(ctx context.Context) error {
	endTurn, _ := b.provider.closes.take(context.WithoutCancel(ctx)) // fails only with its context
	defer endTurn()
	b.end(true)
	b.files.Lock()
	defer b.files.Unlock()
	b.provider.boxes.Delete(b)
	return errors.Join(helper.RemoveSandbox(b.dir), b.releaseLayers())
}

// A call is one exchange with the helper, on a socket of its own.
type call struct {
	*helper.Conn
	close func()
}

// call sends a request, along with the streams of a command.
func (b *box) call(req *helper.Request, streams ...int) (*call, error) {
	control, err := b.beginCall()
	if err != nil {
		return nil, err
	}
	socket, remote, err := socketPair()
	if err != nil {
		b.calls.Add(-1)
		return nil, withLimit(err)
	}
	c := &call{helper.NewConn(socket), sync.OnceFunc(func() {
		_ = socket.Close()
		if b.calls.Add(-1) == 0 && req.Op != helper.OpOnlyFiles {
			b.sleepSoonInCrowd()
		}
	})}
	err = pass(control, append([]int{remote}, streams...)...)
	_ = unix.Close(remote)
	if err == nil {
		err = c.Send(req)
	}
	if err != nil {
		c.close()
		return nil, b.lost(err)
	}
	return c, nil
}

// beginCall wakes the sandbox, counts a call, and returns the control socket.
func (b *box) beginCall() (*os.File, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.wake(); err != nil {
		return nil, err
	}
	b.made++
	b.calls.Add(1)
	return b.control, nil
}

// lost explains a broken connection.
func (b *box) lost(err error) error {
	if b.stopped.Load() {
		return errClosed
	}
	return fmt.Errorf("lost contact with the sandbox: %s", withLimit(err).Error()) // not to be taken for the caller's own EOF
}

func (b *box) reply(c *call) (exitCode int, err error) {
	var reply helper.Reply
	if err := c.Receive(&reply); err != nil {
		return 0, b.lost(err)
	}
	return reply.Value, reply.Err()
}

// order makes a request that must be carried out whatever becomes of the
// caller's context. A helper that does not answer is killed.
func (b *box) order(req helper.Request, streams ...int) error {
	_, err := b.ask(req, streams...)
	return err
}

// ask is order, and returns the reply's value.
func (b *box) ask(req helper.Request, streams ...int) (int, error) {
	c, err := b.call(&req, streams...)
	if err != nil {
		return 0, err
	}
	defer c.close()
	defer time.AfterFunc(patience, b.stop).Stop()
	return b.reply(c)
}

// exchange makes a request and runs talk, until ctx ends.
func (b *box) exchange(ctx context.Context, op helper.Op, path string, talk func(*call) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := b.call(&helper.Request{Op: op, Path: dockerfile.Resolve("/", path)})
	if err != nil {
		return err
	}
	defer c.close()
	defer context.AfterFunc(ctx, c.close)()
	// A helper that refuses what it is sent hangs up, and its reply says why.
	if err = talk(c); err == nil || errors.Is(err, unix.EPIPE) && op != helper.OpGet {
		_, refusal := b.reply(c)
		err = cmp.Or(refusal, err)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}
