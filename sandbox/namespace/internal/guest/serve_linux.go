package guest

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// serve sets the sandbox up and answers requests until the host hangs up. The
// kernel kills every other process in the sandbox when this one exits.
func serve() {
	s, err := start()
	if json.NewEncoder(os.Stdout).Encode(failure(err)) != nil || err != nil {
		return
	}
	control := make([]byte, unix.CmsgSpace(4*4))
	for {
		_, n, _, _, err := unix.Recvmsg(ControlFD, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		messages, _ := unix.ParseSocketControlMessage(control[:max(n, 0)])
		if err != nil || len(messages) != 1 {
			return
		}
		fds, err := unix.ParseUnixRights(&messages[0])
		if err != nil || len(fds) != 4 {
			return
		}
		go s.answer(fds[0], [3]int(fds[1:]))
	}
}

func start() (*spawner, error) {
	var c Config
	if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return nil, err
	}
	unix.CloseOnExec(ControlFD)
	unix.Umask(0o022)
	s, ready := newSpawner(c)
	// Process 1 gets only the signals that it handles, and Go handles them all by
	// exiting. Ignoring them instead would be inherited by every command.
	caught := make(chan struct{})
	go func() {
		signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT,
			unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGPIPE, unix.SIGTERM, unix.SIGSYS, unix.Signal(16)) // 16 is SIGSTKFLT
		close(caught)
	}()
	if err := mountImage(c); err != nil {
		return nil, err
	}
	// The spawner opens the host's cgroup files, which are about to vanish.
	if err := <-ready; err != nil {
		return nil, err
	}
	if err := enter(c); err != nil {
		return nil, err
	}
	<-caught
	// This keeps commands from tracing this process or opening its descriptors.
	return s, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

func failure(err error) Reply {
	if err == nil {
		return Reply{}
	}
	return Reply{Error: err.Error(), NotExist: errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR)}
}

func (s *spawner) answer(stream int, stdio [3]int) {
	conn := os.NewFile(uintptr(stream), "request")
	defer conn.Close()
	files := make([]*os.File, len(stdio))
	for i, fd := range stdio {
		files[i] = os.NewFile(uintptr(fd), "stdio")
	}
	release := func() {
		for _, f := range files {
			f.Close()
		}
	}
	var req Request
	var reply Reply
	switch err := json.NewDecoder(conn).Decode(&req); {
	case err != nil:
		reply = failure(err)
	case req.Op == CopyIn:
		reply = failure(unpack(req.Path, files[0]))
	case req.Op == CopyOut:
		reply = failure(pack(req.Path, files[1]))
	default:
		cancelled := make(chan struct{})
		go func() {
			_, _ = io.Copy(io.Discard, conn) // any end of the stream cancels
			close(cancelled)
		}()
		reply = s.run(req, files, release, cancelled)
	}
	release()
	_ = json.NewEncoder(conn).Encode(reply) // a host that left wants no reply
}
