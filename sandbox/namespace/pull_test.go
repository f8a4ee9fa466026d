//go:build linux

package namespace

import (
	"archive/tar"
	"bytes"
	"fmt"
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
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/assay-eval/assay/sandbox"
)

// layer makes a layer of names and contents: "-> x" is a symbolic link, "=> x" a hard one.
func layer(t *testing.T, pairs ...string) v1.Layer {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for ; len(pairs) > 0; pairs = pairs[2:] {
		h, content := &tar.Header{Name: pairs[0], Mode: 0o755, Uid: 77}, pairs[1]
		for prefix, flag := range map[string]byte{"-> ": tar.TypeSymlink, "=> ": tar.TypeLink} {
			if target, ok := strings.CutPrefix(content, prefix); ok {
				h.Typeflag, h.Linkname, content = flag, target, ""
			}
		}
		h.Size = int64(len(content))
		must(t, w.WriteHeader(h))
		_, err := io.WriteString(w, content)
		must(t, err)
	}
	must(t, w.Close())
	return static.NewLayer(buf.Bytes(), types.DockerUncompressedLayer)
}

// bashImage is the host's bash and its libraries, under more layers.
func bashImage(t *testing.T, arch string, more ...v1.Layer) v1.Image {
	libraries, err := exec.Command("ldd", "/bin/bash").Output()
	if err != nil {
		t.Skip("no way to list the libraries of bash: ", err)
	}
	files := []string{"bin/sh", "-> bash"}
	for _, file := range regexp.MustCompile(`/\S+`).FindAllString("/bin/bash "+string(libraries), -1) {
		data, err := os.ReadFile(file)
		must(t, err)
		files = append(files, file[1:], string(data))
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: []string{"ORIGIN=image"}, WorkingDir: "/data"},
	})
	must(t, err)
	image, err = mutate.AppendLayers(image, append([]v1.Layer{layer(t, files...)}, more...)...)
	must(t, err)
	return image
}

func writeLayout(t *testing.T, images map[string]v1.Image) string {
	dir, err := layout.Write(t.TempDir(), empty.Index)
	must(t, err)
	for tag, image := range images {
		must(t, dir.AppendImage(image, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": tag})))
	}
	return string(dir)
}

func from(source string) sandbox.Spec {
	return sandbox.Spec{Image: sandbox.Image{Ref: "task", Sources: map[string]string{"task": source}}}
}

func refused(t *testing.T, p *Provider, spec sandbox.Spec, want string) {
	t.Helper()
	if _, err := p.Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// TestUnprivileged repeats this as a user without privileges.
func TestRegistry(t *testing.T) {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "user" || password != "pass" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	address, home := server.Listener.Addr().String(), t.TempDir()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, home)
	}
	index := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: bashImage(t, "other"), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "other"}}},
		mutate.IndexAddendum{Add: bashImage(t, runtime.GOARCH), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: runtime.GOARCH}}})
	tag, err := name.NewTag(address + "/suite/task:1")
	must(t, err)
	must(t, remote.WriteIndex(tag, index, remote.WithAuth(&authn.Basic{Username: "user", Password: "pass"})))
	digest, err := index.Digest()
	must(t, err)

	p, spec := newProvider(t, ""), sandbox.Spec{Image: sandbox.Image{Ref: tag.String()}}
	refused(t, p, spec, "docker login")
	must(t, os.WriteFile(filepath.Join(home, "config.json"), fmt.Appendf(nil, `{"auths":{%q:{"auth":"dXNlcjpwYXNz"}}}`, address), 0o600))
	refused(t, p, from(address+"/suite/task:absent"), "task:absent")
	b := start(t, p, spec)
	expect(t, b, "echo $ORIGIN $PWD; echo written >/bin/new; echo $(</bin/new)", "image /data written")
	if got := b.Describe().ImageDigest; got != digest.String() {
		t.Errorf("the digest is %s, want %s", got, digest)
	}

	built := t.TempDir()
	must(t, os.WriteFile(filepath.Join(built, "Dockerfile"), []byte("FROM "+tag.String()+"\nRUN echo $ORIGIN >made"), 0o644))
	expect(t, start(t, p, sandbox.Spec{Image: sandbox.Image{Context: built}}), "echo $(</data/made)", "image")

	server.Close()
	expect(t, start(t, newProvider(t, cacheOf(p)), from(address+"/suite/task@"+digest.String())), "echo $ORIGIN", "image")
}

