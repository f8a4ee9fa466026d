//go:build linux

package namespace

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/group"
)

// bulk changes more files than a fork copies.
const bulk = "mkdir -p /bulk; for i in {1..110}; do : >/bulk/$i; done\n"

func forkOf(t testing.TB, b *box, wantLayers int) *box {
	t.Helper()
	fork, err := b.Clone(t.Context(), group.Place{})
	must(t, err)
	if n := len(fork.(*box).stack); n != wantLayers {
		t.Fatalf("the fork lies on %d frozen layers, want %d", n, wantLayers)
	}
	return fork.(*box)
}

// built starts an image that has some files in /image.
func built(t *testing.T, spec sandbox.Spec) *box {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(
		"FROM host\nRUN for d in emptied moved merged gone; do mkdir -p /image/$d; echo old >/image/$d/a; echo old >/image/$d/b; done"), 0o644))
	spec.Image.Context = dir
	return start(t, newProvider(t, ""), spec)
}

func output(t *testing.T, b *box, script string) string {
	t.Helper()
	r, err := b.Exec(t.Context(), sandbox.Command{Args: []string{"bash", "-ec", script}})
	if must(t, err); r.ExitCode != 0 {
		t.Fatalf("%s\nexited %d: %s", script, r.ExitCode, r.Stderr)
	}
	return r.Stdout.String()
}

func leavesNothing(t *testing.T, boxes ...*box) {
	t.Helper()
	for _, b := range boxes {
		must(t, b.Close(t.Context()))
	}
	if left, _ := filepath.Glob(filepath.Join(boxes[0].provider.session.dir, label("")+"*")); len(left) > 0 {
		t.Errorf("closing left %q", left)
	}
}

// listing prints all that a program can tell of the files.
const listing = `find / /usr -maxdepth 0 -printf '%p %m %U\n'
	find /image /bulk /new /usr/bin/new -type d -printf '%p %m %U %T@\n' -o -printf '%p %y %m %U %n %s %T@ %l\n' | sort
	grep -r . /image /bulk /new | sort; type -P tac || :`

func TestStackedForkHasTheSameFiles(t *testing.T) {
	b := built(t, sandbox.Spec{})
	output(t, b, bulk+`cd /image; chmod 751 /; rm "$(type -P tac)" merged/a; echo new >/usr/bin/new; echo more >>merged/b
		rm -r gone emptied; mkdir emptied; cp -r /bulk emptied; mv moved renamed
		echo one >/bulk/linked; ln /bulk/linked emptied/linked; ln /bulk/linked merged/linked
		mkdir -p /new/locked; echo in >/new/locked/x; chmod 0 /new/locked; ln -s /bulk /new/soft; mkfifo /bulk/pipe`)
	want := output(t, b, listing)
	fork := forkOf(t, b, 1)
	if got := output(t, fork, listing); got != want {
		t.Errorf("the fork has\n%s\nand its parent had\n%s", got, want)
	}
	expect(t, fork, `cd /image; ls . emptied merged; echo two >>/bulk/linked; cat emptied/linked merged/linked`,
		".: emptied merged renamed emptied: bulk linked merged: b linked one two one two")
	// A folder that is renamed, and not copied, keeps its inode.
	output(t, fork, `was=$(stat -c %i /new); mv /new /newer; [ $was = $(stat -c %i /newer) ]; [ ! -e /new ]
		mv /bulk /moved; rm -r /image/emptied; echo changed >/image/merged/b; mkdir /tests`)
	expect(t, fork, "cat /moved/linked /newer/locked/x; ls /bulk", "one two in")
	must(t, fork.Close(t.Context()))
	if got := output(t, b, listing+"; [ ! -e /tests ]"); got != want {
		t.Errorf("the parent has\n%s\nand it had\n%s", got, want)
	}
	leavesNothing(t, b)
}

func TestForkedSandboxGoesOnAsItWas(t *testing.T) {
	spec := host
	spec.Limits.Pids = 50
	b := start(t, newProvider(t, ""), spec)
	const look = "stat -c '%i %z' /bulk /bulk/1; cat /proc/self/cgroup"
	want := output(t, b, bulk+"ln /bulk/1 /linked; for i in {1..30}; do (:); done; echo $BASHPID >/pid; (echo $BASHPID >/pid);"+look)
	for i := range maxStack + 2 {
		fork := forkOf(t, b, 1)
		expect(t, fork, "mkdir /tests; wc -l </linked", fmt.Sprint(i))
		must(t, fork.Close(t.Context()))
		if i == 0 && output(t, b, look) != want {
			t.Errorf("%q became %q", want, output(t, b, look))
		}
		expect(t, b, "echo >>/bulk/1; ls -d /tests; [ ! -e /proc/sys/kernel/ns_last_pid ] || (($$ > $(</pid))) || echo $$ again", "")
	}
	output(t, b, "was=$(stat -c %i /bulk); mv /bulk /moved; [ $was = $(stat -c %i /moved) ]")
	leavesNothing(t, b)
}

