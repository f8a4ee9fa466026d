//go:build linux

package helper

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// hostFD is the socket to the host. When the host closes the other end or dies,
// the process exits.
const hostFD = 3

func init() {
	if len(os.Args) == 0 {
		return
	}
	switch {
	case os.Args[0] == InitName && os.Getpid() == 1:
		reside()
		syscall.Exit(0)
	case os.Args[0] == JanitorName && len(os.Args) == 2 && os.Getuid() == os.Geteuid():
		janitor(os.Args[1])
		syscall.Exit(0)
	}
}

// reside serves one sandbox after another. Each arrives as its control socket
// and the host's root folder, and lasts until the host closes that socket. A
// Reply then says that nothing of it is left, with the Value 1 if the network is as new.
func reside() {
	unfit := shield()
	for {
		fds, err := Receive(hostFD)
		if err != nil || len(fds) != 2 {
			return
		}
		var l life
		if l.live(rawFile(fds[0]), fds[1], unfit) != nil {
			return
		}
		var reply Reply
		if !l.usedNetwork {
			reply.Value = 1
		}
		if NewConn(rawFile(hostFD)).Send(&reply) != nil {
			return
		}
	}
}

// Receive returns the descriptors of a socket's next message.
func Receive(socket int) ([]int, error) {
	oob := make([]byte, unix.CmsgSpace(4*4))
	for {
		_, n, _, _, err := unix.Recvmsg(socket, make([]byte, 1), oob, unix.MSG_CMSG_CLOEXEC)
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
