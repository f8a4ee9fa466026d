package containerd

import (
	"context"
	"os"
	"path/filepath"

	"github.com/containerd/containerd/v2/contrib/seccomp"
	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/containerd/v2/pkg/oci"
	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/assay-eval/assay/sandbox/internal/engine"
)

const hosts = "127.0.0.1 localhost " + engine.Hostname + "\n::1 localhost ip6-localhost\n"

// spec returns how the container differs from containerd's default.
func (c *container) spec() ([]oci.SpecOpts, error) {
	opts := []oci.SpecOpts{
		oci.WithRootFSPath(c.root()), oci.WithProcessArgs(engine.First()...), oci.WithHostname(engine.Hostname),
		oci.WithCapabilities(engine.Capabilities()),
		seccomp.WithDefaultProfile(), // it depends on the capabilities
		oci.WithoutRunMount,          // a fork would lose what is written there
		inheritFileLimit,
	}
	if c.Network {
		opts = append(opts, oci.WithHostNamespace(specs.NetworkNamespace), oci.WithHostResolvconf)
	}
	if memory := int64(c.Limits.MemoryMB) << 20; memory > 0 {
		if opts = append(opts, oci.WithMemoryLimit(uint64(memory))); c.cgroups.swap {
			opts = append(opts, oci.WithMemorySwap(memory)) // the two together, so no swap
		}
	}
	if c.Limits.Pids > 0 {
		opts = append(opts, oci.WithPidsLimit(int64(c.Limits.Pids)))
	}
	if c.Limits.CPUs > 0 {
		opts = append(opts, oci.WithCPUCFS(engine.CPUQuota(c.Limits.CPUs), engine.CPUPeriod))
	}
	for _, m := range c.Mounts {
		opts = append(opts, oci.WithMounts([]specs.Mount{{Destination: m.Target, Type: "bind", Source: m.Source, Options: []string{"bind", "ro", "nosuid", "nodev"}}}))
	}
	file := filepath.Join(c.dir, "hosts")
	opts = append(opts, oci.WithMounts([]specs.Mount{{Destination: "/etc/hosts", Type: "bind", Source: file, Options: []string{"rbind", "nosuid", "nodev"}}}))
	if err := os.WriteFile(file, []byte(hosts), 0o600); err != nil {
		return nil, err
	}
	return opts, os.Chmod(file, 0o644) // whatever the umask
}

// inheritFileLimit lifts the default of 1,024 open files, which builds exceed,
// to the daemon's own limit. Any other number might be one that it cannot grant.
func inheritFileLimit(_ context.Context, _ oci.Client, _ *containers.Container, s *oci.Spec) error {
	s.Process.Rlimits = nil
	return nil
}
