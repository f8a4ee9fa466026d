//go:build linux

package helper

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A command's descendants can leave its session and be orphaned, and without a
// cgroup nothing then ties them to it. So each command gets a tag that they all
// inherit: its soft limit on file locks, which Linux stores but never applies.
const tagBase = 1 << 30

// setTag sets the tag of the next process that the helper starts.
func setTag(tag int) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	limit.Cur = uint64(tagBase + tag)
	return os.NewSyscallError("setting the limit on file locks (ulimit -x must be unlimited)", unix.Setrlimit(unix.RLIMIT_LOCKS, &limit))
}

func hasTag(pid string, tag int) bool {
	limits, _ := os.ReadFile("/proc/" + pid + "/limits") // a process that has gone has no tag
	_, rest, _ := strings.Cut(string(limits), "Max file locks")
	return strings.HasPrefix(strings.TrimSpace(rest), strconv.Itoa(tagBase+tag)+" ")
}

// kill ends every process of a command, and returns once they have gone. If
// they multiply faster than they die, it ends every process in the sandbox.
func (s *spawner) kill(tag int) error {
	s.mu.Lock()
	for pid, cmd := range s.running {
		if cmd.tag == tag {
			_ = unix.Kill(-pid, unix.SIGKILL) // it may have just exited
		}
	}
	s.mu.Unlock()
	for start := time.Now(); time.Since(start) < 5*time.Second; time.Sleep(time.Millisecond) {
		if found, err := killTagged(tag); !found || err != nil {
			return err
		}
	}
	return signalAll(unix.SIGKILL)
}

func killTagged(tag int) (found bool, err error) {
	names, err := listDir("/proc")
	for _, name := range names {
		if pid, _ := strconv.Atoi(name); pid > 1 && hasTag(name, tag) {
			_ = unix.Kill(pid, unix.SIGKILL)
			found = true
		}
	}
	return found, err
}

// quiesce kills every process and, once they have gone and hold no port or lock,
// removes those of the files that it can.
func quiesce(files []string) error {
	for {
		if err := unix.Kill(-1, unix.SIGKILL); errors.Is(err, unix.ESRCH) {
			break
		} else if err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	for _, name := range files {
		if dir, err := resolveDir(path.Dir(name)); err == nil {
			_ = unix.Unlinkat(dir, path.Base(name), 0) // a command may have removed it, or put a folder there
			closeAll(dir)
		}
	}
	return nil
}

// signalAll signals every other process in the sandbox. The helper runs only as
// the first process of its own PID namespace, so -1 reaches no further.
func signalAll(sig unix.Signal) error { return except(unix.Kill(-1, sig), unix.ESRCH) }