func TestParentWritesBesideItsForks(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	output(t, b, bulk+"echo before >/bulk/f")
	first, twin := forkOf(t, b, 1), forkOf(t, b, 1)
	output(t, twin, "echo twin >/bulk/f; mkdir /tests")
	output(t, b, "[ ! -e /tests ]; echo after >/bulk/f; rm /bulk/1; touch /bulk/late")
	second := forkOf(t, b, 1)
	must(t, errors.Join(b.Close(t.Context()), twin.Close(t.Context())))
	const look = "cat /bulk/f; ls -d /bulk/1 /bulk/late /tests"
	expect(t, first, look, "before /bulk/1")
	expect(t, second, look, "after /bulk/late")
	if _, err := b.Clone(t.Context(), group.Place{}); !errors.Is(err, errClosed) {
		t.Errorf("forking a closed sandbox gave %v", err)
	}
	leavesNothing(t, first, second)
}

func TestForksOfForks(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	output(t, b, "touch /log; ln /log /linked; touch /0")
	const generations = maxStack + 2
	for i := 1; i <= generations; i++ {
		// Its size alone makes a file worth stacking.
		output(t, b, fmt.Sprintf("fallocate -l 26M /big; echo >>/log; rm /%d; touch /%d", i-1, i))
		parent := b
		b = forkOf(t, parent, min(i, maxStack))
		must(t, parent.Close(t.Context()))
		output(t, b, "rm /big")
	}
	expect(t, b, "wc -l </linked; echo /[0-9]*", fmt.Sprint(generations, " /", generations))
	leavesNothing(t, b)
}

func TestSandboxWithMoreThanFilesIsCopied(t *testing.T) {
	p, spec := newProvider(t, ""), host
	spec.Mounts = []sandbox.Mount{{Source: t.TempDir(), Target: "/above/mount"}}
	for _, c := range [][2]string{
		{"sleep 600 & echo $! >/pid", "kill $(</pid)"},
		{"touch /dev/shm/kept", "rm /dev/shm/kept"},
		{"touch /dev/mqueue/kept", "rm /dev/mqueue/kept"},
		{"ipcmk -Q", "ipcrm -q 0"},
		{"mv /above /moved", "grep /moved/mount /proc/self/mountinfo"},
	} {
		b := start(t, p, spec)
		output(t, b, "fallocate -l 26M /big\n"+c[0])
		fork := forkOf(t, b, 0)
		output(t, b, c[1])
		leavesNothing(t, b, fork)
	}
}

func TestListenerAndMountsOutlastAFork(t *testing.T) {
	spec, source := host, t.TempDir()
	must(t, os.WriteFile(source+"/file", []byte("mounted"), 0o644))
	spec.Mounts = []sandbox.Mount{{Source: source, Target: "/agent"}}
	b := start(t, newProvider(t, ""), spec)
	l, err := b.Listen(t.Context())
	must(t, err)
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			_, _ = io.WriteString(c, " served")
			c.Close()
		}
	}()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	look := "cat /agent/file; cat </dev/tcp/127.0.0.1/" + port
	expect(t, b, bulk+look, "mounted served")
	must(t, b.Pause(t.Context()))
	fork := forkOf(t, b, 1)
	expect(t, fork, look, "mounted")
	must(t, errors.Join(b.Resume(t.Context()), fork.Close(t.Context())))
	expect(t, b, look, "mounted served")
}

func TestStackedFilesCountOnce(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	output(t, b, bulk+"for f in kept edited removed; do fallocate -l 4M /bulk/$f; done; mkdir /d; fallocate -l 32M /d/big")
	fork := forkOf(t, b, 1)
	megabytes := func(b *box) int64 {
		bytes, err := b.DiskUsage(t.Context())
		must(t, err)
		return bytes >> 20
	}
	if megabytes(b) != 44 || megabytes(fork) != 44 {
		t.Errorf("the parent uses %d MB and the fork %d, want 44", megabytes(b), megabytes(fork))
	}
	output(t, fork, "head -c 5M /dev/zero >/bulk/edited; rm -r /bulk/removed /d; mkdir /d")
	if got := megabytes(fork); got != 9 {
		t.Errorf("the fork uses %d MB, want 9", got)
	}
}

func TestForksAmongCommands(t *testing.T) {
	b := start(t, newProvider(t, ""), host)
	output(t, b, "fallocate -l 26M /big")
	var all sync.WaitGroup
	for range 2 {
		all.Go(func() {
			for range 8 {
				fork, err := b.Clone(t.Context(), group.Place{})
				if err == nil {
					_, err = fork.Exec(t.Context(), sandbox.Command{Args: []string{"bash", "-c", "echo fork >>/log"}})
					err = errors.Join(err, fork.Close(t.Context()))
				}
				_, execErr := b.Exec(t.Context(), sandbox.Command{Args: []string{"bash", "-c", "echo parent >>/log"}})
				if err = errors.Join(err, execErr); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	expect(t, b, "uniq -c /log", "16 parent")
	leavesNothing(t, b)
}
