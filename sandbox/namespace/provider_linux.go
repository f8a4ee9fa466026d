package namespace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace/internal/guest"
)

// Provider starts namespace sandboxes.
type Provider struct {
	dir     string
	seccomp []unix.SockFilter
	cgroups hierarchies
	host    image
	builds  sync.Map // image digest to a chan that is held while it is built

	// live holds this provider's sandboxes. A janitor process removes it when
	// lifeline closes, at the latest when this process dies.
	live     string
	lifeline io.Closer
}

// New returns a provider after starting one trial sandbox. If the host cannot
// isolate it, the error says what to change.
func New(opts Options) (*Provider, error) {
	p := &Provider{cgroups: findHierarchies()}
	var err error
	if p.dir, err = stateDir(opts.Dir); err != nil {
		return nil, fmt.Errorf("the namespace sandbox has nowhere to keep its files: set ASSAY_CACHE to a folder of yours: %w", err)
	}
	if p.seccomp, err = seccompFilter(); err != nil {
		return nil, err
	}
	if p.host, err = p.hostImage(); err != nil {
		return nil, fmt.Errorf("make the host image: %w", err)
	}
	if err := p.startJanitor(); err != nil {
		return nil, err
	}
	trial, err := p.start(context.Background(), p.host, sandbox.Spec{}, "")
	if err != nil {
		p.lifeline.Close()
		return nil, fmt.Errorf("this host cannot isolate a namespace sandbox: %w\n%s", err, p.advice())
	}
	return p, trial.Close(context.Background())
}

func stateDir(dir string) (string, error) {
	if dir = cmp.Or(dir, os.Getenv("ASSAY_CACHE")); dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(cache, "assay")
	}
	// Images may hold set-user-ID files, so no other user may reach them.
	dir, err := filepath.Abs(filepath.Join(dir, "namespace"))
	return dir, errors.Join(err, os.MkdirAll(filepath.Join(dir, "images"), 0o700), os.MkdirAll(filepath.Join(dir, "live"), 0o700))
}

func (p *Provider) advice() string {
	const or = `, or use kind = "docker".`
	var fsInfo unix.Statfs_t
	if unix.Statfs(p.dir, &fsInfo) == nil && (fsInfo.Type == unix.OVERLAYFS_SUPER_MAGIC || fsInfo.Type == unix.NFS_SUPER_MAGIC) {
		return "Set ASSAY_CACHE to a folder on a local file system that is not an overlay" + or
	}
	for _, setting := range [][3]string{
		{"kernel/apparmor_restrict_unprivileged_userns", "1\n", "0"},
		{"kernel/unprivileged_userns_clone", "0\n", "1"},
		{"user/max_user_namespaces", "0\n", "10000"},
	} {
		if value, _ := os.ReadFile("/proc/sys/" + setting[0]); string(value) == setting[1] {
			return fmt.Sprintf("Allow user namespaces with \"sudo sysctl %s=%s\"%s", setting[0], setting[2], or)
		}
	}
	return "It needs Linux 5.12 or later with user namespaces and overlayfs, which a container allows only when privileged. Run it on such a host" + or
}

func (p *Provider) startJanitor() (err error) {
	if p.live, err = os.MkdirTemp(filepath.Join(p.dir, "live"), ""); err != nil {
		return err
	}
	// A session of its own keeps it clear of signals sent to this process's group.
	cmd := &exec.Cmd{Path: selfPath, Args: []string{guest.JanitorName, p.live}, Env: []string{}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	cmd.Stdin, p.lifeline = r, w
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the sandbox janitor: %w", err)
	}
	go cmd.Wait() //nolint:errcheck // it only collects the process
	return nil
}

// Start implements [sandbox.Provider]. The sandbox is also a [sandbox.Forker]
// and a [sandbox.Describer].
func (p *Provider) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	img, err := p.image(ctx, spec)
	if err != nil {
		return nil, err
	}
	b, err := p.start(ctx, img, spec, "")
	if err != nil {
		return nil, err
	}
	if user := b.config.User; user != "" {
		// No program has this name, so it checks the user and runs nothing.
		if _, err := b.Exec(ctx, sandbox.Command{Args: []string{""}}); err != nil {
			return nil, errors.Join(err, b.Close(ctx))
		}
	}
	return b, nil
}

// label starts the name of each of a run's sandboxes.
func label(run string) string { return fmt.Sprintf("%.8x-", sha256.Sum256([]byte(run))) }

// Sweep implements [sandbox.Sweeper]. It finds something only if the janitor was
// killed too, since processes end with their owner and the janitor removes files.
func (p *Provider) Sweep(_ context.Context, run string) error {
	live := filepath.Join(p.dir, "live")
	leftovers, err := fs.Glob(os.DirFS(live), "*/"+label(run)+"*")
	for _, name := range leftovers {
		err = errors.Join(err, guest.Remove(filepath.Join(live, name)))
	}
	return err
}
