//go:build linux

package namespace

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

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
		Env:         []string{"GOMAXPROCS=2"}, // all that it and the helpers get
		ExtraFiles:  []*os.File{theirs, exe},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of reach of Ctrl-C
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, socket.Close())
	}
	return socket, cmd.Wait, nil
}

// program is a sealed copy of this executable, which all helpers share. A
// script that starts with #!/proc/self/exe reaches the helper's executable, so
// that must not be the user's file.
var program = sync.OnceValues(func() (*os.File, error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer self.Close()
	const flags = unix.MFD_CLOEXEC | unix.MFD_ALLOW_SEALING
	fd, err := unix.MemfdCreate(helper.InitName, flags|unix.MFD_EXEC)
	if errors.Is(err, unix.EINVAL) { // before Linux 6.3
		fd, err = unix.MemfdCreate(helper.InitName, flags)
	}
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	sealed := os.NewFile(uintptr(fd), helper.InitName)
	defer sealed.Close()
	if _, err := io.Copy(sealed, self); err != nil {
		return nil, err
	}
	if _, err := unix.FcntlInt(sealed.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SEAL|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_WRITE); err != nil {
		return nil, os.NewSyscallError("sealing the helper", err)
	}
	return os.Open("/proc/self/fd/" + strconv.Itoa(fd))
})
