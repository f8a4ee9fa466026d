// Assay finds the model or routing policy that is cheapest per verified
// completion, and says how sure that is. Run "assay --help" for its commands.
package main

import (
	"context"
	"os"

	"golang.org/x/term"

	"github.com/assay-eval/assay/cmd/assay/internal/cli"
	_ "github.com/assay-eval/assay/cmd/assay/internal/early" // answers --version in a release
	"github.com/assay-eval/assay/cmd/assay/internal/status"
	"github.com/assay-eval/assay/experiment/standard"
)

func main() {
	env := cli.Env{Stdout: os.Stdout, Stderr: os.Stderr, Connect: connect}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		line := status.New(os.Stderr)
		env.Status, env.Stdout, env.Stderr = line, line.Results(os.Stdout), line
	}
	env.Backends = standard.Backends(env.Stderr)
	os.Exit(cli.Main(context.Background(), os.Args[1:], env))
}
