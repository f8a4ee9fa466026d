package temporal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/singleflight"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// A workspace is a worker's own folder, with the tasks and sandboxes that go with it.
// Its sandboxes carry the folder's label and not a run's, which other workers on
// the machine share. Whoever takes the folder next removes what is left of them.
type workspace struct {
	label    string
	tasks    string // the folder of unpacked packages
	evidence string
	lock     *flock.Flock
	store    *store
	backends experiment.Backends
	log      *slog.Logger

	loading singleflight.Group
	loaded  sync.Map // *task.Task, by folder

	mu        sync.Mutex
	providers map[string]sandbox.Provider
}

// openWorkspace takes the first folder that no living worker has.
func openWorkspace(opts WorkOptions, s *store, log *slog.Logger) (*workspace, error) {
	root, err := workspaceRoot(opts.Dir)
	if err != nil {
		return nil, fmt.Errorf("the worker has nowhere to keep its files: set ASSAY_CACHE to a folder of yours: %w", err)
	}
	host, _ := os.Hostname() // machines may share a folder or a container daemon
	for n := 0; ; n++ {
		dir := filepath.Join(root, strconv.Itoa(n))
		w := &workspace{
			label: "worker" + schema.Digest([]byte(host+dir)).Short(), lock: flock.New(dir + ".lock"),
			tasks: filepath.Join(dir, "tasks"), evidence: filepath.Join(dir, "preflight"),
			store: s, backends: opts.Backends, log: log, providers: map[string]sandbox.Provider{},
		}
		if free, err := w.lock.TryLock(); err != nil {
			return nil, err
		} else if free {
			return w, nil
		}
	}
}

func workspaceRoot(dir string) (string, error) {
	if cache := os.Getenv("ASSAY_CACHE"); dir == "" && cache != "" {
		dir = filepath.Join(cache, "workers")
	} else if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(cache, "assay", "workers")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func (w *workspace) close() {
	failures := []error{os.RemoveAll(w.tasks)}
	for _, provider := range w.providers {
		if closer, ok := provider.(io.Closer); ok {
			failures = append(failures, closer.Close())
		}
	}
	if err := errors.Join(append(failures, w.lock.Close())...); err != nil {
		w.log.Warn("the worker could not clear up", "error", err)
	}
}

// orderKey finds, in an attempt's context, the order that names its package.
type orderKey struct{}

func (w *workspace) local(log *slog.Logger) *experiment.Local {
	local := &experiment.Local{Backends: w.backends, Logger: log}
	local.Tasks = func(ctx context.Context, _ schema.Task) (*task.Task, error) {
		o, _ := ctx.Value(orderKey{}).(order)
		return w.task(ctx, o)
	}
	if w.backends.Sandboxes != nil {
		local.Sandboxes = w.sandboxes
	}
	return local
}

// task returns the order's task, which it fetches once.
func (w *workspace) task(ctx context.Context, o order) (*task.Task, error) {
	if !filepath.IsLocal(o.Task) || filepath.Base(o.Task) != o.Task {
		return nil, fmt.Errorf("%q cannot be the name of a task's folder", o.Task)
	}
	dir := filepath.Join(w.tasks, filepath.Base(key(o.Package)), o.Task)
	t, err, _ := w.loading.Do(dir, func() (any, error) {
		if t, ok := w.loaded.Load(dir); ok {
			return t, nil
		}
		t, err := w.store.getTask(context.WithoutCancel(ctx), o.Package, dir) // others may be waiting for it
		if err == nil {
			w.loaded.Store(dir, t)
		}
		return t, err
	})
	if err != nil {
		return nil, err
	}
	return t.(*task.Task), nil
}

// sandboxes opens each kind of back end once, and removes its leftovers.
func (w *workspace) sandboxes(ctx context.Context, kind string) (sandbox.Provider, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if provider := w.providers[kind]; provider != nil {
		return provider, nil
	}
	provider, err := w.backends.Sandboxes(ctx, kind)
	if err != nil {
		return nil, err
	}
	// Two names may lead to one back end, whose sandboxes are by now alive.
	if sweeper, ok := provider.(sandbox.Sweeper); ok && len(w.providers) == 0 {
		if err := sweeper.Sweep(ctx, w.label); err != nil {
			w.log.Warn("the sandboxes that an earlier worker left behind could not all be removed", "error", err)
		}
	}
	w.providers[kind] = provider
	return provider, nil
}
