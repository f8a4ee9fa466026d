//go:build linux

package namespace

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

func TestCrowdSleepsBetweenCommands(t *testing.T) {
	p := newProvider(t, "")
	p.helpers.crowd = 0
	busy := start(t, p, host)
	expect(t, busy, "sleep 600 & echo $! >/pid", "")
	var boxes []*box
	for range 3 {
		boxes = append(boxes, start(t, p, host))
	}
	for _, want := range []string{"1", "2"} {
		for _, b := range boxes {
			expect(t, b, "echo >>/log; wc -l </log", want)
		}
		for began := time.Now(); p.helpers.serving() > 1; time.Sleep(5 * time.Millisecond) {
			if time.Since(began) > time.Minute {
				t.Fatalf("%d helpers serve one sandbox that has a process", p.helpers.serving())
			}
		}
	}
	expect(t, forkOf(t, boxes[0], 0), "wc -l </log", "2")
	expect(t, busy, "kill $(</pid) && echo alive", "alive")
}

// Each case runs in a child with a user namespace of its own, whose limits it can lower.
func TestHostAtItsLimit(t *testing.T) {
	for name, c := range map[string]struct {
		lower       func() error
		room        int
		limit, want string
	}{
		"Files": {
			func() error { return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 32, Max: 256}) },
			4, "the limit on open files (ulimit -Hn) is 32", "limit on open files (ulimit -Hn)",
		},
		"Namespaces": {
			func() error { return os.WriteFile("/proc/sys/user/max_pid_namespaces", []byte("4"), 0) },
			2, "sysctl user.max_pid_namespaces is 4", "limit on namespaces (sysctl user.max_*_namespaces)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := os.Getenv("SPOILED_HOST")
			if dir == "" {
				runNested(t)
				return
			}
			p := newProvider(t, dir)
			must(t, c.lower())
			if room, limit := p.Capacity(); room != c.room || limit != c.limit {
				t.Errorf("there is room for %d, as %s", room, limit)
			}
			var err error
			var boxes []sandbox.Sandbox
			for err == nil && len(boxes) < 20 {
				var b sandbox.Sandbox
				if b, err = p.Start(t.Context(), host); err == nil {
					boxes = append(boxes, b)
				}
			}
			if err == nil || !strings.Contains(err.Error(), c.want) || len(boxes) < c.room {
				t.Errorf("start %d gave the error %v, want one with %q", len(boxes)+1, err, c.want)
			}
			must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: 256})) // to clear up
		})
	}
}

func TestPidLimitsOfBothVersions(t *testing.T) {
	got := pidLimits("8:pids:/a\n4:memory:/m\n0::/b/c\n")
	var want []string
	for _, dir := range []string{"/pids/a", "/pids", "/b/c", "/b", ""} {
		want = append(want, "/sys/fs/cgroup"+dir+"/pids.max")
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWarmHelpersServeLaterStarts(t *testing.T) {
	p := newProvider(t, "")
	p.helpers.crowd = 3
	for range 5 {
		p.Warm(t.Context())
	}
	warmed := slices.Clone(p.helpers.idle[false])
	if len(warmed) != 3 {
		t.Fatalf("%d helpers wait, want 3", len(warmed))
	}
	for i := range warmed {
		b := start(t, p, host)
		if expect(t, b, "echo ran", "ran"); !slices.Contains(warmed, b.helper) {
			t.Errorf("sandbox %d has a new helper", i)
		}
	}
	must(t, p.Close())
	if p.Warm(t.Context()); p.helpers.alive.Load() != 0 {
		t.Errorf("%d helpers outlive the provider", p.helpers.alive.Load())
	}
}
