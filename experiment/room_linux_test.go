package experiment_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/sandbox"
)

// cramped is a provider on a host that has room for one sandbox.
type cramped struct {
	sandbox.Provider
	open     atomic.Int64
	overfull atomic.Bool
}

func (*cramped) Capacity() (int, string) { return 1, "the limit on widgets is 8" }

func (c *cramped) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if c.open.Add(1) > 1 {
		c.overfull.Store(true)
	}
	box, err := c.Provider.Start(ctx, spec)
	return countedBox{box, box.(sandbox.Forker), c}, err
}

type countedBox struct {
	sandbox.Sandbox
	sandbox.Forker
	host *cramped
}

func (b countedBox) Close(ctx context.Context) error {
	defer b.host.open.Add(-1)
	return b.Sandbox.Close(ctx)
}

func TestWorkersWaitForRoomOnTheHost(t *testing.T) {
	l, host := newLab(t, 1), &cramped{Provider: tasktest.Sandboxes(t).Provider}
	p := newProvider(t, solve, func(context.Context) {})
	opts := localOptions(l)
	opts.Backends.Sandboxes = func(context.Context, string) (sandbox.Provider, error) { return host, nil }
	got, err := l.try(t.Context(), "workers = 4\nreplicates = 4\npreflight = false"+onHost+model("cheap", p.at()), opts)
	l.must(err)
	if got.Done != 4 || got.Attempts != 4 || host.overfull.Load() {
		t.Errorf("two sandboxes at once: %t; %+v", host.overfull.Load(), got)
	}
	log, err := os.ReadFile(filepath.Join(l.out, "run.log"))
	l.must(err)
	if n := strings.Count(string(log), "the others wait: the limit on widgets is 8"); n != 1 {
		t.Errorf("the limit is named %d times in:\n%s", n, log)
	}
}

// warming is a provider that reports each hint.
type warming struct {
	sandbox.Provider
	hints chan struct{}
}

func (w warming) Warm(context.Context) { w.hints <- struct{}{} }

func TestHostIsWarmedWhileTheFirstReplyIsAwaited(t *testing.T) {
	l, host := newLab(t, 1), warming{tasktest.Sandboxes(t).Provider, make(chan struct{}, 4)}
	var first sync.Once
	p := newProvider(t, solve, func(context.Context) {
		first.Do(func() {
			for i := range 3 {
				select {
				case <-host.hints:
				case <-time.After(time.Minute):
					t.Errorf("%d of the 3 attempts that wait gave a hint", i)
					return
				}
			}
		})
	})
	opts := localOptions(l)
	opts.Backends.Sandboxes = func(context.Context, string) (sandbox.Provider, error) { return host, nil }
	got, err := l.try(t.Context(), "workers = 4\nreplicates = 4\npreflight = false"+onHost+model("cheap", p.at()), opts)
	if l.must(err); got.Done != 4 || len(host.hints) > 0 {
		t.Errorf("%d hints too many; %+v", len(host.hints), got)
	}
}
