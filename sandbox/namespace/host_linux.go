package namespace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/sandbox/namespace/internal/guest"
)

// hostEtc is all that a sandbox sees of the host's /etc, which holds secrets.
// Each is a file, a link or a folder of those.
const hostEtc = `alternatives ld.so.cache ld.so.conf ld.so.conf.d mime.types os-release debian_version
	protocols services shells ssl/certs/ca-certificates.crt pki/ca-trust/extracted/pem/tls-ca-bundle.pem pki/tls/cert.pem`

// packageLists change whenever the host's /usr is updated.
const packageLists = "/var/lib/dpkg/status /var/lib/rpm/rpmdb.sqlite /lib/apk/db/installed /var/lib/pacman/local"

// A node is a file of the host image's one layer.
type node struct {
	mode fs.FileMode
	text string // a file's content, or a link's target
}

type tree map[string]node

// hostImage returns the image made of the host's /usr and a root of its own.
func (p *Provider) hostImage() (image, error) {
	files := hostTree()
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(h, "%q %v %d\n%s", name, files[name].mode, len(files[name].text), files[name].text)
	}
	// Hashing all of /usr would take minutes, so its packages stand for it.
	for list := range strings.FieldsSeq(packageLists) {
		if info, err := os.Stat(list); err == nil {
			fmt.Fprintln(h, list, info.Size(), info.ModTime().Unix())
		}
	}
	digest := fmt.Sprintf("sha256:%x", h.Sum(nil))
	img := image{digest: digest, layers: []string{p.layerDir(digest)}, hostUsr: true}
	if _, err := os.Stat(img.layers[0]); err == nil {
		return img, nil
	}
	layer, err := os.MkdirTemp(filepath.Join(p.dir, "images"), "new-")
	if err != nil {
		return image{}, err
	}
	defer os.RemoveAll(layer)
	if err := files.write(layer); err != nil {
		return image{}, err
	}
	return img, p.publish(layer, digest)
}

func hostTree() tree {
	const root, usr = guest.RootPart + "/", guest.UsrPart + "/"
	t := tree{
		root + "root":              {mode: fs.ModeDir | 0o700},
		root + "tmp":               {mode: fs.ModeDir | fs.ModeSticky | 0o777},
		root + "var/tmp":           {mode: fs.ModeDir | fs.ModeSticky | 0o777},
		root + "etc/passwd":        {0o644, "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n"},
		root + "etc/group":         {0o644, "root:x:0:\nnogroup:x:65534:\n"},
		root + "etc/hosts":         {0o644, "127.0.0.1 localhost\n::1 localhost\n"},
		root + "etc/nsswitch.conf": {0o644, "passwd: files\ngroup: files\nhosts: files dns\n"},
		root + "etc/resolv.conf":   {0o644, ""},
	}
	for name := range strings.FieldsSeq("dev home mnt opt proc run srv sys usr var/cache var/lib var/log") {
		t[root+name] = node{mode: fs.ModeDir | 0o755}
	}
	for name := range strings.FieldsSeq("bin sbin lib lib32 lib64 libx32") {
		if target, err := os.Readlink("/" + name); err == nil {
			t[root+name] = node{fs.ModeSymlink, target}
		} else if _, err := os.Stat("/usr/" + name); err == nil {
			t[root+name] = node{fs.ModeSymlink, "usr/" + name}
		}
	}
	// These lie over the host's folders, in which only root could add a file.
	for name := range strings.FieldsSeq(". bin lib share src local local/bin local/lib local/sbin local/share local/src") {
		if info, err := os.Lstat("/usr/" + name); err == nil && info.IsDir() {
			t[filepath.Clean(usr+name)] = node{mode: fs.ModeDir | 0o755}
		}
	}
	for name := range strings.FieldsSeq(hostEtc) {
		t.addHost("/etc/" + name)
	}
	return t
}

// addHost copies what everyone on the host may read at path, and skips the rest.
func (t tree) addHost(path string) {
	_ = filepath.Walk(path, func(path string, info fs.FileInfo, _ error) error { // the function never fails
		if target, err := os.Readlink(path); err == nil {
			t[guest.RootPart+path] = node{fs.ModeSymlink, target}
		} else if info != nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 {
			if text, err := os.ReadFile(path); err == nil {
				t[guest.RootPart+path] = node{0o644, string(text)}
			}
		}
		return nil
	})
}

// write sets each mode itself, so that the caller's umask plays no part.
func (t tree) write(dir string) error {
	all := maps.Clone(t)
	for name := range t {
		for parent := filepath.Dir(name); parent != "." && all[parent].mode == 0; parent = filepath.Dir(parent) {
			all[parent] = node{mode: fs.ModeDir | 0o755}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		var err error
		switch n, path := all[name], filepath.Join(dir, name); n.mode.Type() {
		case fs.ModeSymlink:
			err = os.Symlink(n.text, path)
		case fs.ModeDir:
			err = errors.Join(os.Mkdir(path, 0o700), os.Chmod(path, n.mode))
		default:
			err = errors.Join(os.WriteFile(path, []byte(n.text), 0o600), os.Chmod(path, n.mode))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
