package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// The input is a pipe that nothing opens, so each command is as slow as can be.
func TestASlowCommandShowsProgressAndStopsAtCtrlC(t *testing.T) {
	for _, line := range []string{"score", "route", "compare", "race", "validate", "export", "gate", "report --out page.html"} {
		command := strings.Fields(line)
		t.Run(command[0], func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(os.Args[0], append(append([]string{asCommand}, command...), "rows.csv")...)
			cmd.Dir = t.TempDir()
			if err := syscall.Mkfifo(filepath.Join(cmd.Dir, "rows.csv"), 0o600); err != nil {
				t.Fatal(err)
			}
			terminal, err := pty.Start(cmd)
			if err != nil {
				t.Fatal(err)
			}
			defer terminal.Close()
			defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()

			screen := bufio.NewReader(terminal)
			for shown := ""; !strings.Contains(shown, "assay "+command[0]+": working for"); {
				more, err := screen.ReadString('\r')
				if shown += more; err != nil {
					t.Fatalf("the terminal showed only %q", shown)
				}
			}
			if _, err := terminal.WriteString("\x03"); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait()
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGINT {
				t.Errorf("it ended with %v", cmd.ProcessState)
			}
		})
	}
}
