//go:build linux

package helper

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// controlFD is the helper's end of the control socket. When the host closes the
// other end or dies, the helper exits, and the kernel kills the whole sandbox.
const controlFD = 3

func init() {
	if len(os.Args) == 0 {
		return
	}
	switch {
	case os.Args[0] == InitName && os.Getpid() == 1:
		// The main thread stays out of the commands' cgroups and filters.
		go func() {
			runtime.LockOSThread()
			run()
			syscall.Exit(0)
		}()
		select {}
	case os.Args[0] == JanitorName && len(os.Args) == 2 && os.Getuid() == os.Geteuid():
		janitor(os.Args[1])
		syscall.Exit(0)
	}
}

// run sets the sandbox up and serves requests, on a thread of its own whose
// restrictions every command inherits.
func run() {
	control := NewConn(rawFile(controlFD))
	var setup Setup
	if control.Receive(&setup) != nil {
		return
	}
	s, err := prepare(&setup)
	reply := replyTo(err)
	if dir, err := resolveDir(setup.WorkDir); err == nil {
		closeAll(dir)
		reply.Value = 1
	}
	if control.Send(reply) != nil || err != nil {
		return
	}
	go s.reap()
	for {
		fds, err := accept()
		if err != nil {
			return
		}
		s.serve(rawFile(fds[0]), fds[1:])
	}
}

func prepare(setup *Setup) (*spawner, error) {
	unix.Umask(0)
	if err := shield(); err != nil {
		return nil, err
	}
	cgroup, err := joinCgroups(setup)
	if err != nil {
		return nil, err
	}
	if err := buildRoot(setup); err != nil {
		return nil, err
	}
	if err := nameAndConnect(setup.Network); err != nil {
		return nil, err
	}
	unix.Umask(0o022)
	return newSpawner(cgroup), confine(setup.Seccomp)
}

// accept receives, over the control socket, the socket of one request, then any streams of its command.
func accept() ([]int, error) {
	oob := make([]byte, unix.CmsgSpace(4*4))
	for {
		_, n, _, _, err := unix.Recvmsg(controlFD, make([]byte, 1), oob, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return nil, err
		}
		messages, err := unix.ParseSocketControlMessage(oob[:n])
		if err != nil || len(messages) != 1 {
			return nil, os.ErrClosed
		}
		return unix.ParseUnixRights(&messages[0])
	}
}

func (s *spawner) serve(socket rawFile, streams []int) {
	defer closeAll(streams...)
	conn := NewConn(socket)
	finish := func(r *Reply) {
		_ = conn.Send(r) // the host may have stopped listening
		socket.close()
	}
	var req Request
	if err := conn.Receive(&req); err != nil {
		finish(replyTo(err))
		return
	}
	switch req.Op {
	case OpExec:
		s.start(&req, streams, finish)
	case OpKill:
		go func() { finish(replyTo(s.kill(req.Tag))) }()
	case OpPut, OpPutLayer:
		go func() { finish(replyTo(put(conn, req.Path, req.Op == OpPutLayer))) }()
	case OpGet:
		go func() { finish(replyTo(get(conn, req.Path))) }()
	case OpPause:
		finish(replyTo(signalAll(unix.SIGSTOP)))
	case OpResume:
		finish(replyTo(signalAll(unix.SIGCONT)))
	default:
		finish(replyTo(fmt.Errorf("unknown operation %d", req.Op)))
	}
}
