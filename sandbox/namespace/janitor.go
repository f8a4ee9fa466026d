//go:build linux

package namespace

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// startJanitor starts the process that launches a session's helpers, and that
// removes dir once the socket is closed.
func startJanitor(dir string) (socket *os.File, wait func() error, err error) {
	exe, err := program()
	if err != nil {
		return nil, nil, err
	}
	socket, remote, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(remote), "janitor")
	defer theirs.Close()
	cmd := &exec.Cmd{
		Path: "/proc/self/fd/4", Args: []string{helper.JanitorName, dir}, Dir: "/",
		Env:         []string{"GOMAXPROCS=2"}, // and none of the host's
		ExtraFiles:  []*os.File{theirs, exe},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of reach of Ctrl-C
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, socket.Close())
	}
	return socket, cmd.Wait, nil
}
