//go:build linux

package helper

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// buildRoot mounts the sandbox's file system, makes it the root, and lets go of
// the host's.
func (l *life) buildRoot(setup *Setup) (err error) {
	defer unix.Umask(unix.Umask(0))
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := os.Chdir(setup.Dir); err != nil {
		return err
	}
	if l.stacked, err = makeUpper(setup); err != nil {
		return err
	} else if l.stacked {
		setup.Mounts = Stack(setup.Mounts, setup.Clone)
	}
	for i, m := range setup.Mounts {
		if err := mountOverlay(strconv.Itoa(i), m); err != nil {
			return err
		}
	}
	if err := os.Chdir(mountPoint); err != nil {
		return err
	}
	if err := mountDev(); err != nil {
		return err
	}
	if err := mountProc(setup.LastPID); err != nil {
		return err
	}
	// Sources are found among the host's files, and targets only once those are
	// out of reach, since a target may lead through a link.
	sources, err := openSources(setup.Binds)
	defer closeAll(sources...)
	if err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return os.NewSyscallError("umount", err)
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	for i, b := range setup.Binds {
		if err := attach(sources[i], b.Target); err != nil {
			return pathError("mount", b.Target, err)
		}
	}
	return nil
}

// mountPoint is where the root is mounted: over its own work folder, which
// nothing needs by name after that. Each folder costs a block of the disk.
const mountPoint = "work0"

func mount(source, target, kind string, flags uintptr, options string) error {
	return pathError("mount "+kind, target, unix.Mount(source, target, kind, flags, options))
}

// mountOverlay names its layers by descriptor, which needs no escaping and
// keeps the host's paths out of the sandbox's mount table.
func mountOverlay(index string, m Mount) error {
	upper, work := Upper+"/"+index, "work"+index
	// A volatile mount marks its work folder, which then serves no other.
	if err := RemoveTree(work); err != nil {
		return err
	}
	for _, dir := range []string{upper, work} {
		if err := except(os.Mkdir(dir, 0o755), unix.EEXIST); err != nil {
			return err
		}
	}
	// Without volatile, every unmount would flush the host's whole disk. With an
	// index, which some kernels default to, an upper layer could not move to another stack.
	options := "userxattr,volatile,index=off,upperdir=" + upper + ",workdir=" + work + ",lowerdir"
	separator := "="
	for _, dir := range m.Lower {
		fd, err := resolveDir(dir)
		if err != nil {
			return pathError("open layer", dir, err)
		}
		defer closeAll(fd)
		options += separator + fdPath(fd)
		separator = ":"
	}
	// A build or a fork's parent may have planted a link on the way.
	target, err := unix.Openat2(unix.AT_FDCWD, mountPoint+m.Target, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err == nil {
		err = unix.Mount("overlay", fdPath(target), "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
		closeAll(target)
	}
	return pathError("mount overlay", m.Target, err)
}

func readOnly(path string) error {
	attr := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return pathError("mount_setattr", path, unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, attr))
}

func mountDev() error {
	if err := mount("tmpfs", "dev", "tmpfs", unix.MS_NOSUID|unix.MS_NOEXEC, "mode=755,size=64k"); err != nil {
		return err
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		if err := unix.Mknod("dev/"+name, unix.S_IFREG|0o666, 0); err != nil {
			return pathError("create", "dev/"+name, err)
		}
		if err := mount("/dev/"+name, "dev/"+name, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	for _, link := range [][2]string{
		{"fd", "/proc/self/fd"}, {"ptmx", "pts/ptmx"},
		{"stdin", "/proc/self/fd/0"}, {"stdout", "/proc/self/fd/1"}, {"stderr", "/proc/self/fd/2"},
	} {
		if err := os.Symlink(link[1], "dev/"+link[0]); err != nil {
			return err
		}
	}
	for _, dir := range []string{"dev/pts", "dev/shm", "dev/mqueue"} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	// The devices are the host's own: they can be written but not re-owned.
	if err := readOnly("dev"); err != nil {
		return err
	}
	if err := mount("devpts", "dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620,max=256"); err != nil {
		return err
	}
	if err := except(mount("mqueue", "dev/mqueue", "mqueue", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""), unix.ENODEV); err != nil {
		return err
	}
	return mount("shm", "dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777,size=64m")
}

func mountProc(lastPID int) error {
	if err := mount("proc", "proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	// A nested user namespace would hand back the capabilities that commands lose.
	if err := writeFile("proc/sys/user/max_user_namespaces", "0"); err != nil {
		return err
	}
	// Process IDs do not depend on what other sandboxes used up. Not every kernel
	// has the file.
	_ = writeFile(lastPIDFile, strconv.Itoa(max(lastPID, 1)))
	for _, name := range []string{"cmdline", "keys", "timer_list", "kpageflags", "kpagecount"} {
		if err := except(mount("dev/null", "proc/"+name, "", unix.MS_BIND, ""), unix.ENOENT); err != nil {
			return err
		}
	}
	return readOnly("proc")
}
