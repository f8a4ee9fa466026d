//go:build linux

package helper

import (
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// threads runs functions on threads of their own, which end with them. Whatever
// such a thread changes about itself, no other goroutine sees.
type threads struct {
	running sync.WaitGroup
	mu      sync.Mutex
	ending  []int // of each thread, a file that can be read until it has gone
}

func (t *threads) start(f func()) {
	t.running.Go(func() {
		runtime.LockOSThread()
		f()
		// Its ID would not do, since a new thread may get it at once. One that
		// finds no /proc has entered no sandbox.
		if fd, err := unix.Open("/proc/thread-self/comm", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			t.mu.Lock()
			t.ending = append(t.ending, fd)
			t.mu.Unlock()
		}
	})
}

// wait returns once the threads have left their namespaces and cgroups, which is
// a moment after their functions return.
func (t *threads) wait() {
	t.running.Wait()
	for _, fd := range t.ending {
		for readable(fd) {
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil) // time.Sleep takes a millisecond
		}
	}
	closeAll(t.ending...)
}

func readable(fd int) bool {
	_, err := unix.Pread(fd, make([]byte, 1), 0)
	return err == nil
}

// A crew works on a sandbox's files, on threads that have entered its mounts and
// see nothing else. It has a thread for each job under way.
type crew struct {
	threads *threads
	mounts  int // the mount namespace
	jobs    chan func()
}

// newCrew returns a crew for the mounts of this thread.
func newCrew(t *threads) (*crew, error) {
	const name = "/proc/thread-self/ns/mnt"
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return &crew{t, fd, make(chan func())}, pathError("open", name, err)
}

// do starts work, and calls finish with its outcome.
func (c *crew) do(work func() error, finish func(*Reply)) {
	job := func() { finish(replyTo(work())) }
	select {
	case c.jobs <- job:
	default:
		c.threads.start(func() {
			if err := c.enter(); err != nil {
				finish(replyTo(err))
				return
			}
			job()
			for job := range c.jobs {
				job()
			}
		})
	}
}

func (c *crew) enter() error {
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	return os.NewSyscallError("setns", unix.Setns(c.mounts, unix.CLONE_NEWNS))
}
