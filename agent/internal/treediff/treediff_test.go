package treediff

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/sandbox"
)

// folder is a sandbox that holds only /app. A text that starts with "->" is a
// link, with "=>" a hard link, and with "#!" an executable.
type folder struct {
	sandbox.Sandbox
	files [][2]string
	err   error
}

func (f *folder) CopyOut(_ context.Context, _ string, w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, file := range f.files {
		h, text := &tar.Header{Name: "app/" + file[0], Mode: 0o644, Size: int64(len(file[1]))}, file[1]
		switch text[:min(2, len(text))] {
		case "->":
			h.Typeflag, h.Linkname, h.Size, text = tar.TypeSymlink, text[2:], 0, ""
		case "=>":
			h.Typeflag, h.Linkname, h.Size, text = tar.TypeLink, "app/"+text[2:], 0, ""
		case "#!":
			h.Mode = 0o755
		case "!!":
			h.Size = maxTree + 1
		}
		if err := archive.WriteHeader(h); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, text); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), f.err)
}

func track(t *testing.T, f *folder) *Tracker {
	tracker, err := New(f, "/app")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tracker.Close)
	return tracker
}

func TestDiff(t *testing.T) {
	f := &folder{files: [][2]string{{".git/HEAD", "a"}, {"edited", "a\nb\n"}, {"gone", "x\n"}, {"same", "s\n"}, {"swap", "->same"}}}
	tracker := track(t, f)
	before, errBefore := tracker.Snapshot(t.Context())
	f.files = [][2]string{
		{".git/HEAD", "b"}, {"big", strings.Repeat("x", maxText+1)}, {"blob", "\x00"}, {"edited", "a\nc"}, {"empty", ""},
		{"odd\nname", "#!\n"}, {"same", "s\n"}, {"swap", "=>same"},
	}
	after, errAfter := tracker.Snapshot(t.Context())
	got, err := tracker.Diff(before, after)
	if err := errors.Join(errBefore, errAfter, err); err != nil {
		t.Fatal(err)
	}
	const want = `diff --git a/big b/big
new file mode 100644
Binary files /dev/null and b/big differ
diff --git a/blob b/blob
new file mode 100644
Binary files /dev/null and b/blob differ
diff --git a/edited b/edited
--- a/edited
+++ b/edited
@@ -1,2 +1,2 @@
 a
-b
+c
\ No newline at end of file
diff --git a/empty b/empty
new file mode 100644
diff --git a/gone b/gone
deleted file mode 100644
--- a/gone
+++ /dev/null
@@ -1,1 +0,0 @@
-x
diff --git "a/odd\012name" "b/odd\012name"
new file mode 100755
--- /dev/null
+++ "b/odd\012name"
@@ -0,0 +1,1 @@
+#!
diff --git a/swap b/swap
deleted file mode 120000
--- a/swap
+++ /dev/null
@@ -1,1 +0,0 @@
-same
\ No newline at end of file
diff --git a/swap b/swap
new file mode 100644
--- /dev/null
+++ b/swap
@@ -0,0 +1,1 @@
+s
`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func TestNoPartialSnapshot(t *testing.T) {
	for want, f := range map[string]*folder{
		"more than 512 MiB": {files: [][2]string{{"huge", "!!"}}},
		"lost":              {files: [][2]string{{"a", "a"}}, err: errors.New("lost")},
	} {
		if _, err := track(t, f).Snapshot(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := New(&folder{}, "/"); err == nil {
		t.Error("the whole image would be read")
	}
}
