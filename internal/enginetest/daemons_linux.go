package enginetest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// folder returns one with a short name, as a socket's path is limited to 108 bytes.
func folder(tb testing.TB) string {
	tb.Helper()
	if os.Getenv("ASSAY_INTEGRATION") != "1" {
		tb.Skip("set ASSAY_INTEGRATION=1 to start container daemons, which needs root")
	}
	dir, err := os.MkdirTemp("", "assay-") //nolint:usetesting // see above
	must(tb, err)
	tb.Cleanup(func() { must(tb, os.RemoveAll(dir)) })
	return dir
}

// Containerd starts a containerd for the length of a test, and returns its
// socket. It skips the test unless ASSAY_INTEGRATION is 1.
func Containerd(tb testing.TB) string {
	tb.Helper()
	dir := folder(tb)
	socket, config := filepath.Join(dir, "containerd.sock"), filepath.Join(dir, "config.toml")
	must(tb, os.WriteFile(config, []byte(`version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
`), 0o600))
	serve(tb, socket, "containerd", "--config", config, "--address", socket, "--root", dir+"/root", "--state", dir+"/state")
	return socket
}

// Docker starts a dockerd for the length of a test, and returns its address. It
// has no bridge and leaves the firewall alone, so its networks are "host" and
// "none". It skips the test unless ASSAY_INTEGRATION is 1.
func Docker(tb testing.TB) string {
	tb.Helper()
	containerd, dir := Containerd(tb), folder(tb)
	socket, config := filepath.Join(dir, "docker.sock"), filepath.Join(dir, "daemon.json")
	must(tb, os.WriteFile(config, fmt.Appendf(nil, `{"deprecated-key-path": %q}`, dir+"/key.json"), 0o600))
	tb.Cleanup(func() { _ = syscall.Unmount(dir+"/exec/netns/default", syscall.MNT_DETACH) }) // dockerd leaves it
	serve(tb, socket, "dockerd", "--config-file", config, "--host", "unix://"+socket, "--containerd", containerd,
		"--data-root", dir+"/root", "--exec-root", dir+"/exec", "--pidfile", dir+"/pid", "--storage-driver=overlay2",
		"--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false", "--oom-score-adjust=0")
	return "unix://" + socket
}

// serve runs a daemon until the test ends, and waits for its socket.
func serve(tb testing.TB, socket, program string, args ...string) {
	tb.Helper()
	log, err := os.Create(socket + ".log")
	must(tb, err)
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	started, ended := make(chan error), make(chan struct{})
	go func() {
		defer close(ended)
		// The signal comes when the thread that started the daemon ends, so keep that one.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // its log says why
	}()
	if err := <-started; err != nil {
		tb.Fatalf("%v; .ci/install says how to get it", err)
	}
	tb.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
		<-ended
	})
	for deadline := time.After(time.Minute); ; {
		if conn, err := net.Dial("unix", socket); err == nil {
			must(tb, conn.Close())
			return
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-ended:
		case <-deadline:
		}
		text, _ := os.ReadFile(log.Name())
		tb.Fatalf("%s did not start:\n%s", program, text)
	}
}
