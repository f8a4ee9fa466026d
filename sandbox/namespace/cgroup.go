//go:build linux

package namespace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	cpuPeriod  = 100_000 // microseconds
)

// A cgroups creates the cgroups of one sandbox.
type cgroups struct {
	root, own string // where cgroups are mounted, and the text of /proc/self/cgroup
	name      string
	setup     *helper.Setup
	made      []string
}

// limit applies what limits the host grants, and notes them in b.enforced.
func (b *box) limit(setup *helper.Setup) error {
	if b.limits == (sandbox.Limits{}) {
		return nil
	}
	own, _ := os.ReadFile("/proc/self/cgroup") // without it, no limit is granted
	c := cgroups{root: cgroupRoot, own: string(own), name: "assay-" + rand.Text(), setup: setup}
	var err error
	if b.enforced, err = c.apply(b.limits); err != nil && b.strict {
		return fmt.Errorf("cannot enforce the limits; run as root or in a delegated cgroup (systemd-run --user --scope), or turn strict limits off: %w", err)
	}
	return nil
}

func (c *cgroups) apply(want sandbox.Limits) (got sandbox.Limits, failures error) {
	set := func(controller string, v1, v2 []string) bool {
		err := c.set(controller, v1, v2)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", controller, err))
		}
		return err == nil
	}
	bytes := strconv.FormatInt(int64(want.MemoryMB)<<20, 10)
	if want.MemoryMB > 0 && set("memory",
		[]string{"memory.limit_in_bytes=" + bytes, "memory.memsw.limit_in_bytes=" + bytes},
		[]string{"memory.max=" + bytes, "memory.swap.max=0"}) {
		got.MemoryMB = want.MemoryMB
	}
	// In version 1 the helper's thread that starts commands counts as one.
	if want.Pids > 0 && set("pids", []string{fmt.Sprint("pids.max=", want.Pids+1)}, []string{fmt.Sprint("pids.max=", want.Pids)}) {
		got.Pids = want.Pids
	}
	quota := int64(want.CPUs * cpuPeriod)
	if want.CPUs > 0 && set("cpu", []string{fmt.Sprint("cpu.cfs_quota_us=", quota)}, []string{fmt.Sprint("cpu.max=", quota, " ", cpuPeriod)}) {
		got.CPUs = want.CPUs
	}
	return got, failures
}

// set writes FILE=VALUE settings. Those after the first concern swap, and their
// files exist only where the host accounts for it.
func (c *cgroups) set(controller string, v1, v2 []string) error {
	parent, unified, err := c.parent(controller)
	if err != nil {
		return err
	}
	dir, settings := filepath.Join(parent, c.name), v1
	if unified {
		settings = v2
	}
	if !slices.Contains(c.made, dir) {
		// Listed first, so that a crash cannot leave one that nobody knows of.
		if err := c.record(dir); err != nil {
			return err
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		c.made = append(c.made, dir)
	}
	for i, setting := range settings {
		file, value, _ := strings.Cut(setting, "=")
		if err := os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644); err != nil && i == 0 {
			return err
		}
	}
	if unified {
		c.setup.CgroupDir = dir
	} else {
		c.setup.CgroupTasks = append(c.setup.CgroupTasks, filepath.Join(dir, "tasks"))
	}
	return nil
}

// record appends to the list of cgroups. Rewriting it would make ext4 flush it.
func (c *cgroups) record(dir string) error {
	list, err := os.OpenFile(filepath.Join(c.setup.Dir, helper.CgroupList), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = list.WriteString(dir + "\n")
	return errors.Join(err, list.Close())
}

// parent returns the cgroup under which the sandbox's goes. In version 2 only
// the root may hold both processes and controlled children, so elsewhere the
// sandbox's is a sibling of this program's.
func (c *cgroups) parent(controller string) (dir string, unified bool, err error) {
	for line := range strings.Lines(c.own) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), controller) {
			return filepath.Join(c.root, controller, fields[2]), false, nil
		} else if len(fields) == 3 && fields[1] == "" {
			dir = filepath.Join(c.root, filepath.Dir(fields[2]))
		}
	}
	enabled, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
	if dir == "" || !slices.Contains(strings.Fields(string(enabled)), controller) {
		return "", false, errors.New("this program's cgroup does not have that controller")
	}
	return dir, true, nil
}
