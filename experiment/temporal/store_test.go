package temporal

import (
	"archive/tar"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/internal/temporaltest"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// An s3Server has S3's PutObject, GetObject and HeadObject, on loopback.
type s3Server struct {
	url     string
	objects sync.Map // by path
}

// startS3 is for a test that is isolated.
func startS3(tb testing.TB) *s3Server {
	if os.Getenv("AWS_EC2_METADATA_DISABLED") != "true" || os.Getenv("AWS_ACCESS_KEY_ID") != "loopback" {
		tb.Fatal("the test is not isolated")
	}
	s := &s3Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, there := s.objects.Load(r.URL.Path)
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "Credential=loopback/"):
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		case r.Method == http.MethodPut:
			body, _ := io.ReadAll(r.Body)
			s.objects.Store(r.URL.Path, body)
		case there:
			http.ServeContent(w, r, "", time.Now(), bytes.NewReader(data.([]byte)))
		default:
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		}
	}))
	tb.Cleanup(server.Close)
	s.url = "s3://bucket/runs?region=loopback&use_path_style=true&endpoint=" + url.QueryEscape(server.URL)
	return s
}

func storeAt(t *testing.T, address string) *store {
	t.Helper()
	s, err := openStore(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.bucket.Close() })
	return s
}

func folderStore(t *testing.T) *store { return storeAt(t, filepath.Join(t.TempDir(), "a store #1")) }

func TestATaskArrivesWithItsDigestModesAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has no modes")
	}
	temporaltest.Isolate(t)
	l := &lab{TB: t}
	dir := tasktest.Write(t, "answer", tasktest.Files{"environment/tool": "#!/bin/sh\r\n", ".git/config": "private"})
	l.must(os.Chmod(filepath.Join(dir, "environment/tool"), 0o750))
	l.must(os.Symlink("/etc/hostname", filepath.Join(dir, "environment/link")))
	l.must(os.Mkdir(filepath.Join(dir, "environment/empty"), 0o755))
	sent, err := task.Load(dir)
	l.must(err)

	archives := map[schema.ID]bool{}
	for _, s := range []*store{folderStore(t), storeAt(t, "file://"+t.TempDir()+"/new"), storeAt(t, startS3(t).url)} {
		id, err := s.putTask(t.Context(), sent)
		l.must(err)
		archives[id] = true
		l.must(os.Chtimes(filepath.Join(dir, "task.toml"), time.Time{}, time.Unix(int64(len(s.name)), 0)))
		got, err := s.getTask(t.Context(), id, filepath.Join(t.TempDir(), "answer"))
		l.must(err)
		tool, err := os.Stat(filepath.Join(got.Dir, "environment/tool"))
		l.must(err)
		_, noFolder := os.Stat(filepath.Join(got.Dir, "environment/empty"))
		_, noGit := os.Stat(filepath.Join(got.Dir, ".git"))
		if got.Record() != sent.Record() || tool.Mode() != 0o750 || noFolder != nil || noGit == nil {
			t.Errorf("%s: got %+v with a tool of mode %v, %v, %v", s.name, got.Record(), tool.Mode(), noFolder, noGit)
		}
	}
	if len(archives) != 1 {
		t.Errorf("one package made %d archives", len(archives))
	}
}

func TestAMissingOrDamagedObjectIsNamed(t *testing.T) {
	temporaltest.Isolate(t)
	server := startS3(t)
	s := storeAt(t, server.url)
	var text string
	wantError(t, s.read(t.Context(), schema.Digest(nil), &text), "lacks sha256/e3/e3b0c442")

	id, err := s.write(t.Context(), "passed")
	if _, there := server.objects.Swap("/bucket/runs/"+key(id), []byte(`"failed"`)); err != nil || !there {
		t.Fatalf("the object is not under the URL's path: %v", err)
	}
	wantError(t, s.read(t.Context(), id, &text), "damaged")
}

func TestBadStoresAreRefused(t *testing.T) {
	temporaltest.Isolate(t)
	for address, want := range map[string]string{
		"": "needs a store", "ftp://127.0.0.1/x": "use a folder", "s3://user:secret@bucket": "credentials",
	} {
		_, err := openBucket(t.Context(), address)
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the error holds the password: %v", err)
		}
	}
}

func TestAnArchiveCannotWriteOutsideItsFolder(t *testing.T) {
	outside := t.TempDir()
	for _, headers := range [][]tar.Header{
		{{Name: "../escaped", Typeflag: tar.TypeReg}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "link/escaped", Typeflag: tar.TypeReg}},
	} {
		var data bytes.Buffer
		archive := tar.NewWriter(&data)
		for _, h := range headers {
			(&lab{TB: t}).must(archive.WriteHeader(&h))
		}
		dir, _ := os.MkdirTemp(outside, "")
		err := unpack(&data, dir)
		if _, absent := os.Stat(filepath.Join(outside, "escaped")); err == nil || absent == nil {
			t.Errorf("%v was unpacked: %v", headers, err)
		}
	}
}
