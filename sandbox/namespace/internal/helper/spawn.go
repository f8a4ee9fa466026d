//go:build linux

package helper

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A spawner starts commands and, as the sandbox's first process, reaps them and
// every orphan.
type spawner struct {
	cgroup  int           // a version 2 cgroup for commands, or -1
	started chan struct{} // wakes a reaper that has run out of children
	reaped  chan struct{} // closed when the last process has gone

	mu      sync.Mutex
	running map[int]command // by process ID
}

type command struct {
	tag    int
	finish func(*Reply)
}

func newSpawner(cgroup int) *spawner {
	s := &spawner{cgroup: cgroup, started: make(chan struct{}, 1), reaped: make(chan struct{}), running: map[int]command{}}
	go s.reap()
	return s
}

// end kills every process, and returns once they have gone. One signal is
// enough, since a process that has it pending cannot fork.
func (s *spawner) end() error {
	if err := signalAll(unix.SIGKILL); err != nil {
		return err
	}
	close(s.started)
	<-s.reaped
	if s.cgroup >= 0 {
		closeAll(s.cgroup)
	}
	return nil
}

// start runs a command, and calls finish when it ends. One that cannot start is
// reported as a shell would report it, since the sandbox's own doing, such as
// a deleted folder, is no fault of the infrastructure.
func (s *spawner) start(req *Request, streams []int, finish func(*Reply)) {
	if err := setTag(req.Tag); err != nil {
		finish(replyTo(err))
		return
	}
	fail := func(what string, err error, code int) {
		_, _ = fmt.Fprintf(rawFile(streams[2]), "%.200s: %v\n", what, err)
		finish(&Reply{Value: code})
	}
	dir, err := resolveDir(req.Path)
	if err != nil {
		fail("cannot enter "+req.Path, err, 126)
		return
	}
	defer closeAll(dir)
	program, err := lookPath(dir, req.Args[0], req.Env)
	if err == nil {
		err = s.spawn(program, dir, req, streams, finish)
	}
	if errors.Is(err, unix.ENOENT) {
		fail(req.Args[0], err, 127)
	} else if err != nil {
		fail(req.Args[0], err, 126)
	}
}

func (s *spawner) spawn(program string, dir int, req *Request, streams []int, finish func(*Reply)) error {
	attr := &syscall.ProcAttr{
		Dir:   fdPath(dir),
		Env:   req.Env,
		Files: []uintptr{uintptr(streams[0]), uintptr(streams[1]), uintptr(streams[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true, UseCgroupFD: s.cgroup >= 0, CgroupFD: s.cgroup},
	}
	if req.UID != 0 || req.GID != 0 {
		attr.Sys.Credential = &syscall.Credential{Uid: req.UID, Gid: req.GID, Groups: req.Groups}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, err := syscall.ForkExec(program, req.Args, attr)
	if err != nil {
		return err
	}
	s.running[pid] = command{req.Tag, finish}
	select {
	case s.started <- struct{}{}:
	default:
	}
	return nil
}

func lookPath(dir int, name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	var search string
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			search = value
		}
	}
	failure := unix.ENOENT
	for folder := range strings.SplitSeq(search, ":") {
		if folder == "" {
			folder = "."
		}
		var st unix.Stat_t
		if unix.Fstatat(dir, folder+"/"+name, &st, 0) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		if st.Mode&0o111 != 0 {
			return folder + "/" + name, nil
		}
		failure = unix.EACCES
	}
	return "", failure
}

func (s *spawner) reap() {
	defer close(s.reaped)
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			if _, more := <-s.started; !more {
				return
			}
		}
		// A process that asked its parent to trace it reports stops as well.
		if err != nil || status.Stopped() {
			continue
		}
		s.mu.Lock()
		cmd, ok := s.running[pid]
		delete(s.running, pid)
		s.mu.Unlock()
		switch {
		case ok && status.Signaled():
			cmd.finish(&Reply{Value: 128 + int(status.Signal())})
		case ok:
			cmd.finish(&Reply{Value: status.ExitStatus()})
		}
	}
}
