// Package temporaltest starts a Temporal server on loopback for a test.
package temporaltest

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Isolate hides the user's settings for Temporal and AWS from the test and the
// processes that it starts, and keeps the AWS SDK from any metadata service.
func Isolate(tb testing.TB) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "TEMPORAL_") || strings.HasPrefix(name, "AWS_") || name == "ASSAY_STORE" {
			tb.Setenv(name, "") // has it put back afterwards
			os.Unsetenv(name)
		}
	}
	none := filepath.Join(tb.TempDir(), "none")
	for name, value := range map[string]string{
		"TEMPORAL_CONFIG_FILE": none, "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "loopback", "AWS_SECRET_ACCESS_KEY": "loopback",
	} {
		tb.Setenv(name, value)
	}
}

// Start isolates the test, runs "temporal server start-dev" until it ends, and
// sets TEMPORAL_ADDRESS. It skips the test unless ASSAY_INTEGRATION is set.
func Start(tb testing.TB) {
	tb.Helper()
	if os.Getenv("ASSAY_INTEGRATION") == "" {
		tb.Skip("set ASSAY_INTEGRATION=1 to start a Temporal server")
	}
	Isolate(tb)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
	host, port, _ := net.SplitHostPort(address)

	server := exec.Command("temporal", "server", "start-dev", "--headless", "--ip", host, "--port", port, "--log-level", "never")
	out, err := server.StdoutPipe()
	if err != nil {
		tb.Fatal(err)
	}
	server.Stderr = server.Stdout
	if err := server.Start(); err != nil {
		tb.Fatalf("install the Temporal CLI: %v", err)
	}
	tb.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait() // it was killed
	})
	var said strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if strings.HasSuffix(lines.Text(), ":"+port) && !strings.Contains(lines.Text(), "Error") {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			tb.Setenv("TEMPORAL_ADDRESS", address)
			return
		}
	}
	tb.Fatalf("the Temporal server did not start:\n%s", &said)
}
