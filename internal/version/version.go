// Package version says which release of Assay the running program holds.
package version

import (
	"runtime/debug"
	"sync"
)

// String returns the module's version, or "(devel)" for a plain checkout.
var String = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if module.Path == "github.com/assay-eval/assay" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
})
