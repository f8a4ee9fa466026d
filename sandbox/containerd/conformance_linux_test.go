package containerd_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/core/snapshots"

	"github.com/assay-eval/assay/internal/enginetest"
	"github.com/assay-eval/assay/sandbox/containerd"
	"github.com/assay-eval/assay/sandbox/internal/enginesuite"
)

const namespace = "assay-test"

func connect(tb testing.TB, address string) enginesuite.Provider {
	provider, err := containerd.New(tb.Context(), containerd.Options{Address: address, Namespace: namespace})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := provider.Close(); err != nil {
			tb.Error(err)
		}
	})
	return provider
}

func leftovers(address, run string) (left []string, err error) {
	c, err := client.New(address, client.WithDefaultNamespace(namespace))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ctx := context.Background()
	containers, containerErr := c.ContainerService().List(ctx)
	for _, container := range containers {
		if run == "" || container.Labels["assay.run"] == run {
			left = append(left, "container "+container.ID)
		}
	}
	leases, leaseErr := c.LeasesService().List(ctx)
	for _, lease := range leases {
		if run == "" || lease.Labels["assay.run"] == run {
			left = append(left, "lease "+lease.ID)
		}
	}
	if err := errors.Join(containerErr, leaseErr); err != nil || run != "" {
		return left, err
	}
	files, globErr := filepath.Glob(filepath.Join(filepath.Dir(address), "assay", namespace, "*"))
	err = c.SnapshotService("overlayfs").Walk(ctx, func(_ context.Context, s snapshots.Info) error {
		if s.Kind != snapshots.KindCommitted {
			left = append(left, "snapshot "+s.Name)
		}
		return nil
	})
	return append(left, files...), errors.Join(globErr, err)
}

func TestConformance(t *testing.T) {
	enginesuite.Run(t, enginesuite.Backend{Daemon: enginetest.Containerd, Connect: connect, Leftovers: leftovers})
}

func BenchmarkContainerd(b *testing.B) {
	enginesuite.Benchmark(b, connect(b, enginetest.Containerd(b)))
}
