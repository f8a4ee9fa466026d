package cli_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay-eval/assay/cmd/assay/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"assay": func() {
			os.Exit(cli.Main(context.Background(), os.Args[1:], cli.Env{Stdout: os.Stdout, Stderr: os.Stderr, Backends: backends}))
		},
	})
}

// TestScript runs testdata/script. A script finds the reference results in
// $REFDATA, and starts with "[!refdata] skip" if it needs them. The condition
// [sandbox] says that this host can isolate, and [bash-completion] that it has that package.
func TestScript(t *testing.T) {
	refdata := os.Getenv("ASSAY_REFDATA")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"status": status},
		Setup: func(env *testscript.Env) error {
			env.Setenv("REFDATA", refdata)
			if cache, err := os.UserCacheDir(); err == nil {
				env.Setenv("XDG_CACHE_HOME", cache) // built images are shared between scripts
			}
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name == "sandbox" {
				_, err := openSandboxes()
				return err == nil, nil
			}
			if name == "bash-completion" {
				_, err := os.Stat("/usr/share/bash-completion/bash_completion")
				return err == nil, nil
			}
			if name != "refdata" {
				return false, errors.New("unknown condition")
			}
			return refdata != "", nil
		},
	})
}

// status implements "status N program args...", which demands exit status N.
func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N program args...")
	}
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
