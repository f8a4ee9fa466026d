package sandboxtest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func (s suite) exitStatus() {
	box := s.start(sandbox.Spec{})
	s.expect(box, "echo text >/tmp/plain", "")
	for _, c := range []struct {
		cmd       sandbox.Command
		low, high int
	}{
		{bash("true"), 0, 0},
		{bash("exit 7"), 7, 7},
		{bash("exit 255"), 255, 255},
		{bash("kill -KILL $$"), 137, 137},
		{sandbox.Command{Args: []string{"no-such-program"}}, 126, 127},
		{sandbox.Command{Args: []string{"/tmp/plain"}}, 126, 127},
		{sandbox.Command{Args: []string{"true"}, Dir: "/no/such/folder"}, 126, 127},
	} {
		if r := s.exec(box, c.cmd); r.ExitCode < c.low || r.ExitCode > c.high || r.TimedOut {
			s.Errorf("%q: exit %d, timed out %t; want %d to %d", c.cmd.Args, r.ExitCode, r.TimedOut, c.low, c.high)
		}
	}
	if _, err := box.Exec(s.Context(), sandbox.Command{}); err == nil {
		s.Error("a command with no program gave no error")
	}
}

func (s suite) arguments() {
	args := []string{"a b", "", "$HOME", "'\"\\", "*", "é\n", strings.Repeat("x", 100_000)}
	r := s.exec(s.start(sandbox.Spec{}), sandbox.Command{Args: append([]string{"printf", "%s|"}, args...)})
	if got := r.Stdout.String(); got != strings.Join(args, "|")+"|" {
		s.Errorf("arguments arrived as %.80q", got)
	}
}

func (s suite) defaults() {
	box := s.start(sandbox.Spec{WorkDir: "/work/deep", Env: map[string]string{"A": "spec", "B": "x=y"}})
	cmd := bash("echo $PWD $A $B $HOME")
	s.expectOf(box, cmd, "/work/deep spec x=y /root")
	cmd.Dir, cmd.Env = "/tmp", map[string]string{"A": "command"}
	s.expectOf(box, cmd, "/tmp command x=y /root")
	s.expect(box, "echo $PWD $A", "/work/deep spec")
	if d, ok := box.(sandbox.Describer); ok {
		if info := d.Describe(); info.Kind == "" || info.WorkDir != "/work/deep" || info.Network || !strings.HasPrefix(info.ImageDigest, "sha256:") {
			s.Errorf("Describe() = %+v", info)
		}
	}
}

func (s suite) binaryStreams() {
	box, data := s.start(sandbox.Spec{}), noise(700_000)
	cmd := bash("cat >/tmp/in; cat /tmp/in; cat /tmp/in >&2")
	cmd.Stdin = bytes.NewReader(data)
	if r := s.exec(box, cmd); r.Stdout.String() != string(data) || r.Stderr.String() != string(data) {
		s.Errorf("%d bytes came back changed, as %d and %d", len(data), len(r.Stdout.String()), len(r.Stderr.String()))
	}
	s.expect(box, "wc -c", "0")
	cmd = bash("echo unread")
	cmd.Stdin = bytes.NewReader(data)
	s.expectOf(box, cmd, "unread")
	cmd = bash("echo 1; echo 2 >&2; echo 3; echo 4 >&2")
	cmd.Combined = true
	s.expectOf(box, cmd, "1 2 3 4")
}

func (s suite) clipping() {
	box := s.start(sandbox.Spec{})
	for text, want := range map[string]string{"0123456789": "0123456789", "0123456789abc": "01234\n[3 bytes omitted]\n89abc"} {
		if r := s.exec(box, sandbox.Command{Args: []string{"printf", text}, MaxOutput: 10}); r.Stdout.String() != want {
			s.Errorf("%s was clipped to %q, want %q", text, r.Stdout, want)
		}
	}
}

func (s suite) gigabyte() {
	if testing.Short() {
		s.Skip("skipped with -short")
	}
	box := s.start(sandbox.Spec{})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	out := s.exec(box, bash("printf start; dd if=/dev/zero bs=1M count=1024 status=none; printf end")).Stdout
	runtime.ReadMemStats(&after)
	kept := len(out.Head) + len(out.Tail)
	if kept != sandbox.DefaultMaxOutput || int64(kept)+out.Omitted != 1<<30+8 || !bytes.HasPrefix(out.Head, []byte("start")) || !bytes.HasSuffix(out.Tail, []byte("end")) {
		s.Errorf("kept %d bytes and omitted %d, or lost the ends", kept, out.Omitted)
	}
	if after.HeapSys > before.HeapSys+128<<20 {
		s.Errorf("the heap grew from %d to %d bytes", before.HeapSys, after.HeapSys)
	}
}

