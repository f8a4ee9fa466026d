// Assay finds the model or routing policy that is cheapest per verified
// completion, and says how sure that is. Run "assay --help" for its commands.
package main

import (
	"context"
	"os"

	"github.com/assay-eval/assay/cmd/assay/internal/cli"
	"github.com/assay-eval/assay/experiment/standard"
)

func main() {
	os.Exit(cli.Main(context.Background(), os.Args[1:], cli.Env{Stdout: os.Stdout, Stderr: os.Stderr, Backends: standard.Backends(os.Stderr), Connect: connect}))
}
