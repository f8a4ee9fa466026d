package dockerfile

import (
	"io/fs"
	"syscall"
)

const hasStamps = true

func stampOf(info fs.FileInfo) stamp {
	if info == nil {
		return stamp{}
	}
	st := info.Sys().(*syscall.Stat_t)
	return stamp{device: uint64(st.Dev), inode: st.Ino, size: st.Size, changed: st.Ctim.Nano()} //nolint:unconvert // narrower on MIPS
}
