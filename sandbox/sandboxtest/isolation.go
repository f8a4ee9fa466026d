package sandboxtest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/sandbox"
)

func (s suite) secrets() {
	secret := unique()
	s.Setenv("SANDBOXTEST_API_KEY", secret)
	file := filepath.Join(s.TempDir(), "key")
	s.must(os.WriteFile(file, []byte(secret), 0o644))
	cmd := bash(`env; cat "$FILE" /proc/[0-9]*/environ /proc/[0-9]*/root"$FILE"; echo done`)
	cmd.Env = map[string]string{"FILE": file}
	if out := s.exec(s.start(sandbox.Spec{}), cmd).Stdout.String(); strings.Contains(out, secret) || !strings.HasSuffix(out, "done\n") {
		s.Errorf("the secret was read, or the search did not end: %q", out)
	}
}

func (s suite) network() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer listener.Close()
	dial := fmt.Sprintf("(: <>/dev/tcp/127.0.0.1/%d) 2>/dev/null && echo reached || echo unreachable", listener.Addr().(*net.TCPAddr).Port)
	offline := s.start(sandbox.Spec{})
	s.expect(offline, dial, "unreachable")
	s.expect(offline, "tail -n +2 /proc/net/route | wc -l", "0")
	if s.NoNetwork {
		return
	}
	online := s.start(sandbox.Spec{Network: true})
	s.expect(online, dial, "reached")
	s.expect(s.start(s.dockerfile("FROM base\nRUN [\"bash\", \"-c\", \"("+dial+") >/seen # "+unique()+"\"]")), "cat /seen; "+dial, "reached unreachable")
	s.expect(s.forkOf(online, sandbox.ForkOptions{}), dial, "unreachable")
	s.expect(s.forkOf(offline, sandbox.ForkOptions{Network: true}), dial, "reached")
}

func (s suite) privileges() {
	const dangerous = 1<<12 | 1<<16 | 1<<17 | 1<<19 | 1<<21 // NET_ADMIN, SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN
	box := s.start(sandbox.Spec{})
	s.expect(box, "grep '^Seccomp:' /proc/self/status", "Seccomp: 2")
	s.expect(box, fmt.Sprintf("set -- $(grep CapBnd /proc/self/status); echo $((0x$2 & %d))", dangerous), "0")
	s.expect(box, "test -w /proc/sys/kernel/core_pattern || echo protected", "protected")
}

func (s suite) limits() {
	want := sandbox.Limits{MemoryMB: 64, Pids: 32, CPUs: 1}
	box := s.start(sandbox.Spec{Limits: want})
	describer, ok := box.(sandbox.Describer)
	if !ok {
		s.Skip("the sandbox is not a Describer")
	}
	got := describer.Describe().Enforced
	s.Logf("enforced: %+v", got)
	if _, err := s.try(sandbox.Spec{Limits: want, StrictLimits: true}); (err == nil) != (got == want) {
		s.Errorf("with %+v enforced, a strict start gave the error %v", got, err)
	}
	if got.MemoryMB != 0 {
		if s.exec(box, bash("dd if=/dev/zero of=/dev/null bs=256M count=1")).ExitCode == 0 {
			s.Error("a command used 256 MB under a limit of 64")
		}
		s.expect(box, "echo alive", "alive")
	}
	if got.Pids != 0 {
		// Bash retries a failed fork, so end it at the first complaint.
		cmd := bash(`exec 2> >(read -r _; echo refused; kill -KILL $$); for i in {1..64}; do sleep 900 & done; echo unlimited`)
		if out := s.exec(box, cmd).Stdout.String(); out != "refused\n" {
			s.Errorf("starting 64 processes under a limit of 32 printed %q", out)
		}
	}
}
