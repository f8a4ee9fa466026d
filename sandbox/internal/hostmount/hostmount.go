// Package hostmount checks the mounts of a Spec, alike for every back end.
package hostmount

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/sandbox"
)

// Resolve returns the mounts with clean targets, and with sources that are
// absolute and hold no link, so that a fork mounts what its parent did.
func Resolve(mounts []sandbox.Mount) ([]sandbox.Mount, error) {
	var resolved []sandbox.Mount
	taken := []string{"/proc", "/sys", "/dev"}
	for _, m := range mounts {
		target := path.Clean(m.Target)
		source, err := resolveSource(m.Source)
		if err == nil {
			err = checkTarget(target, taken)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot mount %q at %q: %w", m.Source, m.Target, err)
		}
		resolved, taken = append(resolved, sandbox.Mount{Source: source, Target: target}), append(taken, target)
	}
	return resolved, nil
}

func resolveSource(name string) (string, error) {
	info, err := os.Stat(name)
	if err != nil {
		return "", err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return "", errors.New("the source is neither a file nor a folder")
	}
	if name, err = filepath.Abs(name); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

func checkTarget(target string, taken []string) error {
	if !path.IsAbs(target) || target == "/" {
		return errors.New("the target must be an absolute path below the root")
	}
	for _, other := range taken {
		if strings.HasPrefix(target+"/", other+"/") || strings.HasPrefix(other, target+"/") {
			return fmt.Errorf("the target overlaps %s", other)
		}
	}
	return nil
}
