package namespace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace/internal/guest"
)

const selfPath = "/proc/self/exe"

// start starts a sandbox of img, with a copy of the changes in parent if that is
// the folder of another.
func (p *Provider) start(ctx context.Context, img image, spec sandbox.Spec, parent string) (*box, error) {
	dir, err := os.MkdirTemp(p.live, label(spec.Run))
	if err != nil {
		return nil, err
	}
	b := &box{provider: p, image: img, spec: spec, dir: dir, config: img.config.With(spec.WorkDir, spec.User, spec.Env)}
	if err := b.launch(ctx, parent); err != nil {
		return nil, errors.Join(err, b.Close(ctx))
	}
	return b, nil
}

func (b *box) launch(ctx context.Context, parent string) error {
	groups, err := b.provider.cgroups.create(b.dir, b.spec.Limits)
	if err == nil && b.spec.StrictLimits {
		err = groups.strict(b.spec.Limits)
	}
	if err != nil {
		return err
	}
	b.enforced = groups.enforced
	config := guest.Config{
		Dir: b.dir, Layers: b.image.layers, HostUsr: b.image.hostUsr, CopyFrom: parent, WorkDir: b.config.WorkDir,
		Network: b.spec.Network, Threads: groups.threads, Seccomp: b.provider.seccomp,
	}
	if config.Network {
		config.Resolver, _ = os.ReadFile("/etc/resolv.conf") // a host may have none
	}
	answers, err := b.startInit(config)
	if err != nil {
		return err
	}
	defer answers.Close()
	defer context.AfterFunc(ctx, func() { answers.Close() })()
	var reply guest.Reply
	switch err := json.NewDecoder(answers).Decode(&reply); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("the sandbox's first process died: %w", err)
	case reply.Error != "":
		return errors.New(reply.Error)
	}
	return groups.admit(b.init.Process.Pid)
}

// startInit starts process 1, and returns its standard output.
func (b *box) startInit(config guest.Config) (*os.File, error) {
	text, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	control, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	b.control = control
	answers, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	cmd := &exec.Cmd{
		Path: selfPath, Args: []string{guest.InitName}, Dir: "/", Env: []string{"GOMAXPROCS=2"},
		Stdin: bytes.NewReader(text), Stdout: stdout, ExtraFiles: []*os.File{theirs}, SysProcAttr: isolation(config.Network),
	}
	if err := cmd.Start(); err != nil {
		answers.Close()
		return nil, fmt.Errorf("create namespaces: %w", err)
	}
	b.init = cmd
	return answers, nil
}

func isolation(network bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Setsid:      true,
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if !network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if hasManyUsers() {
		all := []syscall.SysProcIDMap{{Size: guest.MaxID + 1}}
		attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = all, all, true
	}
	return attr
}

// hasManyUsers reports whether this process may map more IDs than its own.
func hasManyUsers() bool {
	var inside, outside, count uint64
	mapping, _ := os.ReadFile("/proc/self/uid_map")
	_, _ = fmt.Sscan(string(mapping), &inside, &outside, &count) // no count means no
	return os.Geteuid() == 0 && count > guest.MaxID
}

func socketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}
