//go:build linux

package helper

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const lastPIDFile = "proc/sys/kernel/ns_last_pid"

func anyProcess() bool { return unix.Kill(-1, 0) == nil }

// onlyFiles reports whether a new life on the same layers would find all that this one
// has: there is no process and nothing in memory, and no mount has been moved.
func (l *life) onlyFiles() bool {
	if anyProcess() {
		return false
	}
	for _, dir := range []string{"/dev/shm", "/dev/mqueue"} {
		if names, err := listDir(dir); err != nil || len(names) > 0 {
			return false
		}
	}
	for _, kind := range []string{"msg", "sem", "shm"} {
		table, err := os.ReadFile("/proc/sysvipc/" + kind)
		if except(err, unix.ENOENT) != nil || strings.Count(string(table), "\n") > 1 {
			return false
		}
	}
	for _, b := range l.binds {
		var st unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, b.Target, 0, 0, &st) != nil || st.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
			return false
		}
	}
	return true
}

// lastPID returns the last process ID that was given out, or 1 if the kernel does not say.
func lastPID() int {
	text, _ := os.ReadFile("/" + lastPIDFile)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(pid, 1)
}
