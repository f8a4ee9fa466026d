package guest

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// keptCapabilities let root in a sandbox own, change and signal what is in it.
const keptCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE

// A spawner starts every command from one thread. Capabilities, seccomp filters
// and version 1 cgroups belong to a thread, so commands inherit that thread's
// confinement while the rest of this process stays out of their reach.
type spawner struct {
	jobs    chan func()
	spawned chan struct{} // wakes the reaper

	mu      sync.Mutex
	waiting map[int]chan unix.WaitStatus
	marks   uint64
}

func newSpawner(c Config) (*spawner, <-chan error) {
	s := &spawner{jobs: make(chan func()), spawned: make(chan struct{}, 1), waiting: map[int]chan unix.WaitStatus{}}
	ready := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		ready <- confineThread(c)
		for job := range s.jobs {
			job()
		}
	}()
	go s.reap()
	return s, ready
}

func confineThread(c Config) error {
	for _, tasks := range c.Threads {
		if err := os.WriteFile(tasks, []byte("0"), 0); err != nil {
			return fmt.Errorf("join the cgroup: %w", err)
		}
	}
	for capability := range uintptr(64) {
		if uint64(keptCapabilities)&(1<<capability) != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the last one that this kernel knows
		} else if err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid new privileges: %w", err)
	}
	program := unix.SockFprog{Len: uint16(len(c.Seccomp)), Filter: &c.Seccomp[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("load the seccomp filter: %w", errno)
	}
	return nil
}

// A process is a running command.
type process struct {
	pid    int
	mark   uint64
	status chan unix.WaitStatus
}

func (s *spawner) spawn(path string, args []string, attr *syscall.ProcAttr) (process, error) {
	p, done := process{status: make(chan unix.WaitStatus, 1)}, make(chan error)
	s.jobs <- func() {
		// The lock keeps the reaper from seeing the exit before the entry.
		s.mu.Lock()
		s.marks++
		p.mark = firstMark + s.marks
		err := setMark(p.mark)
		if err == nil {
			p.pid, err = syscall.ForkExec(path, args, attr)
		}
		if err == nil {
			s.waiting[p.pid] = p.status
		}
		s.mu.Unlock()
		done <- err
	}
	err := <-done
	select {
	case s.spawned <- struct{}{}:
	default:
	}
	return p, err
}

// reap collects commands, and the orphans that fall to process 1.
func (s *spawner) reap() {
	for range s.spawned {
		for {
			var status unix.WaitStatus
			pid, err := unix.Wait4(-1, &status, 0, nil)
			if errors.Is(err, unix.ECHILD) {
				break
			}
			s.mu.Lock()
			if waiter, ok := s.waiting[pid]; ok {
				waiter <- status
				delete(s.waiting, pid)
			}
			s.mu.Unlock()
		}
	}
}
