package dockerfile

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// DefaultPath is the PATH of an image that sets none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// An Image is a set of files that a back end holds, and its defaults.
type Image struct {
	Digest string
	Config
}

// Config is the defaults of commands.
type Config struct {
	Env     map[string]string
	WorkDir string
	User    string
}

// With returns a copy of c under the overrides in o, with PATH and WorkDir set.
func (c Config) With(o Config) Config {
	env := map[string]string{"PATH": DefaultPath}
	maps.Copy(env, c.Env)
	maps.Copy(env, o.Env)
	return Config{Env: env, WorkDir: Resolve(c.WorkDir, o.WorkDir), User: cmp.Or(o.User, c.User)}
}

// Resolve returns name as a clean absolute path, seen from dir.
func Resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", dir, name)
}

// Environ returns variables as sorted NAME=value pairs.
func Environ(env map[string]string) []string {
	pairs := make([]string, 0, len(env))
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}
