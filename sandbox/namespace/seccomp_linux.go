package namespace

import (
	"fmt"
	"slices"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// deniedCalls reach parts of the kernel that no task needs and that namespaces
// do not divide, or would make new namespaces, in which capabilities return.
const deniedCalls = `acct add_key bpf clock_settime delete_module fanotify_init finit_module fsconfig fsmount fsopen fspick
	init_module ioperm iopl kexec_file_load kexec_load keyctl lookup_dcookie mount mount_setattr move_mount open_by_handle_at
	open_tree perf_event_open pivot_root quotactl quotactl_fd reboot request_key setns settimeofday swapoff swapon syslog
	umount2 unshare userfaultfd vhangup`

// absentCalls look unimplemented, so that libraries fall back to older ones. The
// filter cannot read the flags of clone3.
const absentCalls = "clone3 io_uring_setup io_uring_enter io_uring_register"

func seccompFilter() ([]unix.SockFilter, error) {
	machine, err := arch.GetInfo("")
	if err != nil {
		return nil, fmt.Errorf(`there is no seccomp filter for this processor, so use kind = "docker": %w`, err)
	}
	known := func(names string) []string {
		return slices.DeleteFunc(strings.Fields(names), func(name string) bool {
			_, ok := machine.SyscallNames[name]
			return !ok
		})
	}
	policy := seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{
		{Action: seccomp.ActionErrno, Names: known(deniedCalls)},
		{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: known(absentCalls)},
	}}
	byName, err := policy.Assemble()
	if err != nil {
		return nil, err
	}
	raw, err := bpf.Assemble(append(argumentRules(machine), byName...))
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	return filter, err
}

// argumentRules deny another architecture's calls, which the library would let
// through; a new user namespace; and vsock, which no network namespace contains.
func argumentRules(machine *arch.Info) []bpf.Instruction {
	const number, architecture, firstArgument = 0, 4, 16 // offsets; the last is of the low half
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	deny := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	rule := func(call string, test bpf.JumpTest, value uint32) []bpf.Instruction {
		return []bpf.Instruction{
			load(number), bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(machine.SyscallNames[call]), SkipFalse: 3},
			load(firstArgument), bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, deny,
		}
	}
	return slices.Concat(
		[]bpf.Instruction{load(architecture), bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(machine.ID), SkipTrue: 1}, deny},
		rule("clone", bpf.JumpBitsSet, unix.CLONE_NEWUSER), rule("socket", bpf.JumpEqual, unix.AF_VSOCK))
}
