// Package early answers "assay --version" in a release, before the command's
// libraries have set themselves up, which takes many times as long as Go takes
// to start.
//
// Go initialises packages in the order of their import paths, as far as their
// imports allow, so this one imports only os. That rules out runtime/debug, and a
// build from source therefore answers later, in the usual way.
package early

import "os"

// release is set by the linker, in .goreleaser.yaml.
var release string

func init() {
	if release == "" || len(os.Args) != 2 || os.Args[1] != "--version" {
		return
	}
	if _, err := os.Stdout.WriteString("assay version " + release + "\n"); err == nil {
		os.Exit(0)
	}
}
