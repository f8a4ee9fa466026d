//go:build linux

package namespace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/sandbox/internal/dockerfile"
	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

// allowedEtc is all that the host image takes from /etc, which holds secrets.
var allowedEtc = strings.Fields(`
	alternatives ld.so.cache ld.so.conf ld.so.conf.d ld-musl-* os-release debian_version
	ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates/extracted pki/ca-trust/extracted pki/tls/cert.pem
	pki/tls/certs/ca-bundle.crt crypto-policies protocols services mime.types shells terminfo fonts
	python3 python3.* java-*/security java-*/logging.properties java-*/jvm*.cfg`)

// hiddenUsr is the folders of /usr that hold settings and sources, not programs.
var hiddenUsr = []string{"/usr/etc", "/usr/src", "/usr/local/etc", "/usr/local/src"}

// hostImage is the host's /usr under a small layer that supplies the rest.
func (s *store) hostImage() (dockerfile.Image, error) {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return dockerfile.Image{}, err
	}
	h := hostScan{tree: skeleton()}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			h.mountPoints = append(h.mountPoints, fields[4])
		}
	}
	for _, name := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"} {
		h.share(name)
	}
	h.adoptFolders()
	image := dockerfile.Image{Digest: h.digest(fmt.Sprint(h.shared, programs()))}
	// C.UTF-8 differs from C in nothing but its characters, and as LANG would have
	// each program load twelve files. Without SHELL, each bash looks its user up.
	image.Env = map[string]string{"LC_CTYPE": "C.UTF-8", "SHELL": "/bin/bash"}
	if ok, err := s.load(&layers{host: h.shared}, image.Digest); ok || err != nil {
		return image, err
	}
	dir := filepath.Join(s.provider.session.dir, ".host")
	if err = h.write(dir, h.shared); err == nil {
		err = s.publish(dir, image.Digest)
	}
	return image, errors.Join(err, helper.RemoveTree(dir))
}

func skeleton() tree {
	t := tree{}
	t.dirs("/home", "/mnt", "/opt", "/root", "/run", "/srv", "/sys", "/var/cache", "/var/lib", "/var/log")
	for _, name := range []string{"/tmp", "/var/tmp"} {
		t.add(name, node{mode: fs.ModeDir | fs.ModeSticky | 0o777})
	}
	t.file("/etc/passwd", "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n")
	t.file("/etc/group", "root:x:0:\nnogroup:x:65534:\n")
	t.file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
	for _, pattern := range allowedEtc {
		names, _ := filepath.Glob("/etc/" + pattern)
		for _, name := range names {
			t.borrow(name)
		}
	}
	return t
}

type hostScan struct {
	tree
	mountPoints []string
	shared      []string
}

// share shows a host folder through an overlay. The kernel refuses one that has
// mounts below it, so such a folder is shared child by child.
func (h *hostScan) share(name string) {
	info, err := os.Lstat(name)
	if err != nil || slices.Contains(hiddenUsr, name) {
		return
	}
	if !info.IsDir() {
		h.borrow(name)
		return
	}
	h.dirs(name)
	if !slices.ContainsFunc(h.mountPoints, func(m string) bool { return strings.HasPrefix(m, name+"/") }) {
		h.shared = append(h.shared, name)
		return
	}
	children, _ := os.ReadDir(name)
	for _, child := range children {
		// What is mounted deep in /usr is a driver's, and often not a disk's.
		if child := path.Join(name, child.Name()); name == "/usr" || !slices.Contains(h.mountPoints, child) {
			h.share(child)
		}
	}
}

// adoptFolders repeats in the layer the folders where builds install things. A
// folder's owner is its topmost layer's, so an unprivileged user can then write
// there.
func (h *hostScan) adoptFolders() {
	for _, pattern := range []string{"/usr/*", "/usr/local/*", "/usr/local/lib/python*", "/usr/local/lib/python*/*-packages"} {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			info, err := os.Lstat(name)
			resolved, _ := filepath.EvalSymlinks(name)
			if err == nil && info.IsDir() && resolved == name && info.Mode()&0o005 == 0o005 {
				h.add(name, node{mode: fs.ModeDir | 0o755, opaque: slices.Contains(hiddenUsr, name)})
			}
		}
	}
}

// programs stands in for the content of /usr, which is too large to hash.
func programs() string {
	var list strings.Builder
	for _, dir := range []string{"/usr/bin", "/usr/local/bin"} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				fmt.Fprintln(&list, entry.Name(), info.Size())
			}
		}
	}
	return list.String()
}
