//go:build linux

package namespace

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// denied is the system calls that reach state which namespaces do not divide,
// or large parts of the kernel that no task needs.
const denied = `
	mount umount umount2 pivot_root open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr
	unshare setns open_by_handle_at fanotify_init quotactl quotactl_fd
	keyctl add_key request_key bpf perf_event_open userfaultfd
	io_uring_setup io_uring_enter io_uring_register
	init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff acct syslog
	settimeofday clock_settime clock_adjtime ioperm iopl vhangup uselib lookup_dcookie`

func seccompFilter() (string, error) {
	native, err := arch.GetInfo("")
	if err != nil {
		return "", fmt.Errorf("the namespace sandbox has no seccomp filter for this processor; use the sandbox kind \"docker\": %w", err)
	}
	names := slices.DeleteFunc(strings.Fields(denied), func(name string) bool {
		_, exists := native.SyscallNames[name]
		return !exists
	})
	when := func(name string, all ...seccomp.Condition) seccomp.NameWithConditions {
		return seccomp.NameWithConditions{Name: name, Conditions: all}
	}
	not := func(argument uint32, value uint64) seccomp.Condition {
		return seccomp.Condition{Argument: argument, Operation: seccomp.NotEqual, Value: value}
	}
	// Testing arguments overwrites the call's number in the one register, so
	// each rule that tests them is assembled alone and ends in a verdict.
	rules := []seccomp.NameWithConditions{
		// Other families, such as vsock, lead out of a network namespace.
		when("socket", not(0, unix.AF_UNIX), not(0, unix.AF_INET), not(0, unix.AF_INET6), not(0, unix.AF_NETLINK)),
		// Setting another process's limits could starve the helper.
		when("prlimit64", not(0, 0), not(2, 0)),
	}
	// The library would allow every call of a foreign architecture.
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: 4, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(native.ID), SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
	}
	for _, rule := range rules {
		part, err := deny(seccomp.SyscallGroup{NamesWithCondtions: []seccomp.NameWithConditions{rule}})
		if err != nil {
			return "", err
		}
		program = append(program, bpf.LoadAbsolute{Off: 0, Size: 4},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(native.SyscallNames[rule.Name]), SkipFalse: uint8(len(part))})
		program = append(program, part...)
	}
	rest, err := deny(seccomp.SyscallGroup{Names: names})
	if err != nil {
		return "", err
	}
	raw, err := bpf.Assemble(append(program, rest...))
	if err != nil {
		return "", err
	}
	code, err := binary.Append(nil, binary.NativeEndian, raw)
	return string(code), err
}

func deny(group seccomp.SyscallGroup) ([]bpf.Instruction, error) {
	group.Action = seccomp.ActionErrno
	return (&seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{group}}).Assemble()
}
