package containerd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// Listen opens the socket from inside the container's network namespace, where it
// then stays.
func (c *container) Listen(ctx context.Context) (l net.Listener, err error) {
	network, err := c.openNetwork()
	if err != nil {
		return nil, err
	}
	defer network.Close()
	err = onNewThread(func() (err error) {
		if err := unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err != nil {
			return os.NewSyscallError("setns", err)
		}
		l, err = new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
		return err
	})
	return l, err
}

// openNetwork opens the network namespace of the container's first process. Its
// ID is containerd's, and could mean another process here, so its root is checked.
func (c *container) openNetwork() (*os.File, error) {
	process := fmt.Sprintf("/proc/%d", c.task.Pid())
	network, err := os.Open(process + "/ns/net")
	its, itsErr := os.Stat(process + "/root")
	ours, ourErr := os.Stat(c.root())
	if err = errors.Join(err, itsErr, ourErr); err == nil && os.SameFile(its, ours) {
		return network, nil
	}
	_ = network.Close() // it may be nil
	return nil, errors.Join(errors.New("the container's first process has ended or is hidden; run in containerd's PID namespace"), err)
}
