package guest

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Each command gets a limit on file locks of its own, which Linux has long
// stopped enforcing. All that the command starts inherits this mark, through any
// setsid or double fork, so its whole tree can be found without a cgroup.
const firstMark = 1 << 30

func setMark(mark uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	limit.Cur = mark
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
}

// kill ends every process with p's mark. It looks again until none is left,
// since one may have forked in the meantime.
func (p process) kill() {
	_ = unix.Kill(-p.pid, unix.SIGKILL) // its group may be gone already
	for deadline := time.Now().Add(10 * time.Second); p.killMarked() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func (p process) killMarked() (found bool) {
	entries, _ := os.ReadDir("/proc")
	mark := []byte(" " + strconv.FormatUint(p.mark, 10) + " ")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == 1 {
			continue
		}
		limits, _ := os.ReadFile("/proc/" + entry.Name() + "/limits")
		_, locks, _ := bytes.Cut(limits, []byte("Max file locks"))
		if locks, _, _ = bytes.Cut(locks, []byte("\n")); bytes.Contains(locks, mark) {
			found = unix.Kill(pid, unix.SIGKILL) == nil || found
		}
	}
	return found
}
