//go:build linux

package namespace

import (
	"debug/elf"
	"errors"
	"io"
	"os"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// program is a sealed copy of this executable, which all helpers share. A
// script that starts with #!/proc/self/exe reaches the helper's executable, so
// that must not be the user's file.
var program = sync.OnceValues(func() (*os.File, error) {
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
	size, err := copySegments(sealed)
	if err != nil {
		return nil, err
	}
	if _, err := unix.FcntlInt(sealed.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SEAL|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_WRITE); err != nil {
		return nil, os.NewSyscallError("sealing the helper", err)
	}
	exe, err := os.Open("/proc/self/fd/" + strconv.Itoa(fd))
	if err == nil {
		useHugePages(int(exe.Fd()), int(size))
	}
	return exe, err
})

// copySegments writes the part of this executable that is loaded, which leaves
// out its symbols and debugging data.
func copySegments(w io.Writer) (size int64, err error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return 0, err
	}
	defer self.Close()
	file, err := elf.NewFile(self)
	if err != nil {
		return 0, err
	}
	for _, segment := range file.Progs {
		size = max(size, int64(segment.Off+segment.Filesz))
	}
	return io.CopyN(w, self, size)
}

// useHugePages moves a file in memory into huge pages. As the Go runtime starts
// it reads all over its executable, and each helper would otherwise map and
// unmap thousands of pages. A kernel that declines, such as one before 6.1,
// only starts helpers more slowly.
func useHugePages(fd, size int) {
	const huge = 2 << 20
	// The kernel wants an aligned mapping, so reserve room for one.
	room, err := unix.Mmap(-1, 0, size+huge, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return
	}
	aligned := room[-uintptr(unsafe.Pointer(&room[0]))%huge:][:size]
	if _, err := unix.MmapPtr(fd, 0, unsafe.Pointer(&aligned[0]), uintptr(size), unix.PROT_READ, unix.MAP_SHARED|unix.MAP_FIXED); err == nil {
		_ = unix.Madvise(aligned, unix.MADV_COLLAPSE)
	}
	_ = unix.Munmap(room)
}
