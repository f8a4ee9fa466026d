//go:build linux

package namespace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
)

func TestOnlyBuildsGetTheHostsMirrors(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	home, context := t.TempDir(), t.TempDir()
	for name, text := range map[string]string{
		home + "/.npmrc":               "registry=https://npm.example/\r\n@team:registry = https://team.example/\n//team.example/:_authToken=${TEAM_TOKEN}\nfund=false\n",
		home + "/.config/pip/pip.conf": "[global]\nindex-url = https://pip.example/simple\nextra-index-url =\n  https://me:secret@private.example/\n",
		home + "/.config/go/env":       "GOPROXY=https://file.example\nGOPRIVATE=corp.example\nGOFLAGS=-race\n",
		home + "/ca.pem":               certificate + "-----BEGIN PRIVATE KEY-----\nsecret\n-----END PRIVATE KEY-----\n",
		context + "/Dockerfile":        "FROM host\nENV GOSUMDB=own\nRUN { env; cat $NPM_CONFIG_GLOBALCONFIG $SSL_CERT_FILE; } >/seen\n",
	} {
		if os.MkdirAll(filepath.Dir(name), 0o755) != nil || os.WriteFile(name, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", name)
		}
	}
	for name, value := range map[string]string{
		"HOME": home, "XDG_CONFIG_HOME": "", "GOENV": "", "GOPRIVATE": "", "PIP_INDEX_URL": "", "PIP_EXTRA_INDEX_URL": "", "NPM_CONFIG_USERCONFIG": "",
		"GOPROXY": "https://go.example", "GOSUMDB": "host", "SSL_CERT_FILE": home + "/ca.pem", "TEAM_TOKEN": "secret",
	} {
		t.Setenv(name, value)
	}
	build := func() (seen, now, digest string) {
		provider, err := namespace.New(namespace.Options{Dir: t.TempDir()})
		if err != nil {
			t.Skip(err)
		}
		defer provider.Close()
		box, err := provider.Start(t.Context(), sandbox.Spec{Image: sandbox.Image{Context: context}})
		if err != nil {
			t.Fatal(err)
		}
		res, err := box.Exec(t.Context(), sandbox.Command{Args: []string{"sh", "-c", "cat /seen; { env; ls /dev/shm; } >&2"}})
		if err != nil {
			t.Fatal(err)
		}
		return res.Stdout.String(), res.Stderr.String(), box.(sandbox.Describer).Describe().ImageDigest
	}

	seen, now, digest := build()
	for _, want := range []string{
		"GOPROXY=https://go.example\n", "GOPRIVATE=corp.example\n", "GOSUMDB=own\n", "PIP_INDEX_URL=https://pip.example/simple\n",
		"\nregistry=https://npm.example/\n", "@team:registry=https://team.example/\n", certificate,
	} {
		if !strings.Contains(seen, want) {
			t.Errorf("the build did not see %q", want)
		}
	}
	for _, unwanted := range []string{"secret", "GOFLAGS", "fund"} {
		if strings.Contains(seen, unwanted) {
			t.Errorf("the build saw %q", unwanted)
		}
	}
	if strings.Contains(now, "example") || strings.Contains(now, "CERT") {
		t.Errorf("the sandbox has:\n%s", now)
	}

	t.Setenv("ASSAY_BUILD_CREDENTIALS", "1")
	seen, _, trusted := build()
	if !strings.Contains(seen, ":_authToken=secret\n") || !strings.Contains(seen, "PIP_EXTRA_INDEX_URL=https://me:secret@private.example/\n") {
		t.Error("a trusted build did not get the credentials")
	}
	if trusted != digest {
		t.Errorf("the settings moved the digest from %s to %s", digest, trusted)
	}
}
