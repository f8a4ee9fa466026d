//go:build linux

package namespace

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

// successor closes b, and starts the sandbox that gets its helper, if any does.
func successor(t *testing.T, b *box, spec sandbox.Spec) (next *box, sameHelper bool) {
	t.Helper()
	must(t, b.Close(t.Context()))
	next = start(t, b.provider, spec)
	return next, next.helper == b.helper
}

func TestNextSandboxInheritsNothing(t *testing.T) {
	limited := host
	limited.Limits = sandbox.Limits{MemoryMB: 64, Pids: 8}
	first := start(t, newProvider(t, ""), limited)
	expect(t, first, `touch /tmp/left /dev/shm/left /usr/bin/left; ipcmk -Q >/dev/null
		setsid sleep 600 >/dev/null 2>&1 & sleep 600 >/dev/null 2>&1 & kill -STOP $!`, "")
	second, same := successor(t, first, host)
	if !same {
		t.Fatal("the helper was not kept")
	}
	expect(t, second, `ls /tmp/left /dev/shm/left /usr/bin/left; tail -n +2 /proc/sysvipc/msg; grep assay- /proc/self/cgroup
		all=(/proc/[0-9]*); echo ${#all[@]} processes; umask; uname -n`, "2 processes 0022 sandbox")
	if _, err := first.Exec(t.Context(), sandbox.Command{Args: []string{"touch", "/tmp/late"}}); !errors.Is(err, errClosed) {
		t.Errorf("a command in the closed sandbox gave %v", err)
	}
	must(t, first.Close(t.Context()))
	expect(t, second, "ls /tmp; echo alive", "alive")
}

// A test may take it that no process has some large ID, as in a stale lock file.
func TestProcessIDsStartAgain(t *testing.T) {
	if _, err := os.Stat("/proc/sys/kernel/ns_last_pid"); err != nil {
		t.Skip(err)
	}
	b := start(t, newProvider(t, ""), host)
	expect(t, b, "for i in {1..100}; do (:); done", "")
	b, _ = successor(t, b, host)
	expect(t, b, "(($$ < 100)) || echo $$", "")
}

func TestHelperShowsNothingOfTheHost(t *testing.T) {
	b, _ := successor(t, start(t, newProvider(t, ""), host), host)
	expect(t, b, `cat /proc/1/task/*/mountinfo | grep -vxFf /proc/self/mountinfo
		for net in /proc/1/task/*/net/dev; do cmp $net /proc/self/net/dev; done`, "")
	// A program's name is looked up while the command still has the helper's descriptors.
	for fd := range 32 {
		r, err := b.Exec(t.Context(), sandbox.Command{Args: []string{fmt.Sprintf("/proc/self/fd/%d/%s", fd, os.Args[0]), "-test.run=^$"}})
		if must(t, err); r.ExitCode < 126 {
			t.Errorf("descriptor %d leads to the host's files", fd)
		}
	}
}

func TestCopyCannotUnmount(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	must(t, errors.Join(w.WriteHeader(&tar.Header{Name: "proc"}), w.Close()))
	if err := b.CopyIn(t.Context(), "/", &archive); err == nil {
		t.Error("a file replaced /proc")
	}
	expect(t, b, "test -e /proc/self/status && echo mounted", "mounted")
}

func TestUsedNetworkIsNotPassedOn(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	expect(t, b, "(: </dev/tcp/127.0.0.1/9) || echo refused", "refused")
	next, same := successor(t, b, host)
	if same {
		t.Error("the helper was kept")
	}
	expect(t, next, "awk '/lo:/ { print $2 }' /proc/net/dev", "0")
}

func TestHelperKeepsToItsNetwork(t *testing.T) {
	connected := host
	connected.Network = true
	first := start(t, newProvider(t, ""), connected)
	if _, same := successor(t, first, host); same {
		t.Error("a sandbox with no network got a helper that is in the host's")
	}
	if next := start(t, first.provider, connected); next.helper != first.helper {
		t.Error("the helper was not kept")
	}
}

func TestIdleHelperMayDie(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	must(t, b.Close(t.Context()))
	must(t, b.helper.process.Kill())
	_, err := b.helper.process.Wait()
	must(t, err)
	expect(t, start(t, b.provider, host), "echo started", "started")
}

