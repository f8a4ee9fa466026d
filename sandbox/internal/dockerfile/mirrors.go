package dockerfile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/sandbox"
)

// credentialsVariable, set to 1, lets builds have mirror settings that hold a
// password or token. Any Dockerfile could send one elsewhere, so it is not the default.
const credentialsVariable = "ASSAY_BUILD_CREDENTIALS"

var (
	goMirrors    = strings.Fields("GOPROXY GONOPROXY GOSUMDB GONOSUMDB GOPRIVATE GOINSECURE")
	otherMirrors = strings.Fields(`PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_DEFAULT_INDEX UV_INDEX_URL
		NPM_CONFIG_REGISTRY npm_config_registry COREPACK_NPM_REGISTRY YARN_REGISTRY
		HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy`)

	// Each of these names a file of the certificates by which a mirror is trusted.
	certificateFiles = strings.Fields("SSL_CERT_FILE NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO")

	login       = regexp.MustCompile(`(://|^)[^/\s]+@`)
	certificate = regexp.MustCompile(`-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----`)
	npmToken    = regexp.MustCompile(`^//.*:(_authToken|_auth|_password|username)$`)
)

// mirrors is how the host reaches its package registries. A build's RUN gets it,
// and no digest covers it, so the same Dockerfile is the same image on any host.
type mirrors struct {
	env      map[string]string
	files    map[string][]byte // by the variable that names each
	withheld []string          // the settings that hold credentials
}

// hostMirrors reads the host's variables, and under them the settings files of
// Go, pip and npm.
func hostMirrors() *mirrors {
	m := &mirrors{env: map[string]string{}, files: map[string][]byte{}}
	home, _ := os.UserHomeDir() // without one, there are only no such files
	config, _ := os.UserConfigDir()
	goEnv := readSettings(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	pip := readSettings("/etc/pip.conf", filepath.Join(home, ".pip", "pip.conf"), filepath.Join(home, ".config", "pip", "pip.conf"),
		filepath.Join(config, "pip", "pip.conf"), filepath.Join(config, "pip", "pip.ini"), os.Getenv("PIP_CONFIG_FILE"))
	for _, name := range slices.Concat(goMirrors, otherMirrors) {
		pipKey, isPip := strings.CutPrefix(name, "PIP_")
		value := cmp.Or(os.Getenv(name), goEnv[name])
		if isPip {
			value = cmp.Or(value, pip[strings.ToLower(strings.ReplaceAll(pipKey, "_", "-"))])
		}
		if value != "" && m.allow(name, login.MatchString(value)) {
			m.env[name] = value
		}
	}
	npm := readSettings(cmp.Or(os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc")))
	for _, key := range slices.Sorted(maps.Keys(npm)) {
		isToken := npmToken.MatchString(key)
		if (isToken || key == "registry" || strings.HasSuffix(key, ":registry")) && m.allow(".npmrc", isToken || login.MatchString(npm[key])) {
			const name = "NPM_CONFIG_GLOBALCONFIG" // a shell would drop variables with such keys
			m.files[name] = fmt.Appendf(m.files[name], "%s=%s\n", key, os.ExpandEnv(npm[key]))
		}
	}
	for _, name := range certificateFiles {
		text, _ := textfile.Read(os.Getenv(name), 8<<20) // the host's own tools would not read it either
		// Such a file may hold a private key too.
		if certificates := certificate.FindAll(text, -1); len(certificates) > 0 {
			m.files[name] = append(bytes.Join(certificates, []byte("\n")), '\n')
		}
	}
	return m
}

func (m *mirrors) allow(name string, secret bool) bool {
	if secret && os.Getenv(credentialsVariable) != "1" {
		m.withheld = slices.Compact(append(m.withheld, name))
		return false
	}
	return true
}

// readSettings reads files of "key = value" lines, in which an indented line goes
// on with the value above it. A later file overrides an earlier one.
func readSettings(paths ...string) map[string]string {
	settings := map[string]string{}
	for _, path := range paths {
		text, _ := textfile.Read(path, maxSize) // most do not exist
		key := ""
		for line := range strings.Lines(string(text)) {
			if name, value, ok := strings.Cut(line, "="); ok && !strings.Contains(name, "://") {
				key = strings.TrimSpace(name)
				settings[key] = strings.Trim(value, " \t\r\n\"")
			} else if line[0] == ' ' || line[0] == '\t' {
				settings[key] = strings.TrimSpace(settings[key] + " " + strings.TrimSpace(line))
			}
		}
	}
	maps.DeleteFunc(settings, func(key, _ string) bool { return strings.IndexAny(key, "#;") == 0 })
	return settings
}

// install puts the files in the build's /dev/shm, which is no part of its image.
// An image with no shell to write them with goes without.
func (m *mirrors) install(ctx context.Context, box sandbox.Sandbox) error {
	written := map[string]string{} // content to path, since most name the same certificates
	for name, data := range m.files {
		path, ok := written[string(data)]
		if !ok {
			path = "/dev/shm/" + name
			res, err := box.Exec(ctx, sandbox.Command{Args: []string{"/bin/sh", "-c", `umask 022; cat >"$0"`, path}, Stdin: bytes.NewReader(data)})
			if err != nil || res.ExitCode != 0 {
				return err
			}
		}
		written[string(data)], m.env[name] = path, path
	}
	return nil
}

// under returns the settings, overridden by a Dockerfile's own variables.
func (m *mirrors) under(env map[string]string) map[string]string {
	all := maps.Clone(m.env)
	maps.Copy(all, env)
	return all
}

// hint says what a RUN that failed did not get.
func (m *mirrors) hint() string {
	if len(m.withheld) == 0 {
		return ""
	}
	return fmt.Sprintf("\nthe build did not get the credentials in the host's %s; if you trust it with them, set %s=1", strings.Join(m.withheld, ", "), credentialsVariable)
}