// tree leaves four sleepers: a child, an orphan in a process group of its own
// with no environment, one that ignores SIGTERM, and one in the foreground. The
// orphan has its own session too where the image has setsid.
const tree = `sleep 901 & (set -m; $(type -P setsid) env -i sleep 901 >/dev/null 2>&1 &); (trap '' TERM; exec sleep 901) & echo begun; sleep 901; :`

func (s suite) timeout() {
	box := s.start(sandbox.Spec{})
	s.expect(box, "sleep 900 &", "")
	s.awaitSleepers(box, "900", "1")
	cmd := bash(tree)
	// A loaded machine may need longer to get the processes started.
	for cmd.Timeout = 300 * time.Millisecond; ; cmd.Timeout *= 4 {
		r := s.exec(box, cmd)
		if !r.TimedOut || r.ExitCode == 0 || cmd.Timeout > patience {
			s.Fatalf("timed out %t with exit %d and output %q", r.TimedOut, r.ExitCode, r.Stdout)
		}
		if r.Stdout.String() == "begun\n" {
			break
		}
	}
	s.expect(box, sleepers("901"), "0")
	s.expect(box, sleepers("900"), "1")
}

func (s suite) cancel() {
	box := s.start(sandbox.Spec{})
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := box.Exec(ctx, bash(tree))
		ended <- err
	}()
	s.awaitSleepers(box, "901", "4")
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		s.Errorf("Exec returned %v, want the context's error", err)
	}
	s.expect(box, sleepers("901"), "0")
}

// The server keeps the first command's streams, and logs more than a pipe holds.
func (s suite) background() {
	box := s.start(sandbox.Spec{WorkDir: "/tmp"})
	s.expect(box, `mkfifo ask answer; (set -e; while read -r q <ask; do printf '%200000s' log; echo log >&2; echo "re:$q" >answer; done) & echo up`, "up")
	for _, q := range []string{"one", "two"} {
		s.expect(box, "echo "+q+" >ask; cat answer", "re:"+q)
	}
}

func (s suite) concurrent() {
	boxes := []sandbox.Sandbox{s.start(sandbox.Spec{}), s.start(sandbox.Spec{})}
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			n := strconv.Itoa(i)
			r, err := boxes[i%2].Exec(s.Context(), bash("touch /tmp/n"+n+"; printf "+n+"; exit "+n))
			if err != nil || r.ExitCode != i || r.Stdout.String() != n {
				s.Errorf("command %d: exit %d, output %q, error %v", i, r.ExitCode, r.Stdout, err)
			}
		})
	}
	wg.Wait()
	s.expect(boxes[0], "ls /tmp/n* | wc -l; test ! -e /tmp/n1", "8")
}

func (s suite) users() {
	box := s.start(sandbox.Spec{})
	s.expect(box, "echo ann:x:1200:1300::/home/ann:/bin/sh >>/etc/passwd; echo crew:x:1400:ann >>/etc/group; umask 077; echo secret >/tmp/private; id -u", "0")
	cmd := bash("id -u; id -G; echo $HOME; cat /tmp/private || echo denied")
	cmd.User = "nobody-of-that-name"
	if r, err := box.Exec(s.Context(), cmd); err == nil && r.ExitCode == 0 {
		s.Error("a command ran as an unknown user")
	}
	cmd.User = "ann"
	if s.SingleUser {
		_, execErr := box.Exec(s.Context(), cmd)
		_, startErr := s.try(sandbox.Spec{User: "1200"})
		if execErr == nil || startErr == nil || !strings.Contains(execErr.Error(), "ann") {
			s.Errorf("want refusals that name the user, got %v and %v", execErr, startErr)
		}
		return
	}
	s.expectOf(box, cmd, "1200 1300 1400 /home/ann denied")
	box, cmd = s.start(sandbox.Spec{User: "1234:5678"}), bash("id -u; id -g")
	s.expectOf(box, cmd, "1234 5678")
	cmd.User = "0"
	s.expectOf(box, cmd, "0 0")
}
