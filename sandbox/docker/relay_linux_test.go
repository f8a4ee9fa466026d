package docker_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/enginetest"
	"github.com/assay-eval/assay/sandbox"
)

func TestAnImageWithoutPerlNeedsARelayImage(t *testing.T) {
	host := enginetest.Docker(t)
	withPerl, dir := enginetest.NewRegistry(t).Push("tools", enginetest.Image(t)), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte("FROM "+withPerl+"\nRUN rm /usr/bin/perl\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for relayImage, want := range map[string]string{"": "ASSAY_DOCKER_RELAY_IMAGE", withPerl: "reached"} {
		t.Setenv("ASSAY_DOCKER_RELAY_IMAGE", relayImage)
		box, err := connect(t, host).Start(t.Context(), sandbox.Spec{Image: sandbox.Image{Context: dir}})
		if err != nil {
			t.Fatal(err)
		}
		got, err := readThroughListener(t, box)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("with the relay image %q, got %q, want %q", relayImage, got, want)
		}
		if err := box.Close(t.Context()); err != nil {
			t.Error(err)
		}
	}
	if left, err := leftovers(host, ""); err != nil || len(left) > 0 {
		t.Errorf("the test left %q (%v)", left, err)
	}
}

func readThroughListener(t *testing.T, box sandbox.Sandbox) (string, error) {
	l, err := box.(sandbox.Listener).Listen(t.Context())
	if err != nil {
		return "", err
	}
	go func() {
		if c, err := l.Accept(); err == nil {
			_, _ = io.WriteString(c, "reached")
			_ = c.Close()
		}
	}()
	r, err := box.Exec(t.Context(), sandbox.Command{Args: []string{"bash", "-c", "cat </dev/tcp/" + strings.Replace(l.Addr().String(), ":", "/", 1)}})
	return r.Stdout.String(), err
}
