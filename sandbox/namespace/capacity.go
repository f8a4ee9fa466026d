//go:build linux

package namespace

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// What a sandbox may need at once, with its fork, a small command and a call to a model.
const (
	filesEach      = 8
	tasksEach      = 10 // processes and threads
	namespacesEach = 2  // of each kind
)

// Capacity implements [sandbox.Bounded]. It cannot know what other programs will use.
func (p *Provider) Capacity() (sandboxes int, limit string) {
	sandboxes = math.MaxInt
	bound := func(name string, value, each uint64) {
		if n := int(max(1, min(value/each, math.MaxInt32))); n < sandboxes {
			sandboxes, limit = n, fmt.Sprintf("%s is %d", name, value)
		}
	}
	fromFile := func(name, file string, each uint64) {
		text, _ := os.ReadFile(file) // one that is missing, or says "max", sets no limit
		if value, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			bound(name, value, each)
		}
	}
	sysctl := func(name string, each uint64) {
		fromFile("sysctl "+name, "/proc/sys/"+strings.ReplaceAll(name, ".", "/"), each)
	}
	var rlimit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &rlimit) == nil {
		bound("the limit on open files (ulimit -Hn)", rlimit.Cur, filesEach)
	}
	if os.Getuid() != 0 && unix.Getrlimit(unix.RLIMIT_NPROC, &rlimit) == nil {
		bound("the limit on processes (ulimit -u)", rlimit.Cur, tasksEach)
	}
	sysctl("kernel.pid_max", tasksEach)
	sysctl("kernel.threads-max", tasksEach)
	for _, kind := range []string{"user", "pid", "net", "mnt", "ipc", "uts"} {
		sysctl("user.max_"+kind+"_namespaces", namespacesEach)
	}
	own, _ := os.ReadFile("/proc/self/cgroup")
	for _, file := range pidLimits(string(own)) {
		fromFile(file+" (TasksMax in systemd)", file, tasksEach)
	}
	return sandboxes, limit
}

// pidLimits returns the files that may limit the processes of this program's cgroup
// and of those above it, given the text of /proc/self/cgroup.
func pidLimits(own string) (files []string) {
	for line := range strings.Lines(own) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "pids" {
			continue
		}
		for dir := filepath.Join("/", fields[2]); ; dir = filepath.Dir(dir) {
			if files = append(files, filepath.Join(cgroupRoot, fields[1], dir, "pids.max")); dir == "/" {
				break
			}
		}
	}
	return files
}

// withLimit adds to an error the limit of the host that usually causes it.
func withLimit(err error) error {
	var limit string
	switch {
	case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ETOOMANYREFS):
		limit = "open files (ulimit -Hn)"
	case errors.Is(err, unix.ENFILE):
		limit = "open files (sysctl fs.file-max)"
	case errors.Is(err, unix.EAGAIN):
		limit = "processes (ulimit -u, sysctl kernel.pid_max, or pids.max of this program's cgroup)"
	case errors.Is(err, unix.ENOSPC):
		limit = "namespaces (sysctl user.max_*_namespaces), mounts (sysctl fs.mount-max) or the disk of ASSAY_CACHE"
	default:
		return err
	}
	return fmt.Errorf("%w: the host has reached its limit on %s; raise that, or run fewer sandboxes at once", err, limit)
}
