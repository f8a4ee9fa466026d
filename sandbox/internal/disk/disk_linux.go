package disk

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Usage returns the bytes that a folder takes on disk. It follows no link, counts a
// file with several names once, and passes over what it cannot read.
//
// Several folders are the layers of an overlay, topmost first. They count as they would
// if they were merged into one, so what one hides of another is left out.
func Usage(layers ...string) int64 {
	c := counter{linked: map[uint64]bool{}}
	c.add(layers)
	return c.bytes
}

type counter struct {
	bytes  int64
	linked map[uint64]bool
}

// add counts one name, given its path in each layer that has it.
func (c *counter) add(paths []string) {
	children := map[string][]string{}
	for i, path := range paths {
		info, err := os.Lstat(path)
		if err != nil {
			break
		}
		if st := info.Sys().(*syscall.Stat_t); i == 0 && !c.linked[st.Ino] {
			if c.bytes += st.Blocks * 512; st.Nlink > 1 {
				c.linked[st.Ino] = true
			}
		}
		if !info.IsDir() {
			break
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			children[entry.Name()] = append(children[entry.Name()], filepath.Join(path, entry.Name()))
		}
		if i < len(paths)-1 && opaque(path) {
			break
		}
	}
	for _, child := range children {
		c.add(child)
	}
}

func opaque(dir string) bool {
	value := make([]byte, 1)
	n, _ := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	return n == 1 && value[0] == 'y'
}
