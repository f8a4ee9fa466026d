//go:build linux && (amd64 || arm64)

package namespace

import (
	"encoding/binary"
	"runtime"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestSeccompFilter(t *testing.T) {
	code, err := seccompFilter()
	must(t, err)
	raw := make([]bpf.RawInstruction, len(code)/unix.SizeofSockFilter)
	_, err = binary.Decode([]byte(code), binary.NativeEndian, raw)
	must(t, err)
	program, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(program)
	must(t, err)
	verdict := func(words [16]uint32) int {
		data, err := binary.Append(nil, binary.BigEndian, words) // as the VM loads them
		must(t, err)
		got, err := vm.Run(data)
		must(t, err)
		return got
	}

	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	const allow, deny = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_ERRNO | int(unix.EPERM)
	for name, c := range map[string]struct {
		data [16]uint32 // number, architecture, address, then the arguments' halves
		want int
	}{
		"read":               {[16]uint32{unix.SYS_READ, native}, allow},
		"mount":              {[16]uint32{unix.SYS_MOUNT, native}, deny},
		"keyctl":             {[16]uint32{unix.SYS_KEYCTL, native}, deny},
		"io_uring":           {[16]uint32{unix.SYS_IO_URING_SETUP, native}, deny},
		"internet socket":    {[16]uint32{unix.SYS_SOCKET, native, 4: unix.AF_INET6}, allow},
		"vsock":              {[16]uint32{unix.SYS_SOCKET, native, 4: unix.AF_VSOCK}, deny},
		"vsock, high bits":   {[16]uint32{unix.SYS_SOCKET, native, 4: unix.AF_VSOCK, 5: unix.AF_INET}, deny},
		"set own limit":      {[16]uint32{unix.SYS_PRLIMIT64, native, 8: 1}, allow},
		"read other's limit": {[16]uint32{unix.SYS_PRLIMIT64, native, 4: 1}, allow},
		"set other's limit":  {[16]uint32{unix.SYS_PRLIMIT64, native, 4: 1, 9: 1}, deny},
		"32-bit call":        {[16]uint32{unix.SYS_READ, unix.AUDIT_ARCH_I386}, unix.SECCOMP_RET_KILL_PROCESS},
	} {
		if got := verdict(c.data); got != c.want {
			t.Errorf("%s: verdict %#x, want %#x", name, got, c.want)
		}
	}
	const x32 = 1 << 30 // a second table, under the same architecture
	if runtime.GOARCH == "amd64" && verdict([16]uint32{x32 | unix.SYS_SOCKET, native, 4: unix.AF_VSOCK}) == allow {
		t.Error("a call through the x32 table was allowed")
	}
}
