//go:build linux

package helper

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kept is the capabilities of root in a sandbox: enough to install software and
// change user. They hold only within the sandbox's user namespace.
const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_SYS_CHROOT

// shield puts the helper out of the commands' reach.
func shield() error {
	unix.CloseOnExec(hostFD)
	if err := closeInherited(); err != nil {
		return err
	}
	// Anyone can list in /proc the mounts below a thread's root, so threads that
	// serve no sandbox get one that has no mount below it and cannot be written.
	const nowhere = "/proc/self/fdinfo"
	if err := errors.Join(unix.Chdir(nowhere), unix.Chroot(nowhere)); err != nil {
		return pathError("chroot", nowhere, err)
	}
	unix.Umask(0o022)
	// This bars ptrace, and the helper's memory and descriptors in /proc.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	// The kernel drops a signal sent to a namespace's first process unless that
	// has a handler, and the Go runtime installs one for nearly all of them. It
	// needs SIGURG, which is harmless, to preempt goroutines.
	var defaultAction [8]uint64
	for sig := unix.Signal(1); sig <= 64; sig++ {
		if sig == unix.SIGKILL || sig == unix.SIGSTOP || sig == unix.SIGURG {
			continue
		}
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
		if errno != 0 {
			return os.NewSyscallError("rt_sigaction", errno)
		}
	}
	return nil
}

// closeInherited closes the descriptors that the host program was itself given
// and so passed on. The runtime's own are marked close-on-exec.
func closeInherited() error {
	names, err := listDir("/proc/self/fd")
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > hostFD && err == nil && flags&unix.FD_CLOEXEC == 0 {
			closeAll(fd)
		}
	}
	return err
}

// joinCgroups arranges for commands, but not the helper, to be limited: a fork
// bomb must not deny the helper a thread. It returns the descriptor of a
// version 2 cgroup, or -1.
func joinCgroups(setup *Setup) (int, error) {
	for _, tasks := range setup.CgroupTasks {
		if err := writeFile(tasks, "0"); err != nil { // moves this thread alone
			return -1, err
		}
	}
	if setup.CgroupDir == "" {
		return -1, nil
	}
	// A detached mount, so that ".." leads nowhere.
	fd, err := unix.OpenTree(unix.AT_FDCWD, setup.CgroupDir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err == nil {
		// A cgroup that cannot be entered must fail the start, not each command.
		// Running no program gets as far as ENOENT only if it can be.
		_, err = syscall.ForkExec("", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: fd}})
		err = except(err, unix.ENOENT)
	}
	return fd, pathError("enter cgroup", setup.CgroupDir, err)
}

// confine restricts what this thread's children can do. The thread keeps its
// own capabilities, which is what stops a command from rescheduling it.
func confine(filter string) error {
	for c := range 64 {
		if uint64(kept)&(1<<c) != 0 {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(c), 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			break // past the kernel's last capability
		}
		if err != nil {
			return os.NewSyscallError("dropping capabilities", err)
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	code := []byte(filter)
	program := unix.SockFprog{
		Len:    uint16(len(code) / unix.SizeofSockFilter),
		Filter: (*unix.SockFilter)(unsafe.Pointer(unsafe.SliceData(code))),
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
