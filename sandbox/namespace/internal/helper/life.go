//go:build linux

package helper

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A life is the helper's work for one sandbox. Its mounts, cgroups and
// filter belong to threads that end with it, and never to the whole process.
type life struct {
	hostNetwork bool
	usedNetwork bool // known at its end
	stacked     bool
	binds       []Bind

	threads  threads
	commands *spawner
	files    *crew
}

// live serves a sandbox until the host closes its control socket. If it returns
// nil, no process, thread or mount of that sandbox remains.
func (l *life) live(control rawFile, hostRoot int, unfit error) (err error) {
	defer control.close()
	// Every command inherits the restrictions of this thread.
	l.threads.start(func() {
		if err = l.begin(NewConn(control), hostRoot, unfit); err == nil {
			l.serve(control)
			err = l.end()
		}
	})
	l.threads.wait()
	if err == nil {
		closeAll(l.files.mounts) // the last hold on them
	}
	return err
}

// begin answers the host's Setup.
func (l *life) begin(host *Conn, hostRoot int, err error) error {
	var setup Setup
	if err := host.Receive(&setup); err != nil {
		return err
	}
	if err == nil {
		err = l.prepare(&setup, hostRoot)
	}
	reply := replyTo(err)
	if dir, err := resolveDir(setup.WorkDir); err == nil {
		closeAll(dir)
		reply.Value |= HasWorkDir
	}
	if l.stacked {
		reply.Value |= Stacked
	}
	return errors.Join(err, host.Send(reply))
}

func (l *life) prepare(setup *Setup, hostRoot int) error {
	if err := separate(hostRoot); err != nil {
		return err
	}
	if l.hostNetwork = setup.Network; !l.hostNetwork {
		if err := raiseLoopback(); err != nil {
			return err
		}
	}
	cgroup, err := joinCgroups(setup)
	if err != nil {
		return err
	}
	if err := l.buildRoot(setup); err != nil {
		return err
	}
	if l.files, err = newCrew(&l.threads); err != nil {
		return err
	}
	l.commands, l.binds = newSpawner(cgroup), setup.Binds
	return confine(setup.Seccomp)
}

// separate gives this thread new namespaces, which start from the host's files.
// It closes hostRoot, through which a command could name the host's programs.
func separate(hostRoot int) error {
	defer closeAll(hostRoot)
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	if err := unix.Fchdir(hostRoot); err != nil {
		return os.NewSyscallError("fchdir", err)
	}
	if err := unix.Chroot("."); err != nil {
		return os.NewSyscallError("chroot", err)
	}
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	return os.NewSyscallError("sethostname", unix.Sethostname([]byte(Hostname)))
}

// end kills the sandbox's processes, and lets the crew go.
func (l *life) end() error {
	close(l.files.jobs)
	if err := l.commands.end(); err != nil {
		return err
	}
	l.usedNetwork = !l.hostNetwork && !networkUnused()
	return nil
}

// serve takes requests. Each comes as a socket of its own, followed by the
// streams of its command, if it has one.
func (l *life) serve(control rawFile) {
	for {
		fds, err := Receive(int(control))
		if err != nil {
			return
		}
		l.answer(rawFile(fds[0]), fds[1:])
	}
}

func (l *life) answer(socket rawFile, streams []int) {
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
		l.commands.start(&req, streams, finish)
	case OpKill:
		l.files.do(func() error { return l.commands.kill(req.Tag) }, finish)
	case OpPut, OpPutLayer:
		l.files.do(func() error { return put(conn, req.Path, req.Op == OpPutLayer) }, finish)
	case OpGet:
		l.files.do(func() error { return get(conn, req.Path) }, finish)
	case OpQuiesce:
		l.files.do(func() error { return quiesce(req.Args) }, finish)
	case OpPause:
		finish(replyTo(signalAll(unix.SIGSTOP)))
	case OpResume:
		finish(replyTo(signalAll(unix.SIGCONT)))
	case OpListen:
		finish(replyTo(sendListener(streams[0])))
	case OpNetwork:
		finish(replyTo(sendNetwork(streams[0])))
	case OpRunning:
		reply := new(Reply)
		if anyProcess() {
			reply.Value = 1
		}
		finish(reply)
	case OpOnlyFiles:
		reply := new(Reply)
		if l.onlyFiles() {
			reply.Value = lastPID()
		}
		finish(reply)
	default:
		finish(replyTo(fmt.Errorf("unknown operation %d", req.Op)))
	}
}
