package namespace

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace/internal/guest"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchies are the folders under which this process may try to make cgroups.
type hierarchies struct {
	byController map[string]string // version 1
	unified      string            // version 2
}

func findHierarchies() hierarchies {
	h := hierarchies{byController: map[string]string{}}
	text, _ := os.ReadFile("/proc/self/cgroup") // without it, no limit is enforced
	for line := range strings.SplitSeq(string(text), "\n") {
		fields := strings.SplitN(line, ":", 3)
		if len(fields) < 3 {
			continue
		}
		for controller := range strings.SplitSeq(fields[1], ",") {
			if controller != "" {
				h.byController[controller] = filepath.Join(cgroupRoot, controller, fields[2])
			}
		}
		// A version 2 group that holds processes cannot share out its controllers, so
		// sandboxes go beside this process's.
		if _, err := os.Stat(cgroupRoot + "/cgroup.controllers"); err == nil && fields[0] == "0" {
			h.unified = filepath.Join(cgroupRoot, filepath.Dir(fields[2]))
		}
	}
	return h
}

// cgroups are the groups made for one sandbox.
type cgroups struct {
	enforced sandbox.Limits
	threads  []string // version 1 files through which the thread that starts commands joins
	procs    string   // the version 2 file through which process 1 does
}

// A limit is one controller's settings. Only the first must succeed.
type limit struct {
	controller string
	v1, v2     [][2]string
	record     func(*sandbox.Limits)
}

func limitsOf(want sandbox.Limits) (limits []limit) {
	if want.MemoryMB > 0 {
		size := strconv.FormatInt(int64(want.MemoryMB)<<20, 10)
		limits = append(limits, limit{"memory",
			[][2]string{{"memory.limit_in_bytes", size}, {"memory.memsw.limit_in_bytes", size}},
			[][2]string{{"memory.max", size}, {"memory.swap.max", "0"}},
			func(l *sandbox.Limits) { l.MemoryMB = want.MemoryMB }})
	}
	if want.Pids > 0 {
		setting := [][2]string{{"pids.max", strconv.Itoa(want.Pids)}}
		limits = append(limits, limit{"pids", setting, setting, func(l *sandbox.Limits) { l.Pids = want.Pids }})
	}
	if want.CPUs > 0 {
		quota := strconv.Itoa(max(int(want.CPUs*100000), 1000)) // of the default period, in microseconds
		limits = append(limits, limit{"cpu", [][2]string{{"cpu.cfs_quota_us", quota}}, [][2]string{{"cpu.max", quota}},
			func(l *sandbox.Limits) { l.CPUs = want.CPUs }})
	}
	return limits
}

// create applies what limits the host grants to the sandbox whose folder is dir.
func (h hierarchies) create(dir string, want sandbox.Limits) (made cgroups, err error) {
	limits := limitsOf(want)
	name := "assay-" + filepath.Base(filepath.Dir(dir)) + "-" + filepath.Base(dir)
	groups := make([]string, len(limits))
	for i, l := range limits {
		if parent := cmp.Or(h.unified, h.byController[l.controller]); parent != "" {
			groups[i] = filepath.Join(parent, name)
		}
	}
	// The list comes first, so that no crash can leave a group that is not on it.
	if len(limits) > 0 {
		if err := os.WriteFile(filepath.Join(dir, guest.CgroupList), []byte(strings.Join(slices.Compact(slices.Clone(groups)), "\n")), 0o600); err != nil {
			return made, err
		}
	}
	for i, l := range limits {
		switch {
		case groups[i] == "":
		case h.unified != "" && configure(groups[i], l.v2):
			l.record(&made.enforced)
			made.procs = filepath.Join(groups[i], "cgroup.procs")
		case h.unified == "" && configure(groups[i], l.v1):
			l.record(&made.enforced)
			made.threads = append(made.threads, filepath.Join(groups[i], "tasks"))
		}
	}
	return made, nil
}

func configure(group string, settings [][2]string) bool {
	if err := os.Mkdir(group, 0o755); err != nil && !os.IsExist(err) {
		return false
	}
	for i, s := range settings {
		if err := writeExisting(filepath.Join(group, s[0]), s[1]); err != nil && i == 0 {
			return false
		}
	}
	return true
}

// writeExisting never creates the file, which only a real cgroup has.
func writeExisting(path, value string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(value)
	return err
}

func (c cgroups) admit(pid int) error {
	if c.procs == "" {
		return nil
	}
	return writeExisting(c.procs, strconv.Itoa(pid))
}

func (c cgroups) strict(want sandbox.Limits) error {
	if c.enforced == want {
		return nil
	}
	return fmt.Errorf("the limits %+v are strict, and this host grants only %+v: run as root or in a delegated cgroup, or make them lenient", want, c.enforced)
}
