//go:build linux

package helper

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

var errNetworkUsed = errors.New("the sandbox has used its network")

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

// checkNetworkUnused returns nil if the network namespace can serve another
// sandbox. Commands cannot configure it, so what can outlast them there is a
// connection that holds its port while it closes, which takes a packet, or a
// local socket that was sent over itself.
func checkNetworkUnused() error {
	devices, err := os.ReadFile("/proc/net/dev")
	if err != nil {
		return err
	}
	sockets, err := os.ReadFile("/proc/net/unix")
	if err != nil {
		return err
	}
	_, counters, _ := strings.Cut(string(devices), " lo:")
	if !strings.HasPrefix(strings.TrimSpace(counters), "0 ") || strings.Count(string(sockets), "\n") > 1 {
		return errNetworkUsed
	}
	return nil
}
