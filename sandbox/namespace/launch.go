//go:build linux

package namespace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// helperEnv is all the environment that a helper gets.
var helperEnv = []string{"GOMAXPROCS=2", "GOGC=25"}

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

// launch starts a sandbox, from a copy of the upper layer clone if that is set.
func (p *Provider) launch(ctx context.Context, s settings, clone string) (*box, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b := &box{settings: s, provider: p}
	b.dir = filepath.Join(p.session.dir, label(s.run)+strconv.FormatInt(p.serial.Add(1), 10))
	if err := os.Mkdir(b.dir, 0o700); err != nil {
		return nil, err
	}
	top := p.network[0]
	if s.network {
		top = p.network[1]
	}
	setup := &helper.Setup{Dir: b.dir, Clone: clone, Mounts: s.image.mounts(top), Network: s.network, Seccomp: p.seccomp}
	err := b.limit(setup)
	if err == nil {
		err = b.startHelper()
	}
	if err == nil {
		err = b.configure(ctx, setup)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close(ctx))
	}
	p.boxes.Store(b, nil)
	return b, nil
}

func (b *box) startHelper() error {
	exe, err := program()
	if err != nil {
		return err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	control, remote, err := socketPair()
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(remote), "control")
	defer theirs.Close()
	b.control = control
	flags := uintptr(unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS)
	if !b.network {
		flags |= unix.CLONE_NEWNET
	}
	users := b.provider.users
	b.process, err = os.StartProcess("/proc/self/fd/4", []string{helper.InitName}, &os.ProcAttr{
		Env:   helperEnv,
		Files: []*os.File{null, null, null, theirs, exe},
		Sys: &syscall.SysProcAttr{
			Setsid: true, Cloneflags: flags,
			UidMappings: users.uids, GidMappings: users.gids, GidMappingsEnableSetgroups: users.many,
			Credential: &syscall.Credential{NoSetGroups: !users.many},
		},
	})
	if err != nil {
		return fmt.Errorf("creating namespaces: %w", errors.Unwrap(err))
	}
	return nil
}

func (b *box) configure(ctx context.Context, setup *helper.Setup) error {
	stop := context.AfterFunc(ctx, func() { _ = b.control.Close() })
	conn := helper.NewConn(b.control)
	var reply helper.Reply
	err := conn.Send(setup)
	if err == nil {
		err = conn.Receive(&reply)
	}
	if !stop() {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("the sandbox's first process ended while starting: %w", err)
	}
	return reply.Err()
}

// socketPair returns the host's end, which honours deadlines, and the helper's.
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
