package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// newRoot is where the sandbox's files are put together, inside Config.Dir.
const newRoot = "mnt"

func mount(source, target, kind string, flags uintptr, data string) error {
	if err := unix.Mount(source, target, kind, flags, data); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, strings.TrimPrefix(target, newRoot+"/"), err)
	}
	return nil
}

// mountImage mounts the image's files, and a /proc and /dev of their own.
func mountImage(c Config) error {
	if err := errors.Join(mount("none", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), os.Chdir(c.Dir), os.Mkdir(newRoot, 0o755)); err != nil {
		return err
	}
	if c.CopyFrom != "" {
		if err := copyTree(filepath.Join(c.CopyFrom, Changes), Changes); err != nil {
			return fmt.Errorf("copy the sandbox's files: %w", err)
		}
	}
	if err := overlay(c.Layers, RootPart, newRoot); err != nil {
		return err
	}
	for _, name := range []string{"usr", "proc", "dev"} {
		if name == "usr" && !c.HostUsr {
			continue
		}
		// A link here would be followed on the host.
		target := filepath.Join(newRoot, name)
		if info, err := os.Lstat(target); err != nil || !info.IsDir() {
			if err := errors.Join(os.RemoveAll(target), os.Mkdir(target, 0o755)); err != nil {
				return err
			}
		}
	}
	if c.HostUsr {
		// The host's / cannot be a layer in a user namespace, so /usr has its own.
		if err := overlay(c.Layers, UsrPart, newRoot+"/usr", "/usr"); err != nil {
			return err
		}
	}
	return errors.Join(mountProc(newRoot+"/proc"), mountDev(newRoot+"/dev"))
}

// overlay names the layers by descriptor, since their paths may hold the
// characters that separate mount options.
func overlay(layers []string, part, target string, beneath ...string) error {
	var lower []string
	for _, layer := range layers {
		fd, err := unix.Open(filepath.Join(layer, part), unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("open the layer %s: %w", layer, err)
		}
		defer unix.Close(fd)
		lower = append(lower, "/proc/self/fd/"+strconv.Itoa(fd))
	}
	upper, work := filepath.Join(Changes, part), "work-"+part
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	// Without volatile, each unmount would sync the host's whole file system.
	return mount("overlay", target, "overlay", unix.MS_NODEV|unix.MS_NOSUID,
		fmt.Sprintf("userxattr,volatile,lowerdir=%s,upperdir=%s,workdir=%s", strings.Join(append(lower, beneath...), ":"), upper, work))
}

// mountProc shows processes, and the rest read-only or not at all: to those
// files, a sandbox started by root is the host's root.
func mountProc(dir string) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	if err := mount("proc", dir, "proc", flags, ""); err != nil {
		return err
	}
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "asound", "driver", "dynamic_debug"} {
		path := filepath.Join(dir, name)
		err := mount(path, path, "", unix.MS_BIND, "")
		if err == nil {
			err = mount(path, path, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|flags, "")
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	for _, name := range []string{"cmdline", "kcore", "keys", "timer_list", "sched_debug", "latency_stats", "kpageflags", "kpagecount", "kpagecgroup"} {
		if err := mount("/dev/null", filepath.Join(dir, name), "", unix.MS_BIND, ""); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return nil
}

func mountDev(dir string) error {
	if err := mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID, "mode=755,size=64m"); err != nil {
		return err
	}
	var faults []error
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		path := filepath.Join(dir, name)
		faults = append(faults, unix.Mknod(path, unix.S_IFREG, 0), bindDevice("/dev/"+name, path))
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	} {
		faults = append(faults, os.Symlink(target, filepath.Join(dir, name)))
	}
	return errors.Join(append(faults,
		os.Mkdir(dir+"/shm", 0o777), unix.Chmod(dir+"/shm", 0o1777), os.Mkdir(dir+"/pts", 0o755),
		mount("devpts", dir+"/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666"))...)
}

// bindDevice binds read-only. That still lets a device be written, and keeps the
// sandbox from changing the mode of the host's.
func bindDevice(source, target string) error {
	if err := mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, target, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// enter leaves the host's files behind, and finishes the setup from inside,
// where no link can lead out.
func enter(c Config) error {
	if err := os.Chdir(newRoot); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"), unix.Sethostname([]byte("localhost"))); err != nil {
		return err
	}
	// Commands report a folder that cannot be made, and a fork's parent may have
	// removed it on purpose.
	if c.CopyFrom == "" {
		_ = os.MkdirAll(c.WorkDir, 0o755)
	}
	if c.Network {
		return mountResolver(c.Resolver)
	}
	return raiseLoopback()
}

// mountResolver mounts the file, so that it never becomes part of an image.
func mountResolver(text []byte) error {
	const source, target = "/dev/resolv.conf", "/etc/resolv.conf"
	if err := os.WriteFile(source, text, 0o644); err != nil {
		return err
	}
	if info, err := os.Lstat(target); err != nil || !info.Mode().IsRegular() {
		if err := errors.Join(os.MkdirAll("/etc", 0o755), os.RemoveAll(target), os.WriteFile(target, nil, 0o644)); err != nil {
			return err
		}
	}
	return mount(source, target, "", unix.MS_BIND, "")
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
