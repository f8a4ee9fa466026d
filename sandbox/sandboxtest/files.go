package sandboxtest

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/sandbox"
)

// archive makes a tar of names and contents. "-> target" makes a link, and "#!"
// an executable.
func (s suite) archive(pairs ...string) io.Reader {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for ; len(pairs) > 0; pairs = pairs[2:] {
		h, content := &tar.Header{Name: pairs[0], Mode: 0o644}, pairs[1]
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			h.Typeflag, h.Linkname, content = tar.TypeSymlink, target, ""
		} else if strings.HasPrefix(content, "#!") || strings.HasSuffix(h.Name, "/") {
			h.Mode = 0o755
		}
		h.Size = int64(len(content))
		s.must(w.WriteHeader(h))
		_, err := io.WriteString(w, content)
		s.must(err)
	}
	s.must(w.Close())
	return &buf
}

// copyOut returns a path's entries in the form that archive takes.
func (s suite) copyOut(box sandbox.Sandbox, path string) map[string]string {
	s.Helper()
	var buf bytes.Buffer
	s.must(box.CopyOut(s.Context(), path, &buf))
	entries := map[string]string{}
	for r := tar.NewReader(&buf); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		s.must(err)
		content, err := io.ReadAll(r)
		s.must(err)
		if entries[h.Name] = string(content); h.Typeflag == tar.TypeSymlink {
			entries[h.Name] = "-> " + h.Linkname
		}
	}
}

func (s suite) copy() {
	box, long := s.start(sandbox.Spec{WorkDir: "/tmp"}), strings.Repeat("é x", 50)
	pairs := []string{"d/", "", "d/empty", "", "d/bin", string(noise(300_000)), "d/run", "#!/bin/sh\necho ran", "d/link", "-> run", "d/sub/", "", "d/" + long, "long"}
	s.must(box.CopyIn(s.Context(), "new/place", s.archive(pairs...)))
	s.expect(box, "/new/place/d/link", "ran")
	want := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		want[pairs[i]] = pairs[i+1]
	}
	if got := s.copyOut(box, "/new/place/d"); !maps.Equal(got, want) {
		s.Errorf("the folder came back as %.40q", got)
	}
	if got := s.copyOut(box, "new/place/d/link"); !maps.Equal(got, map[string]string{"link": "-> run"}) {
		s.Errorf("a link came back as %q", got)
	}
	s.must(box.CopyIn(s.Context(), "/", s.archive("new/place/d/link", "replaced", "tmp/file", "")))
	s.expect(box, "cat /new/place/d/link; echo; /new/place/d/run; stat -c %a /tmp", "replaced ran 1777")
	s.expect(box, "ln -s loop /tmp/loop", "")
	for _, path := range []string{"/no/such/file", "/tmp/file/below", "/tmp/loop/below"} {
		if err := box.CopyOut(s.Context(), path, io.Discard); !errors.Is(err, fs.ErrNotExist) {
			s.Errorf("%s gave %v, want fs.ErrNotExist", path, err)
		}
	}
	if box.CopyIn(s.Context(), "/tmp", io.LimitReader(s.archive("cut", string(noise(5000))), 2000)) == nil {
		s.Error("a truncated archive gave no error")
	}
	if box.CopyIn(s.Context(), "/tmp/file/below", s.archive("big", string(noise(2<<20)))) == nil {
		s.Error("unpacking below a file gave no error")
	}
}

func (s suite) copyStaysInside() {
	box, host := s.start(sandbox.Spec{}), s.TempDir()
	s.must(os.WriteFile(filepath.Join(host, "secret"), []byte("secret"), 0o644))
	s.expectOf(box, sandbox.Command{Args: []string{"ln", "-s", host, "/tmp/out"}}, "")
	if box.CopyOut(s.Context(), "/tmp/out/secret", io.Discard) == nil {
		s.Error("CopyOut followed a link to the host")
	}
	// Each may be refused or kept inside.
	_ = box.CopyIn(s.Context(), "/tmp/out", s.archive("a", "x"))
	_ = box.CopyIn(s.Context(), "/tmp", s.archive("link", "-> "+host, "link/b", "x"))
	_ = box.CopyIn(s.Context(), "/tmp", s.archive(strings.Repeat("../", 20)+host+"/c", "x"))
	if entries, err := os.ReadDir(host); err != nil || len(entries) != 1 {
		s.Errorf("the host's folder now holds %v (%v)", entries, err)
	}
}

func (s suite) forkOf(box sandbox.Sandbox, opts sandbox.ForkOptions) sandbox.Sandbox {
	s.Helper()
	forker, ok := box.(sandbox.Forker)
	if !ok {
		s.Skip("the sandbox is not a Forker")
	}
	fork, err := forker.Fork(s.Context(), opts)
	s.must(err)
	s.closeLater(fork)
	return fork
}

func (s suite) fork() {
	box := s.start(sandbox.Spec{WorkDir: "/app", Env: map[string]string{"A": "kept"}})
	s.expect(box, `set -e; echo before >f; ln f hard; ln -s f soft; touch -d @1000000000 f; mkdir locked; echo in >locked/x; chmod 0 locked
		rm "$(type -P tac)"; sleep 900 &`, "")
	s.awaitSleepers(box, "900", "1")
	fork := s.forkOf(box, sandbox.ForkOptions{})
	s.expect(fork, `echo $A; cat soft locked/x; stat -c '%h %Y' f; stat -c %a locked; type -P tac || echo deleted`, "kept before in 2 1000000000 0 deleted")
	s.expect(fork, sleepers("900"), "0")

	s.expect(box, "echo parent >f", "")
	s.expect(fork, "cat f; echo fork >f; mkdir /tests; sleep 902 &", "before")
	s.awaitSleepers(fork, "902", "1")
	s.expect(box, "cat f; test ! -e /tests", "parent")
	s.expect(box, sleepers("902"), "0")
	s.expect(box, sleepers("900"), "1")

	s.must(box.Close(s.Context()))
	s.expect(s.forkOf(fork, sandbox.ForkOptions{}), "cat hard; type -P tac || echo deleted", "fork deleted")
}

func (s suite) forkWhileWriting() {
	box := s.start(sandbox.Spec{WorkDir: "/app"})
	s.expect(box, "echo whole >stable; while :; do mkdir -p d/e; echo x >d/e/f; echo x >>log; rm -r d; done &", "")
	for range 3 {
		s.expect(s.forkOf(box, sandbox.ForkOptions{}), "cat stable", "whole")
	}
	s.expect(box, "rm -f log; until test -s log; do sleep 0.01; done; echo running", "running")
}
