//go:build linux

package helper

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// copyBudget is how many files a fork copies before it would rather stack them.
	copyBudget = 100

	// bytesPerFile take as long to copy as one more file does.
	bytesPerFile = 256 << 10
)

// Stack returns the mounts with another sandbox's Upper as their topmost layer.
func Stack(mounts []Mount, upper string) []Mount {
	mounts = slices.Clone(mounts)
	for i := range mounts {
		mounts[i].Lower = append([]string{upper + "/" + strconv.Itoa(i)}, mounts[i].Lower...)
	}
	return mounts
}

// makeUpper creates Upper unless it is there, and reports whether setup.Clone must
// lie under it as a layer.
func makeUpper(setup *Setup) (stacked bool, err error) {
	if setup.Clone == "" {
		return false, pathError("create", Upper, except(unix.Mkdir(Upper, 0o755), unix.EEXIST))
	}
	var only selection
	if setup.MayStack {
		only = selectCopies(setup.Clone, setup.Mounts)
	}
	return only != nil, cloneTree(setup.Clone, Upper, only)
}

// A selection names some children of a folder, and some of theirs. Nil means all.
type selection map[string]selection

func (s selection) add(path string) {
	name, rest, deeper := strings.Cut(path, "/")
	if !deeper {
		s[name] = nil
		return
	}
	if s[name] == nil {
		s[name] = selection{}
	}
	s[name].add(rest)
}

// selectCopies returns what to copy out of a layer that is stacked, or nil if it is
// better copied whole.
//
// A lower layer differs from an upper one in two ways: a write to one name of a file
// does not show in its others, and its folders cannot be renamed. So every file with
// several names is copied, and so are the smallest of the new folders.
func selectCopies(layer string, mounts []Mount) selection {
	s, total := survey{only: selection{}}, 0
	for i, m := range mounts {
		cost, err := s.mount(layer, strconv.Itoa(i), m.Lower)
		if err != nil {
			return nil // a copy needs no survey, and reports what stops it too
		}
		total += cost
	}
	if total <= copyBudget {
		return nil
	}
	slices.SortFunc(s.made, func(a, b folder) int { return cmp.Or(a.cost-b.cost, strings.Compare(a.path, b.path)) })
	left := copyBudget
	for _, f := range s.made {
		if left -= f.cost; left >= 0 {
			s.only.add(f.path)
		}
	}
	return s.only
}

// A survey looks through a layer that nothing can change.
type survey struct {
	only selection
	made []folder // the outermost that owe nothing to the layers below
}

type folder struct {
	path string
	cost int // of a copy, in files
}

func (s *survey) mount(layer, index string, lower []string) (cost int, err error) {
	var below []int
	defer func() { closeAll(below...) }()
	for _, dir := range lower {
		fd, err := resolveDir(dir)
		if err != nil {
			return 0, err
		}
		below = append(below, fd)
	}
	dir, err := openDir(unix.AT_FDCWD, layer+"/"+index)
	if err != nil {
		return 0, err
	}
	defer closeAll(dir)
	s.only[index] = selection{} // a mount's root has the mode and owner of its upper layer
	return s.children(dir, index, below, 1)
}

// children returns the cost of copying a folder's content. Below holds the folders that
// it may be merged with.
func (s *survey) children(dir int, path string, below []int, depth int) (cost int, err error) {
	if depth > maxDepth {
		return 0, errTooDeep
	}
	names, err := readNames(dir)
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		var st unix.Stat_t
		if err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return 0, err
		}
		switch kind := st.Mode & unix.S_IFMT; {
		case kind == unix.S_IFDIR:
			n, err := s.folder(dir, name, path+"/"+name, below, depth+1)
			if err != nil {
				return 0, err
			}
			cost += n
			continue
		case kind == unix.S_IFREG && st.Nlink > 1:
			s.only.add(path + "/" + name)
		}
		cost += 1 + int(st.Blocks/(bytesPerFile/512))
	}
	return cost, nil
}

func (s *survey) folder(parent int, name, path string, belowParent []int, depth int) (cost int, err error) {
	dir, err := openDir(parent, name)
	if err != nil {
		return 0, err
	}
	defer closeAll(dir)
	var below []int
	defer func() { closeAll(below...) }()
	if len(belowParent) > 0 && !isOpaque(dir) {
		for _, lower := range belowParent {
			if fd, err := unix.Openat(lower, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
				below = append(below, fd)
			} else if except(err, unix.ENOENT, unix.ENOTDIR) != nil {
				return 0, err
			}
		}
	}
	cost, err = s.children(dir, path, below, depth)
	if len(belowParent) > 0 && len(below) == 0 {
		s.made = append(s.made, folder{path, cost + 1})
	}
	return cost + 1, err
}

// opaque is the attribute by which a folder hides those of its name in lower layers.
const opaque = "user.overlay.opaque"

func isOpaque(dir int) bool {
	value := make([]byte, 1)
	n, _ := unix.Fgetxattr(dir, opaque, value)
	return n == 1 && value[0] == 'y'
}
