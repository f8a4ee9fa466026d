package containerd

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/assay-eval/assay/sandbox"
)

func TestUnreachableDaemonSaysWhatToDo(t *testing.T) {
	address := filepath.Join(t.TempDir(), "absent.sock")
	_, err := New(t.Context(), Options{Address: address})
	if !errors.Is(err, sandbox.ErrUnavailable) || !strings.Contains(err.Error(), address) || !strings.Contains(err.Error(), "CONTAINERD_ADDRESS") {
		t.Errorf("got the error %v", err)
	}
}

func TestOnlyLimitsWithAControllerAreGranted(t *testing.T) {
	asked := sandbox.Limits{MemoryMB: 64, Pids: 9, CPUs: 2}
	for want, files := range map[sandbox.Limits]fstest.MapFS{
		{}:                      {},
		{MemoryMB: 64, Pids: 9}: {"cgroup.controllers": {Data: []byte("cpuset memory pids\n")}},
		{Pids: 9, CPUs: 2}:      {"pids/cgroup.procs": {}, "cpu/cpu.cfs_quota_us": {}},
	} {
		root := t.TempDir()
		if err := os.CopyFS(root, files); err != nil {
			t.Fatal(err)
		}
		if got := findCgroups(root).grant(asked); got != want {
			t.Errorf("granted %+v, want %+v", got, want)
		}
	}
}
