package enginetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// programs are those that sandboxtest and the starter tasks use.
const programs = `sh bash awk basename cat chmod cksum cmp comm cp cut date dd diff dirname env find git grep head id ln ls
	mkdir mkfifo mktemp mv perl printf readlink rm rmdir sed seq setsid sha256sum sleep sort stat tac tail tee timeout touch tr true uniq wc xargs`

// Image makes an image of a few of the host's programs, laid out like Debian.
func Image(tb testing.TB) v1.Image {
	tb.Helper()
	var buf bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&buf, gzip.NoCompression)
	must(tb, err)
	w := tar.NewWriter(zipped)
	add := func(h tar.Header, content []byte) {
		h.Size = int64(len(content))
		must(tb, w.WriteHeader(&h))
		_, err := w.Write(content)
		must(tb, err)
	}
	for dir := range strings.FieldsSeq("etc/ root/ usr/ usr/bin/") {
		add(tar.Header{Name: dir, Mode: 0o755}, nil)
	}
	add(tar.Header{Name: "tmp/", Mode: 0o1777}, nil)
	add(tar.Header{Name: "bin", Typeflag: tar.TypeSymlink, Linkname: "usr/bin"}, nil)
	add(tar.Header{Name: "etc/passwd", Mode: 0o644}, []byte("root:x:0:0::/root:/bin/bash\n"))
	add(tar.Header{Name: "etc/group", Mode: 0o644}, []byte("root:x:0:\n"))
	for inImage, onHost := range hostFiles(tb) {
		content, err := os.ReadFile(onHost)
		must(tb, err)
		add(tar.Header{Name: inImage, Mode: 0o755}, content)
	}
	must(tb, w.Close())
	must(tb, zipped.Close())
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(buf.Bytes())), nil })
	must(tb, err)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}})
	must(tb, err)
	image, err = mutate.AppendLayers(image, layer)
	must(tb, err)
	return image
}

// hostFiles maps names in the image to the programs and their libraries.
func hostFiles(tb testing.TB) map[string]string {
	files := map[string]string{}
	var paths []string
	for program := range strings.FieldsSeq(programs) {
		path, err := exec.LookPath("/usr/bin/" + program)
		must(tb, err)
		files[path[1:]], paths = path, append(paths, path)
	}
	libraries, err := exec.Command("ldd", paths...).Output()
	must(tb, err)
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllSubmatch(libraries, -1) {
		files[string(match[1][1:])] = string(match[1])
	}
	return files
}

// A Registry serves images on loopback to whoever has its password.
type Registry struct {
	tb   testing.TB
	Host string
}

var login = &authn.Basic{Username: "ann", Password: "open sesame"}

// NewRegistry starts a Registry for the length of a test, and points
// DOCKER_CONFIG at a folder that holds its password and no other.
func NewRegistry(tb testing.TB) Registry {
	tb.Helper()
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != login.Username || password != login.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "log in first", http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	}))
	tb.Cleanup(server.Close)
	r, dir := Registry{tb, server.Listener.Addr().String()}, tb.TempDir()
	config, err := json.Marshal(map[string]any{"auths": map[string]any{r.Host: authn.AuthConfig{Username: login.Username, Password: login.Password}}})
	must(tb, err)
	must(tb, os.WriteFile(filepath.Join(dir, "config.json"), config, 0o600))
	tb.Setenv("DOCKER_CONFIG", dir)
	return r
}

// Push stores an image, and returns its reference.
func (r Registry) Push(repository string, image v1.Image) string {
	r.tb.Helper()
	ref, err := name.ParseReference(r.Host + "/" + repository + ":1")
	must(r.tb, err)
	must(r.tb, remote.Write(ref, image, remote.WithAuth(login)))
	return ref.String()
}