func TestCloseFailsCommandUnderWay(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	failed := make(chan error)
	go func() {
		_, err := b.Exec(t.Context(), sandbox.Command{Args: []string{"bash", "-c", "touch /tmp/up; sleep 600"}})
		failed <- err
	}()
	expect(t, b, "until test -e /tmp/up; do sleep 0.01; done", "")
	must(t, b.Close(t.Context()))
	if err := <-failed; !errors.Is(err, errClosed) {
		t.Errorf("got %v, want the error of a closed sandbox", err)
	}
}

func TestHelperDoesNotGrow(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	if !b.provider.helpers.users.many {
		t.Skip("only root can look into a helper")
	}
	count := func(what string) int {
		entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/%s", b.helper.process.Pid, what))
		must(t, err)
		return len(entries)
	}
	const lives, slack = 40, 10 // the runtime keeps some idle threads
	descriptors, threads := count("fd"), count("task")
	for range lives {
		expect(t, b, "echo x >/tmp/x", "")
		must(t, b.CopyOut(t.Context(), "/tmp", new(bytes.Buffer)))
		b, _ = successor(t, b, host)
	}
	if count("fd") > descriptors+slack || count("task") > threads+slack {
		t.Errorf("it went from %d descriptors and %d threads to %d and %d", descriptors, threads, count("fd"), count("task"))
	}
}

func TestFewHelpersWaitAndNoneOutlivesTheProvider(t *testing.T) {
	p, room := newProvider(t, ""), idlePerCPU*runtime.GOMAXPROCS(0)
	p.helpers.linger = 10 * time.Millisecond
	var boxes []*box
	for range room + 2 {
		boxes = append(boxes, start(t, p, host))
	}
	alive := func() (n int) {
		for _, b := range boxes {
			if _, err := os.Stat(fmt.Sprint("/proc/", b.helper.process.Pid)); err == nil {
				n++
			}
		}
		return n
	}
	for _, b := range boxes {
		must(t, b.Close(t.Context()))
	}
	for began := time.Now(); alive() > room; time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("%d helpers wait, want at most %d", alive(), room)
		}
	}
	must(t, p.Close())
	if n := alive(); n > 0 {
		t.Errorf("%d helpers are left", n)
	}
}

func TestNextWaveGetsTheSameHelpers(t *testing.T) {
	p, size := newProvider(t, ""), idleForGood()+2
	p.helpers.linger = time.Hour
	seen := map[*resident]bool{}
	for range 2 {
		var wave []*box
		for range size {
			wave = append(wave, start(t, p, host))
		}
		for _, b := range wave {
			seen[b.helper] = true
			must(t, b.Close(t.Context()))
		}
	}
	if must(t, p.Close()); len(seen) != size || p.helpers.alive.Load() != 0 {
		t.Errorf("two waves of %d had %d helpers, and %d are left", size, len(seen), p.helpers.alive.Load())
	}
}

func TestQuiesce(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	// A process with much memory is slow to die, and holds its ports and locks until it has.
	expect(t, b, `mkdir -p /s/dir; touch /s/gone /s/kept
		read -r < <(setsid dd if=/dev/zero bs=128M count=1 | { head -c1; echo; sleep 600; })`, "")
	must(t, b.Quiesce("s/gone", "s/dir", "s/missing", "missing/file"))
	expect(t, b, "all=(/proc/[0-9]*); echo ${#all[@]} processes; ls /s", "2 processes dir kept")
}

func TestLongCommandsDoNotHoldUpOthers(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	// Each ends only once all have begun, and there are more of them than turns.
	n := cap(b.provider.commands.taken) + 2
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			script := fmt.Sprintf("touch /tmp/%d; until set -- /tmp/*; (($# == %d)); do sleep 0.05; done", i, n)
			r, err := b.Exec(t.Context(), sandbox.Command{Args: []string{"bash", "-c", script}, Timeout: time.Minute})
			if err != nil || r.ExitCode != 0 {
				t.Errorf("command %d gave %+v, %v", i, r, err)
			}
		})
	}
	all.Wait()
}

func TestTurns(t *testing.T) {
	one := turns{make(chan struct{}, 1), time.Millisecond}
	end, err := one.take(t.Context())
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := one.take(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
	// The first turn is never ended in time, and must not hold the next up for good.
	ctx, cancel = context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	endNext, err := one.take(ctx)
	must(t, err)
	end()
	endNext()
	if len(one.taken) != 0 {
		t.Error("a turn is still taken")
	}
}
