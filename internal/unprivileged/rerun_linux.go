package unprivileged

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const id = 65534

// Rerun runs this test program with the flags, in an empty home. It skips the
// calling test unless it is run by root, or if the test named key was skipped.
func Rerun(t *testing.T, key string, flags ...string) {
	t.Helper()
	if testing.Short() || os.Geteuid() != 0 {
		t.Skip("it repeats other tests, which only root has reason to do")
	}
	// The user cannot enter t.TempDir, nor the folder that the program was built in.
	home, err := os.MkdirTemp("", "assay-nobody")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	self, err := os.ReadFile("/proc/self/exe")
	program := filepath.Join(home, "test")
	if err := cmp.Or(err, os.WriteFile(program, self, 0o755), os.Chmod(program, 0o755)); err != nil {
		t.Fatal(err)
	}
	if err := os.Chown(home, id, id); err != nil {
		t.Skipf("there is no other user here: %v", err)
	}
	cmd := exec.CommandContext(t.Context(), program, append(flags, "-test.v")...)
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=/usr/bin:/bin", "ASSAY_INTEGRATION=" + os.Getenv("ASSAY_INTEGRATION")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if !strings.Contains(string(out), "--- PASS: "+key+" ") {
		t.Skipf("%s needs privileges on this host:\n%s", key, out)
	}
}
