package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/moby/client"

	"github.com/assay-eval/assay/internal/textfile"
)

// connect finds the daemon as the docker command does. It sends nothing.
func connect(host string) (*client.Client, error) {
	tls := client.WithTLSClientConfigFromEnv()
	if host = cmp.Or(host, os.Getenv(client.EnvOverrideHost)); host == "" {
		var certs string
		var err error
		if host, certs, err = currentContext(); err != nil {
			return nil, fmt.Errorf(`reading the Docker context: %w; choose another with "docker context use", or set DOCKER_HOST`, err)
		}
		if file := func(name string) string { return existing(filepath.Join(certs, name)) }; certs != "" {
			tls = client.WithTLSClientConfig(file("ca.pem"), file("cert.pem"), file("key.pem"))
		}
	}
	if strings.HasPrefix(host, "ssh://") {
		return nil, fmt.Errorf(`the address %s needs ssh; forward its socket with "ssh -L", and set DOCKER_HOST to that`, host)
	}
	if !strings.HasPrefix(host, "tcp://") {
		return client.New(client.WithHost(host))
	}
	return client.New(client.WithHost(host), tls)
}

// currentContext returns the address, and any folder of certificates, of the
// context that "docker context use" chose. Docker Desktop and Colima each make one.
func currentContext() (host, certs string, err error) {
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		var config struct{ CurrentContext string }
		if err := readJSON(filepath.Join(dir, "config.json"), &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", "", err
		}
		name = config.CurrentContext
	}
	if name == "" || name == "default" {
		return client.DefaultDockerHost, "", nil
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := readJSON(filepath.Join(dir, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return "", "", fmt.Errorf("%q: %w", name, err)
	}
	return meta.Endpoints.Docker.Host, existing(filepath.Join(dir, "contexts", "tls", id, "docker")), nil
}

func readJSON(path string, into any) error {
	data, err := textfile.Read(path, 16<<20)
	if err != nil || len(data) == 0 {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// existing returns path, or nothing if there is no such file.
func existing(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
