//go:build linux

package namespace

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// socketPair returns the host's end, which honours deadlines, and the other.
func socketPair() (*os.File, int, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, -1, os.NewSyscallError("socketpair", err)
	}
	return pollable(fds[0]), fds[1], nil
}

func pollable(fd int) *os.File {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK) // cannot fail on a new pipe or socket
	return os.NewFile(uintptr(fd), "sandbox")
}

// pass sends copies of descriptors over a socket.
func pass(socket *os.File, fds ...int) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Write(func(fd uintptr) bool {
		sendErr = unix.Sendmsg(int(fd), []byte{0}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
		return !errors.Is(sendErr, unix.EAGAIN)
	})
	return cmp.Or(err, sendErr)
}