func TestLayersFromFiles(t *testing.T) {
	image := bashImage(t, runtime.GOARCH,
		layer(t, "data/gone", "", "data/kept", "old", "data/hard", "=> data/kept", "data/swap/x", "",
			"opaque/old", "", "opaque/sub/old", "", "real/", "", "alias", "-> /real", "dev/null", "", "proc/1/x", ""),
		layer(t, "data/.wh.gone", "", "data/kept", "new", "data/swap", "file", "data/same", "", "data/.wh.same", "",
			"opaque/sub/new", "", "opaque/.wh..wh..opq", "", "alias/through", "", "absent/.wh.x", ""))
	archive := filepath.Join(t.TempDir(), "saved.tar")
	must(t, tarball.WriteToFile(archive, name.MustParseReference("example.invalid/task:1"), image))
	two := writeLayout(t, map[string]v1.Image{"1": image, "2": bashImage(t, "other")})
	for _, source := range []string{"docker-archive:" + archive, "docker-archive:" + archive + ":example.invalid/task:1", "oci:" + two + ":1"} {
		expect(t, start(t, newProvider(t, ""), from(source)), "echo * $(<kept) $(<hard) $(<swap) /opaque/* /opaque/*/* /real/*",
			"hard kept same swap new old file /opaque/sub /opaque/sub/new /real/through")
	}
	p := newProvider(t, "")
	refused(t, p, from("oci:"+two), "add :TAG")
	refused(t, p, from("oci:"+two+":2"), "built for linux/other")
	refused(t, p, from("docker-archive:/no/such.tar"), "/no/such.tar")
	refused(t, p, sandbox.Spec{Image: sandbox.Image{Ref: "docker-archive:" + archive}}, "a path on the host")
}

func TestLayersStayInside(t *testing.T) {
	p, outside := newProvider(t, ""), t.TempDir()
	victim := filepath.Join(outside, "victim")
	must(t, os.WriteFile(victim, []byte("intact"), 0o644))
	source := func(pairs ...string) sandbox.Spec {
		return from("oci:" + writeLayout(t, map[string]v1.Image{"": bashImage(t, runtime.GOARCH, layer(t, pairs...))}))
	}
	up := strings.Repeat("../", 20)
	refused(t, p, source(up+victim, "x"), "leads out")
	refused(t, p, source("hard", "=> "+up+victim), "leads out")
	refused(t, p, source("hard", "=> "+victim), "no such file")
	refused(t, p, source("data/.wh...", ""), "names no file")
	expect(t, start(t, p, source("a", "-> "+outside, "a/.wh.victim", "", "b", "-> "+up+outside, "b/victim", "inside")), "echo $(<"+victim+")", "inside")
	if data, err := os.ReadFile(victim); string(data) != "intact" {
		t.Errorf("the host's file holds %q (%v)", data, err)
	}
}

func TestDamagedLayer(t *testing.T) {
	good := layer(t, "file", "aaaa")
	dir := writeLayout(t, map[string]v1.Image{"": bashImage(t, runtime.GOARCH, good)})
	digest, err := good.Digest()
	must(t, err)
	blob := filepath.Join(dir, "blobs", "sha256", digest.Hex)
	data, err := os.ReadFile(blob)
	must(t, err)
	must(t, os.WriteFile(blob, bytes.Replace(data, []byte("aaaa"), []byte("bbbb"), 1), 0o644))
	p := newProvider(t, "")
	for range 2 { // nothing of the first try is cached
		refused(t, p, from("oci:"+dir), "damaged")
	}
}
