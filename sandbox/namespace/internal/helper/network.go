//go:build linux

package helper

import (
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// raiseLoopback brings loopback up in the helper's own network namespace.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer closeAll(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("bringing loopback up", unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo))
}

// sendListener opens a free port on loopback, and sends its socket to the host. A
// socket stays in the network namespace in which it was made.
func sendListener(host int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer closeAll(fd)
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return os.NewSyscallError("bind", err)
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return os.NewSyscallError("listen", err)
	}
	return sendDescriptor(host, fd)
}

func sendDescriptor(host, fd int) error {
	return os.NewSyscallError("sendmsg", unix.Sendmsg(host, []byte{0}, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL))
}

// sendNetwork sends the host the helper's network namespace.
func sendNetwork(host int) error {
	const name = "/proc/thread-self/ns/net"
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return pathError("open", name, err)
	}
	defer closeAll(fd)
	return sendDescriptor(host, fd)
}

// enterNetwork moves this thread, for good, into a helper's network namespace. A
// helper that starts there has no capability over it, so every port is opened to all.
func enterNetwork(network int) error {
	runtime.LockOSThread()
	if err := unix.Setns(network, unix.CLONE_NEWNET); err != nil {
		return os.NewSyscallError("setns", err)
	}
	_ = writeFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0") // a container may have made it read-only
	return nil
}

// networkUnused reports whether the network namespace can serve another
// sandbox. Commands cannot configure it, so what can outlast them there is a
// connection that holds its port while it closes, which takes a packet, or a
// local socket that was sent over itself.
func networkUnused() bool {
	devices, _ := os.ReadFile("/proc/net/dev")
	sockets, err := os.ReadFile("/proc/net/unix")
	_, counters, _ := strings.Cut(string(devices), " lo:")
	return err == nil && strings.HasPrefix(strings.TrimSpace(counters), "0 ") && strings.Count(string(sockets), "\n") <= 1
}
