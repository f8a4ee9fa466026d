package experiment_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/namespace"
)

const (
	childArgument = "run-as-child"
	stateVariable = "LAB_SANDBOXES"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == childArgument {
		if err := childRun(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func backends(provider sandbox.Provider) experiment.Backends {
	return experiment.Backends{
		Adapters:  map[string]experiment.Adapter{"openai-chat": newPlainClient},
		Sandboxes: func(context.Context, string) (sandbox.Provider, error) { return provider, nil },
	}
}

// localOptions gives a run real sandboxes, or skips the test.
func localOptions(l *lab) experiment.Options {
	provider, err := namespace.New(namespace.Options{Dir: l.state()})
	if err != nil {
		l.Skip(err)
	}
	l.Cleanup(func() {
		provider.Close()
		l.leftovers() // lets the cleaning up after a killed child finish
	})
	return experiment.Options{Backends: backends(provider)}
}

func (l *lab) state() string { return filepath.Join(l.dir, "sandboxes") }

// leftovers returns the folders and processes of sandboxes that are still there
// after they have had time to go. Names with a dot are a provider's own.
func (l *lab) leftovers() (left []string) {
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		folders, _ := filepath.Glob(filepath.Join(l.state(), "*", "live", "*", "[^.]*"))
		mounts, _ := filepath.Glob("/proc/[0-9]*/mountinfo")
		left = slices.Concat(folders, slices.DeleteFunc(mounts, func(path string) bool {
			data, _ := os.ReadFile(path)
			return !strings.Contains(string(data), l.state())
		}))
		if len(left) == 0 {
			break
		}
	}
	return left
}
