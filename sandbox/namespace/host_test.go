//go:build linux

package namespace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Each case runs in a child with user and mount namespaces of its own, where it
// can be a host that lacks something.
func TestHostThatCannotIsolate(t *testing.T) {
	overlay := func(dir string) error {
		for _, name := range []string{"lower", "upper", "work", "cache"} {
			must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		}
		return syscall.Mount("overlay", dir+"/cache", "overlay", 0, fmt.Sprintf("userxattr,volatile,lowerdir=%s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work", dir))
	}
	for name, c := range map[string]struct {
		spoil func(dir string) error
		want  string
	}{
		"NoUserNamespaces": {func(string) error { return os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0) }, "sysctl user.max_user_namespaces"},
		"CacheOnOverlay":   {overlay, "set ASSAY_CACHE to a folder on ext4"},
		"ReadOnlyCache": {func(dir string) error {
			return syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_RDONLY, "")
		}, "read-only file system; set ASSAY_CACHE"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := os.Getenv("SPOILED_HOST")
			if dir == "" {
				runNested(t)
				return
			}
			must(t, c.spoil(dir))
			if _, err := New(Options{Dir: dir + "/cache"}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got the error %v, want one with %q", err, c.want)
			}
			if left, _ := filepath.Glob(dir + "/cache/*/live/*"); len(left) > 0 {
				t.Errorf("New left %q", left)
			}
		})
	}
}

func runNested(t *testing.T) {
	dir := cacheOf(newProvider(t, "")) // skips on a host that really cannot
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "SPOILED_HOST="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestDefaultCache(t *testing.T) {
	temp, good, blocked := t.TempDir(), t.TempDir(), t.TempDir()
	must(t, os.WriteFile(blocked+"/.cache", nil, 0o644))
	t.Setenv("TMPDIR", temp)
	t.Setenv("ASSAY_CACHE", "")
	t.Setenv("XDG_CACHE_HOME", "")
	for home, want := range map[string]string{good: good + "/.cache/assay", "": temp, good + "/missing": temp, blocked: temp} {
		t.Setenv("HOME", home)
		if got, err := stateDir(""); err != nil || filepath.Dir(got) != want {
			t.Errorf("with the home %q, got %q and the error %v; want a folder in %s", home, got, err, want)
		}
	}
}

func TestOddCacheAndStrictUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	p, spec := newProvider(t, cacheOf(newProvider(t, ""))+"/a b,c:d\\é\n*"), host
	if p.helpers.users.many {
		spec.User = "nobody"
	}
	spec.WorkDir = "/new/folder"
	expect(t, start(t, p, spec), "umask; stat -c %a / /usr /etc /etc/hosts /tmp /new; touch file /tmp/file && echo written", "0022 755 755 755 644 1777 755 written")
}

func TestCloseWhileStarting(t *testing.T) {
	p := newProvider(t, "")
	start(t, p, host)
	ended := make(chan error)
	for range 4 {
		go func() {
			var err error
			for err == nil {
				_, err = p.Start(t.Context(), host)
			}
			ended <- err
		}()
	}
	start(t, p, host)
	must(t, p.Close())
	for range 4 {
		if err := <-ended; !errors.Is(err, errProviderClosed) {
			t.Errorf("Start returned %v", err)
		}
	}
	for range p.boxes.Range {
		t.Error("a sandbox outlived its provider")
	}
}
