//go:build linux

package namespace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/assay-eval/assay/internal/errkind"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/internal/group"
)

var errProviderClosed = errors.New("the sandbox provider is closed")

// A Provider starts sandboxes. It is safe for concurrent use.
type Provider struct {
	images  *store
	builder dockerfile.Builder
	groups  group.Provider
	session *session
	helpers helpers
	seccomp string
	room    func() int // its Capacity, as first read
	network [2]string  // the top layer without, and with, network access

	starts, commands, closes, warmings turns

	serial atomic.Int64
	boxes  sync.Map // the open sandboxes, as keys

	launching sync.RWMutex // read-locked until a new sandbox is in boxes
	closed    bool
}

// New returns a Provider, having checked that this host can isolate. If it
// cannot, the error says what to change.
func New(opts Options) (*Provider, error) {
	dir, err := stateDir(opts.Dir)
	if err != nil {
		return nil, fmt.Errorf("namespace sandbox: %w; set ASSAY_CACHE to a folder of your own on a local disk", err)
	}
	p := &Provider{
		starts: newTurns(2, 250*time.Millisecond), commands: newTurns(3, 25*time.Millisecond),
		closes: newTurns(8, 250*time.Millisecond), warmings: newTurns(2, 250*time.Millisecond),
	}
	p.images = &store{provider: p, dir: dir}
	p.builder.Backend, p.groups.Backend = p.images, members{p}
	if p.helpers.users, err = readIDMaps(); err != nil {
		return nil, err
	}
	if p.seccomp, err = seccompFilter(); err != nil {
		return nil, err
	}
	if p.session, err = newSession(dir, p.helpers.users); err != nil {
		return nil, err
	}
	p.helpers.janitor, p.helpers.idle = p.session.janitor, map[bool][]*resident{}
	p.helpers.crowd, p.helpers.linger = crowd, linger
	p.room = sync.OnceValue(func() int {
		sandboxes, _ := p.Capacity()
		return sandboxes
	})
	if err := p.probe(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Provider) probe() error {
	if err := p.writeNetworkLayers(); err != nil {
		return err
	}
	b, err := p.launch(context.Background(), settings{image: &layers{}})
	if err != nil {
		return unavailable(err)
	}
	return b.Close(context.Background())
}

func unavailable(err error) error {
	return errkind.Mark(sandbox.ErrUnavailable, fmt.Errorf("this host cannot isolate a namespace sandbox: %w; %s, or use the sandbox kind \"docker\"", err, remedy(err)))
}

const cacheRemedy = "set ASSAY_CACHE to a folder on ext4, XFS or Btrfs"

// remedy names the usual cure for a failure to start an empty sandbox.
func remedy(err error) string {
	if errors.Is(err, errNoJanitor) {
		return "build this program so that it can start with an empty environment and from any path, as CGO_ENABLED=0 does"
	}
	if restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); string(restricted) == "1\n" && os.Geteuid() != 0 {
		return "run sysctl kernel.apparmor_restrict_unprivileged_userns=0, or give this program an AppArmor profile that allows userns"
	}
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOSYS) {
		return "use Linux 5.12 or later, and " + cacheRemedy
	}
	return "allow user namespaces (sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1; a container must be privileged) on Linux 5.12 or later"
}

// Start implements [sandbox.Provider].
func (p *Provider) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	p.launching.RLock()
	closed := p.closed
	p.launching.RUnlock()
	if closed {
		return nil, errProviderClosed
	}
	return p.groups.Start(ctx, spec)
}

// Warm implements [sandbox.Warmer]. It starts a helper.
func (p *Provider) Warm(ctx context.Context) {
	endTurn, err := p.warmings.take(ctx)
	if err != nil {
		return
	}
	defer endTurn()
	p.launching.RLock()
	defer p.launching.RUnlock()
	if !p.closed {
		p.helpers.addIdle(min(p.room(), p.helpers.crowd))
	}
}

// Sweep implements [sandbox.Sweeper]. It closes this Provider's sandboxes of
// the run and removes those of processes that have died. Sandboxes of other
// live Providers are not leftovers, and stay.
func (p *Provider) Sweep(ctx context.Context, run string) error {
	if run == "" {
		return errors.New("sweeping sandboxes needs the label of a run")
	}
	return errors.Join(p.groups.CloseAll(ctx, run), p.closeBoxes(ctx, func(b *box) bool { return b.run == run }), p.session.sweep(run))
}

// Close closes every sandbox and ends the Provider's own processes.
// Exiting without it leaves nothing behind either. Cached images stay.
func (p *Provider) Close() error {
	p.launching.Lock()
	p.closed = true
	p.launching.Unlock()
	p.helpers.close()
	ctx := context.Background()
	return errors.Join(p.groups.CloseAll(ctx, ""), p.closeBoxes(ctx, func(*box) bool { return true }), p.session.close())
}

func (p *Provider) closeBoxes(ctx context.Context, match func(*box) bool) (err error) {
	for key := range p.boxes.Range {
		if b := key.(*box); match(b) {
			err = errors.Join(err, b.Close(ctx))
		}
	}
	return err
}
